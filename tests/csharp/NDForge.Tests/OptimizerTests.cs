namespace NDForge.Tests;

public class OptimizerTests
{
    // What torch.optim gives in float64, with its defaults, after gradients of 2, -1 and 4 on a
    // weight of 1.
    public static TheoryData<UpdateRule, double> PyTorchsWeights => new()
    {
        { new Sgd(), 0.995 },
        { new Adam(), 0.9980755513692565 },
        { new AdamW(), 0.9980455743325259 },
        { new AdaGrad(), 0.9857434203460503 },
        { new RmsProp(), 0.8574273637024785 },
        { new AdaDelta(), 0.9946160834925235 },
    };

    [Theory]
    [MemberData(nameof(PyTorchsWeights))]
    public void ThreeStepsEndWherePyTorchsDo(UpdateRule rule, double expected)
    {
        foreach (DeviceType device in Devices.Real)
        {
            using var scope = new DisposeScope();
            NDArray weight = NDArray.Ones([1], DType.Float64, Devices.Of(device));
            using var optimizer = new Optimizer(rule, [weight]);

            foreach (double gradient in new[] { 2, -1, 4 })
            {
                optimizer.Step([weight.FullLike(gradient)]);
            }

            Assert.Equal(expected, weight.GetValue<double>(0), 1e-15);
        }
    }

    [Fact]
    public void RatesThatDifferCannotBeScaledAsOne()
    {
        using var optimizer = new Optimizer(new Sgd(learningRate: 1), [NDArray.Ones([1])]);
        optimizer.AddGroup(new Sgd(learningRate: 0.01), [NDArray.Ones([1])]);

        AssertFails<ArgumentException>(
            "differ in learningRate", () => optimizer.LearningRate *= 0.5);

        Assert.Equal([1, 0.01], optimizer.Groups.Select(group => group.LearningRate));
    }

    [Fact]
    public void GroupsHaveTheirOwnChangeableSettings()
    {
        using var scope = new DisposeScope();
        NDArray first = NDArray.Zeros([1]), second = NDArray.Zeros([1]), one = NDArray.Ones([1]);
        using var optimizer = new Optimizer(new Sgd(learningRate: 1), [first]);
        ParameterGroup group = optimizer.AddGroup(new Sgd(learningRate: 4), [second]);

        optimizer.Step([one, one]);
        optimizer.LearningRate = 2;
        group.Set("clip_value", 0.25);
        optimizer.Step([one, one]);
        optimizer.Step([one, null]);

        Assert.Equal((-5, -4.5f), (first.GetValue<float>(0), second.GetValue<float>(0)));
        Assert.Equal(new Sgd(learningRate: 2, clipValue: 0.25), group.Rule);
    }

    [Theory]
    [ClassData<EachDevice>]
    public void StepsRepeatFromAStateDict(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray weight = Rand.Normal(0, 1, [3, 5], DType.Float16, Devices.Of(device));
        NDArray gradient = Rand.Normal(0, 1, [3, 5], DType.Float16, Devices.Of(device));
        var rule = new AdamW(learningRate: 0.01, amsgrad: true);
        using var first = new Optimizer(rule, new Dictionary<string, NDArray> { ["w"] = weight });
        first.Step([gradient]);
        NDArray copy = weight.Copy();
        Dictionary<string, NDArray> state = first.StateDict();
        first.Step([gradient * -3]);

        using var second = new Optimizer(new AdamW(), [KeyValuePair.Create("w", copy)]);
        second.LoadStateDict(state);
        second.Step([gradient * -3]);

        Assert.Equal(rule, second.Groups[0].Rule);
        Assert.Equal(1, state["optimizer.state.w.step"].GetValue<long>());
        Assert.Equal(weight.ToArray<Half>(), copy.ToArray<Half>());
    }

    [Fact]
    public void OneUnfitGradientChangesNothing()
    {
        using var scope = new DisposeScope();
        NDArray first = NDArray.Ones([2]), second = NDArray.Ones([2]);
        using var optimizer = new Optimizer(new Adam(), [first, second]);

        AssertFails<ArgumentException>(
            "parameter \"1\": shapes must match", () => optimizer.Step([first, NDArray.Ones([3])]));
        AssertFails<ArgumentException>("2 parameters, but 0 gradients", () => optimizer.Step([]));
        AssertFails<ArgumentException>("learningRate must be", () => optimizer.LearningRate = -1);

        Assert.Equal([1, 1], first.ToArray<float>());
    }

    [Fact]
    public void AWeightThatRequiresNoGradientIsNotSilentlyLeftAlone()
    {
        using NDArray weight = NDArray.Ones([1]);
        using var optimizer = new Optimizer(new Adam(), [weight]);

        AssertFails<ArgumentException>("no parameter requires a gradient", optimizer.Step);
        AssertFails<ArgumentException>("missing or null", () => _ = weight - weight.Grad);
    }

    [Fact]
    public void ADisposedOptimizerThrows()
    {
        using NDArray weight = NDArray.Ones([1]);
        var optimizer = new Optimizer(new Adam(), [weight]);

        optimizer.Dispose();

        Assert.Throws<ObjectDisposedException>(optimizer.Step);
        Assert.Throws<ObjectDisposedException>(() => optimizer.Groups[0].LearningRate);
    }
}
