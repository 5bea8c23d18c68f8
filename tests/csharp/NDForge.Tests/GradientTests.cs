using System.Globalization;

namespace NDForge.Tests;

public class GradientTests
{
    [Theory]
    [ClassData(typeof(EachDevice))]
    public void GradientsAccumulateUntilTheyAreDropped(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Leaf(device);
        Assert.Null(x.Grad);

        NDArray y = x * x;
        y.Backward(Counting([3], device), retainGraph: true);
        y.Sum().Backward();

        Assert.Equal([2, 8, 18], x.Grad!.ToArray<float>());
        AssertFails<ArgumentException>("retainGraph", () => y.Sum().Backward());
        x.Grad = null;
        Assert.Null(x.Grad);
    }

    [Theory]
    [ClassData(typeof(EachDevice))]
    public void ARecordedGradientHasAGradient(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Leaf(device);
        NDArray y = x * x * x;

        NDArray slope = Autograd.Grad(y.Sum(), x, createGraph: true);
        NDArray[] grads = Autograd.Grad([slope, y], [x], [Counting([3], device), slope.Detach()]);

        Assert.Equal([3, 12, 27], slope.ToArray<float>());
        Assert.Equal([0 + 9, 12 + 144, 36 + 729], grads[0].ToArray<float>());
        Assert.Null(x.Grad);
        AssertFails<ArgumentException>("input 0", () => Autograd.Grad(x.Sum(), Leaf(device)));
        AssertFails<ArgumentException>("1 outputs", () => Autograd.Grad([y], [x], [y, y]));
    }

    [Fact]
    public void AGradientPenaltyTrains()
    {
        using var scope = new DisposeScope();
        using var generator = new Generator(1);
        NDArray x = Rand.Normal(shape: [32, 2], generator: generator, requiresGrad: true);
        NDArray hidden = Rand.Normal(shape: [8, 2], generator: generator, requiresGrad: true);
        NDArray last = Rand.Normal(shape: [1, 8], generator: generator, requiresGrad: true);
        using var adam = new Optimizer(new Adam(learningRate: 0.05), [hidden, last]);
        var penalties = new List<float>();

        for (int i = 0; i < 200; i++)
        {
            using var step = new DisposeScope();
            NDArray scores = NN.Linear(NN.Linear(x, hidden).Tanh(), last);
            NDArray slopes = Autograd.Grad(scores.Sum(), x, createGraph: true);
            NDArray penalty = (slopes.Norm(axis: 1) - 1).Square().Mean();
            adam.ZeroGrad();
            penalty.Backward();
            adam.Step();
            penalties.Add(penalty.ToArray<float>()[0]);
        }

        Assert.InRange(penalties[^1], 0, penalties[0] / 20);
    }

    [Fact]
    public void ARecordedBackwardGivesGradientsThatHaveGradients()
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.Full([], 2f, requiresGrad: true);

        (x * x * x).Backward(createGraph: true);

        Assert.Equal([12], x.Grad!.ToArray<float>());
        Assert.Equal([6 * 2 * 2 * 12], Autograd.Grad(x.Grad.Square(), x).ToArray<float>());
    }

    [Fact]
    public void TopKGivesValuesThatHaveGradientsAndTheirIndices()
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.FromSpan([1f, 5f, 3f]);
        x.RequiresGrad = true;

        var (values, indices) = x.TopK(2);
        values.Square().Sum().Backward();

        Assert.Equal([1, 2], indices.ToArray<long>());
        Assert.Equal([0, 10, 6], x.Grad!.ToArray<float>());
    }

    [Fact]
    public void MetaArraysGiveShapesWithNoMemory()
    {
        using var scope = new DisposeScope();
        NDArray w = NDArray.Empty([1 << 22, 1 << 22], device: Device.Meta, requiresGrad: true);

        NDArray y = NN.Linear(NDArray.Ones([3, 1 << 22], device: Device.Meta), w);
        y.Sum().Backward();

        Assert.Equal([3, 1 << 22], y.Shape);
        Assert.Equal((Device.Meta, "meta"), (w.Grad!.Device, $"{y.Device}"));
        Assert.False(y.SharesStorage(w));
        AssertFails<ArgumentException>("no values", () => y.Sum().ToArray<float>());
    }

    [Fact]
    public void DisposingArraysLosesNeitherTheHistoryNorTheGradient()
    {
        long before = SettledLiveArrays();
        using (NDArray x = Leaf())
        {
            NDArray loss;
            using (var forward = new DisposeScope())
            {
                loss = forward.Keep((x * x * Counting([3])).Sum());
            }

            loss.Backward();
            loss.Dispose();
            x.Grad!.Dispose();

            using NDArray grad = x.Grad!;
            Assert.Equal([0, 4, 12], grad.ToArray<float>());
        }

        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void EveryWayToCreateAnArrayCanMakeALeaf()
    {
        using var scope = new DisposeScope();
        using DLPackTensor tensor = Counting([2]).ToDLPack();
        NDArray[] leaves =
        [
            Leaf(),
            NDArray.Zeros([2], requiresGrad: true),
            Rand.Normal(shape: [2], requiresGrad: true),
            NDArray.Wrap(new float[2], [1, 2], requiresGrad: true),
            NDArray.FromDLPack(tensor, requiresGrad: true),
            NDArray.OnesLike(Leaf(), requiresGrad: LeafMode.Like),
            NDArray.OnesLike(NDArray.Ones([1]), requiresGrad: true),
        ];

        Assert.All(leaves, x => Assert.True(x.IsLeaf && x.RequiresGrad));
        Assert.False(NDArray.OnesLike(Leaf(), requiresGrad: false).RequiresGrad);
        Assert.False(NDArray.OnesLike(Leaf()).RequiresGrad);
        Assert.False(Leaf().Detach().RequiresGrad);
        Assert.False((Leaf() * 2).IsLeaf);
        Assert.EndsWith("requiresGrad: true)", Leaf().ToString());
    }

    [Fact]
    public void RefusingToMakeALeafOfIntegersLeaksNothing()
    {
        long before = SettledLiveArrays();

        AssertFails<ArgumentTypeException>(
            "int32", () => NDArray.FromSpan<int>([1], requiresGrad: true));
        AssertFails<ArgumentTypeException>(
            "int32", () => NDArray.Wrap(new int[1], [1], requiresGrad: true));

        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void CompoundAssignmentsAreRecorded()
    {
        using var scope = new DisposeScope();
        NDArray x = Leaf();
        NDArray y = NDArray.Zeros([3]);

        y += x * x;
        y[1..] += x[..2];
        y *= 2;
        y.Sum().Backward();

        Assert.Equal([6, 10, 12], x.Grad!.ToArray<float>());
        AssertFails<ArgumentException>("leaf", () => x += 1);
    }

    [Fact]
    public void OverwritingASavedValueIsAnError()
    {
        using var scope = new DisposeScope();
        Action<NDArray>[] writes =
        [
            x => x.CopyFrom<float>([0, 0, 0]),
            x => x.Fill(0),
            x => Rand.Normal(destination: x[1..]),
            x => new Ones().Initialize(x),
            x => NDArray.FromDLPack(x.ToDLPack()).Fill(0),
        ];
        foreach (Action<NDArray> write in writes)
        {
            NDArray x = Leaf();
            NDArray y = (x * x).Sum();

            write(x);

            AssertFails<ArgumentException>("overwritten", () => y.Backward());
            Assert.Null(x.Grad);
        }
    }

    [Fact]
    public void ScopesNest()
    {
        using var scope = new DisposeScope();
        NDArray x = Leaf();
        using (Autograd.NoGrad())
        {
            using (Autograd.EnableGrad())
            {
                Assert.True((x * 2).RequiresGrad);
            }

            x -= 1;
            Assert.False((x * 2).RequiresGrad);
        }

        default(GradScope).Dispose();
        Assert.True(Autograd.IsEnabled);
        Assert.True(typeof(GradScope).IsByRefLike);
        Assert.Equal([0, 1, 2], x.ToArray<float>());
    }

    [Fact]
    public void ALossTakesItsReductionAsAnEnum()
    {
        using var scope = new DisposeScope();
        NDArray logits = NDArray.Zeros([2, 2], requiresGrad: true);

        NDArray loss = NN.CrossEntropy(logits, NDArray.FromSpan<long>([0, 1]), Reduction.Sum);
        loss.Backward();

        Assert.Equal(2 * MathF.Log(2), loss.GetValue<float>(), 1e-6f);
        Assert.Equal([-0.5f, 0.5f, 0.5f, -0.5f], logits.Grad!.ToArray<float>());
    }

    [Fact]
    public void WritesThroughAPinOrAWrappedArrayLeaveTheGradientRight()
    {
        float[] managed = [1, 2, 3];
        NDArray w = Leaf(), before = NDArray.Ones([3]), after = NDArray.Ones([3]);
        using Pinned<float> early = before.Pin<float>();
        NDArray loss = ((w * NDArray.Wrap(managed, [3])) + (w * before) + (w * after)).Sum();

        using Pinned<float> late = after.Pin<float>();
        Array.Clear(managed);
        early.Span.Clear();
        late.Span.Clear();
        loss.Backward();

        Assert.Equal([3, 4, 5], w.Grad!.ToArray<float>());
    }

    [Fact]
    public void ALeafThatIsSwitchedOffAndOnKeepsItsGradient()
    {
        NDArray w = Leaf();
        (w * 2).Sum().Backward();
        w.RequiresGrad = false;
        w.RequiresGrad = true;
        (w * 3).Sum().Backward();

        Assert.Equal([5, 5, 5], w.Grad!.ToArray<float>());
    }

    [Fact]
    public void HistoriesOfUndisposedResultsDoNotPileUp() =>
        Assert.InRange(ProbeNumber("drop-histories"), 1, 2L << 30);

    [Fact]
    public void MemoryIsFlatOverTenThousandSteps() =>
        Assert.InRange(
            ProbeNumber("train", ("DOTNET_TieredCompilation", "0")), long.MinValue, 16 * 10_000);

    private static long ProbeNumber(string command, params (string, string)[] environment) =>
        long.Parse(Child.Probe(command, environment), CultureInfo.InvariantCulture);

    private static NDArray Leaf(DeviceType device = DeviceType.Cpu) =>
        NDArray.FromSpan<float>([1, 2, 3], Devices.Of(device), requiresGrad: true);
}
