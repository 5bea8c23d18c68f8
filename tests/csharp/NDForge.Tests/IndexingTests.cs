using static NDForge.Subscript;

namespace NDForge.Tests;

public sealed class IndexingTests
{
    [Theory]
    [ClassData<EachDevice>]
    public void PositionsStepsAndNewAxesGiveViews(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([3, 4], device);

        Assert.Equal([4, 5, 6, 7], x[1].ToArray<float>());
        Assert.Equal(10, x[^1, -2].GetValue<float>());
        Assert.Equal([3, 1], x[0, Slice(step: -2)].ToArray<float>());
        Assert.Equal([1, 3, 1, 2], x[NewAxis, Ellipsis, NewAxis, ^2..].Shape);
        Assert.True(x[Ellipsis, 0].SharesStorage(x));
    }

    [Theory]
    [ClassData<EachDevice>]
    public void MasksAndIndexArraysGiveCopies(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 2, 3], device);
        NDArray picks = NDArray.FromSpan<long>([2, 0], x.Device);

        Assert.Equal([10, 11], x[x > 9].ToArray<float>());
        Assert.Equal([8, 6], x[1, 0, picks].ToArray<float>());
        Assert.Equal([8, 11], x[x[Ellipsis, 0] > 5, ^1..].ToArray<float>());
        Assert.False(x[x > 9].SharesStorage(x));
    }

    [Theory]
    [ClassData<EachDevice>]
    public void AssignsArraysAndNumbers(DeviceType device)
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 3], device);

        x[.., 1..] = Counting([2], device) + 8;
        x.Assign([x < 1], -1);
        Assert.Equal([-1, 8, 9, 3, 8, 9], x.ToArray<float>());

        x[0].Fill(7);
        x[1].CopyFrom(NDArray.FromSpan<int>([4, 5, 6]));
        Assert.Equal([7, 7, 7, 4, 5, 6], x.ToArray<float>());
    }

    [Fact]
    public void APartOutsideItsAxisThrows()
    {
        using NDArray x = Counting([2, 3]);

        Assert.Throws<ArgumentOutOfRangeException>(() => x[2]);
        Assert.Throws<ArgumentOutOfRangeException>(() => x[^0]);
        Assert.Throws<ArgumentOutOfRangeException>(() => x[0, ^4]);
        AssertFails<ArgumentOutOfRangeException>("fit axis 1", () => _ = x[Ellipsis, ..4]);
    }

    [Fact]
    public void AViewKnowsWhereItIsInItsBuffer()
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([3, 4]).To(DType.Int16), view = x[1.., 2..];

        Assert.Equal((2, 6), (view.ItemSize, view.StorageOffset));
        Assert.Equal([12], view.Storage().Shape);
        Assert.True(view.HasSameShape(x[..2, ..2]));
        Assert.False(view.HasSameShape(x));
        Assert.True(view.SharesStorage(x[0]));
        Assert.False(view.SharesStorage(x.Copy()));
    }
}
