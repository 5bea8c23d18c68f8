using System.Numerics;

namespace NDForge.Tests;

public sealed class MathTests
{
    [Theory]
    [ClassData<EachDevice>]
    public void ArithmeticTakesArraysAndNumbersOnEitherSide(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 2], device), row = Counting([2], device) + 1;

        Assert.Equal([1, 3, 3, 5], (x + row).ToArray<float>());
        Assert.Equal([10, 9, 8, 7], (10 - x).ToArray<float>());
        Assert.Equal([0, 0.5f, 1, 1.5f], (x * 0.5).ToArray<float>());
        Assert.Equal([6, 3], (6 / row).ToArray<float>());
        Assert.Equal([-1, -2], (-row).ToArray<float>());
        Assert.Equal([3, 7, 5, 9], NDArray.Add(x, row, alpha: 3).ToArray<float>());
        Assert.Equal([1, 2, 4, 8], NDArray.Pow(2, x).ToArray<float>());
    }

    [Fact]
    public void IntegerOperatorsAgreeWithCSharps()
    {
        using var scope = new DisposeScope();
        int[] values = [-7, -1, 0, 5, 12];
        NDArray x = NDArray.FromSpan<int>(values);

        Assert.Equal(values.Select(v => v % 3), (x % 3).ToArray<int>());
        Assert.Equal(values.Select(v => v & 6), (x & 6).ToArray<int>());
        Assert.Equal(values.Select(v => 6 | v), (6 | x).ToArray<int>());
        Assert.Equal(values.Select(v => v ^ 9), (x ^ 9).ToArray<int>());
        Assert.Equal(values.Select(v => v << 2), (x << 2).ToArray<int>());
        Assert.Equal(values.Select(v => v >> 1), (x >> 1).ToArray<int>());
        Assert.Equal(values.Select(v => ~v), (~x).ToArray<int>());
        Assert.Equal(values.Select(v => v < 0), (x < 0).ToArray<bool>());
        Assert.Equal(values.Select(v => v <= 0), (x <= 0).ToArray<bool>());
        Assert.Equal(values.Select(v => 5 > v), (5 > x).ToArray<bool>());
        Assert.Equal(values.Select(v => 5 >= v), (5 >= x).ToArray<bool>());
        Assert.Equal(values.Select(v => v != 5), (!x.Equal(5)).ToArray<bool>());
        Assert.Equal(values.Select(v => v / 2f), (x / 2).ToArray<float>());
        Assert.False(x == x.Copy());
    }

    [Fact]
    public void NumbersCrossExactlyAndDoNotWiden()
    {
        using var scope = new DisposeScope();
        NDArray longs = NDArray.Zeros([], DType.Int64), bytes = NDArray.Ones([], DType.UInt8);

        Assert.Equal((1L << 53) + 1, (longs + ((1L << 53) + 1)).GetValue<long>());
        Assert.Equal(200, (bytes * 200).GetValue<byte>());
        Assert.Equal(new Complex64(0, 1), (bytes * Complex.ImaginaryOne).GetValue<Complex64>());
        AssertFails<ArgumentException>("300", () => _ = bytes + 300);
    }

    [Fact]
    public void CompoundAssignmentWritesInPlace()
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 2]), original = x;

        x += x.Transpose();
        x *= 2;
        x[0] -= 1;

        Assert.Same(original, x);
        Assert.Equal([-1, 5, 6, 12], x.ToArray<float>());
        AssertFails<ArgumentException>("(3, 2, 2)", () => x += Counting([3, 2, 2]));
    }

    [Theory]
    [ClassData<EachDevice>]
    public void ReducesOverNoneOneOrSeveralAxes(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 3], device);

        Assert.Equal(15, x.Sum().GetValue<float>());
        Assert.Equal([3, 5, 7], x.Sum(0).ToArray<float>());
        Assert.Equal([1, 1], x.Sum([0, -1], keepDims: true).Shape);
        Assert.Equal([2, 3], x.Sum([]).Shape);
        Assert.Equal([2, 2], x.ArgMax(1).ToArray<long>());
    }

    [Theory]
    [ClassData<EachDevice>]
    public void OptionalOperandsMayBeLeftOut(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([4], device);

        Assert.Equal([0, 1, 2, 2], x.Clip(max: 2).ToArray<float>());
        Assert.Equal([3, 2, 2, 3], x.Clip(min: x.Flip()).ToArray<float>());
        Assert.Equal([-1, -1, 2, 3], NDArray.Where(x > 1, x, -1).ToArray<float>());
    }

    [Fact]
    public void MultipliesMatrices()
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 3]);

        Assert.Equal([5, 14, 14, 50], x.MatMul(x.Transpose()).ToArray<float>());
    }

    [Theory]
    [ClassData<EachDevice>]
    public void JoinsAndSplitsLists(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray[] parts = Counting([5], device).Split(indices: [2]);

        Assert.Equal([[0, 1], [2, 3, 4]], parts.Select(part => part.ToArray<float>()));
        Assert.Equal([2, 3, 4, 0, 1], NDArray.Concat([parts[1], parts[0]]).ToArray<float>());
        Assert.Equal([0, 0, 1, 1], NDArray.Stack([parts[0], parts[0]], 1).ToArray<float>());
    }

    [Fact]
    public void AListWithABadArrayLetsGoOfTheOthers()
    {
        long before = SettledLiveArrays();
        NDArray good = Counting([2]), disposed = Counting([2]);
        disposed.Dispose();

        Assert.Throws<ObjectDisposedException>(() => NDArray.Concat([good, disposed]));
        Assert.Throws<ArgumentNullException>(() => NDArray.Concat([good, null!]));
        Assert.Throws<ObjectDisposedException>(() => good + disposed);
        good.Dispose();

        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Theory]
    [ClassData<EachDevice>]
    public void ATemplateGivesWhatIsNotOverridden(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray template = Counting([3, 2], device).To(DType.Float64).Transpose();
        NDArray ones = NDArray.OnesLike(template);

        Assert.Equal((DType.Float64, template.Device), (ones.DType, ones.Device));
        Assert.Equal([2, 3], ones.Shape);
        Assert.Equal([1, 2], ones.Strides);
        Assert.Equal([3, 1], Rand.NormalLike(template, layout: Layout.RowMajor).Strides);
        Assert.Equal(7, NDArray.FullLike(template, 7, shape: []).GetValue<double>());
        Assert.Equal(2.5, NDArray.ScalarLike(2.5, template).GetValue<double>());
    }

    [Fact]
    public void WhereIsAMethodOfTheConditionAndRefusesTorchSharpsOrder()
    {
        using var scope = new DisposeScope();
        NDArray x = NDArray.FromSpan([5, 6]), y = NDArray.FromSpan([7, 8]);
        const string Advice = "NDArray.Where(condition, x, y)";

        Assert.Equal([7, 6], (x > 5).Where(x, y).ToArray<int>());
        AssertFails<ArgumentTypeException>(Advice, () => x.Where(x > 5, y));
        AssertFails<ArgumentTypeException>(Advice, () => (x > 0).Where(x > 5, y > 7));
    }
}
