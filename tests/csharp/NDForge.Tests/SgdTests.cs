namespace NDForge.Tests;

public class SgdTests
{
    [Theory]
    [ClassData<EachDevice>]
    public void StateIsZerosLikeTheWeightAndOnlyWithMomentum(DeviceType device)
    {
        using NDArray weight = NDArray.Ones([2, 3], DType.Float64, Devices.Of(device));
        using NDArray? state = new Sgd(learningRate: 0.1, momentum: 0.9).CreateState(weight);

        Assert.Null(new Sgd().CreateState(weight));
        Assert.NotNull(state);
        Assert.Equal(weight.Shape, state.Shape);
        Assert.Equal(weight.Device, state.Device);
        Assert.Equal(new double[6], state.ToArray<double>());
    }

    // By PyTorch's formula, from weight 8 and gradient 2; every step is exact in binary.
    [Theory]
    [InlineData(0.0, 0.0, false, 7.0, 6.5)]
    [InlineData(0.5, 0.0, false, 7.0, 6.25)]
    [InlineData(0.5, 0.0, true, 6.5, 5.625)]
    [InlineData(0.5, 0.25, false, 6.0, 4.625)]
    public void TakesTwoStepsWithAFallingRate(
        double momentum, double weightDecay, bool nesterov, float first, float second)
    {
        foreach (DeviceType device in Devices.Real)
        {
            var sgd = new Sgd(0.5, momentum, weightDecay: weightDecay, nesterov: nesterov);
            using NDArray weight = NDArray.Full([1], 8.0, device: Devices.Of(device));
            using NDArray gradient = NDArray.Full([1], 2.0, device: Devices.Of(device));
            using NDArray? state = sgd.CreateState(weight);

            sgd.Update(weight, gradient, state);
            Assert.Equal(first, weight.GetValue<float>(0));

            sgd = sgd with { LearningRate = 0.25 };
            sgd.Update(weight, gradient, state);
            Assert.Equal(second, weight.GetValue<float>(0));
        }
    }
}
