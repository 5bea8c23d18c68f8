namespace NDForge.Tests;

public class CustomFunctionTests
{
    [Theory]
    [ClassData(typeof(EachDevice))]
    public void ABackwardInOpsHasDerivativesOfItsOwn(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.FromSpan([1f, 2f, 3f]).To(Devices.Of(device));
        x.RequiresGrad = true;

        NDArray y = new Cube().Apply(x)[0];
        NDArray slope = Autograd.Grad(y.Sum(), x, createGraph: true);
        slope.Sum().Backward();

        Assert.Equal([1, 8, 27], y.ToArray<float>());
        Assert.Equal([3, 12, 27], slope.ToArray<float>());
        Assert.Equal([6, 12, 18], x.Grad!.ToArray<float>());
    }

    [Fact]
    public void BackwardRunsOnceWithZerosForAnUnusedOutput()
    {
        using var scope = new DisposeScope();
        NDArray a = NDArray.Ones([2], requiresGrad: true), b = NDArray.Ones([2]);
        var seen = new List<string>();
        var function = new Lambda(
            inputs => [inputs[0] + inputs[1], inputs[0] * 2, inputs[0] * 3],
            (context, grads) =>
            {
                seen.Add($"{string.Join(' ', grads.Select(g => g.ToArray<float>()[0]))} "
                    + $"{string.Join(' ', context.NeedsGrad)} {Autograd.IsEnabled}");
                return [grads[0] + (3 * grads[2]), null];
            });

        NDArray[] outputs = function.Apply(a, b);
        (outputs[0] + (10 * outputs[2])).Sum().Backward();

        Assert.Equal(["1 0 10 True False False"], seen);
        Assert.Equal([31, 31], a.Grad!.ToArray<float>());
        Assert.True(Autograd.IsEnabled);
    }

    [Fact]
    public void AnExceptionComesOutOfThePassAndChangesNoGradient()
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.Ones([], requiresGrad: true);
        NDArray y = new Lambda(inputs => inputs, (_, _) => throw new TimeoutException()).Apply(x)[0];
        NDArray z = new Lambda(inputs => inputs, (_, _) => []).Apply(x)[0];

        Assert.Throws<TimeoutException>(() => (y + x).Backward());
        Assert.Throws<TimeoutException>(() => Autograd.Grad(y, x));
        AssertFails<InvalidOperationException>("0 gradients for 1 inputs", () => z.Backward());
        Assert.Null(x.Grad);
    }

    [Fact]
    public void ItLeavesNoArrayBehind()
    {
        long before = SettledLiveArrays();

        using (NDArray x = NDArray.Ones([], requiresGrad: true))
        using (NDArray y = new Cube().Apply(x)[0])
        {
            y.Backward();
            Assert.Equal(before + 2, SettledLiveArrays());
        }

        Assert.Equal(before, SettledLiveArrays());
    }

    [Fact]
    public void ASavedIntermediateOutlivesItsDisposalButHasNoDerivative()
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.Full([], 3f, requiresGrad: true);

        NDArray slope = Autograd.Grad(new CubeWithSlope().Apply(x)[0], x, createGraph: true);

        Assert.Equal([27], slope.ToArray<float>());
        AssertFails<ArgumentException>("neither an input nor an output", () => slope.Backward());
    }

    private sealed class CubeWithSlope : CustomFunction
    {
        protected override NDArray[] Forward(FunctionContext context, NDArray[] inputs)
        {
            using NDArray slope = 3 * inputs[0].Square();
            context.SaveForBackward(slope);
            return [inputs[0] * inputs[0] * inputs[0]];
        }

        protected override NDArray?[] Backward(FunctionContext context, NDArray[] grads) =>
            [context.Saved[0] * grads[0]];
    }

    private sealed class Cube : CustomFunction
    {
        protected override NDArray[] Forward(FunctionContext context, NDArray[] inputs)
        {
            context.SaveForBackward(inputs[0]);
            return [inputs[0] * inputs[0] * inputs[0]];
        }

        protected override NDArray?[] Backward(FunctionContext context, NDArray[] grads) =>
            [3 * context.Saved[0].Square() * grads[0]];
    }

    private sealed class Lambda(
        Func<NDArray[], NDArray[]> forward,
        Func<FunctionContext, NDArray[], NDArray?[]> backward) : CustomFunction
    {
        protected override NDArray[] Forward(FunctionContext context, NDArray[] inputs) =>
            forward(inputs);

        protected override NDArray?[] Backward(FunctionContext context, NDArray[] grads) =>
            backward(context, grads);
    }
}
