using System.Runtime.CompilerServices;

namespace NDForge.Tests;

public unsafe class DLPackTests
{
    public static MatrixTheoryData<bool, DeviceType> EachVersionAndDevice =>
        new([true, false], Devices.Real);

    [Theory]
    [InlineData(6, null, 0, new float[] { 0, 1, 2, 3, 4, 5 })]
    [InlineData(4, 1L, 8, new float[] { 2, 3, 4, 5 })]
    [InlineData(4, -1L, 12, new float[] { 3, 2, 1, 0 })]
    public void ImportsStridesAndOffsets(long length, long? stride, ulong offset, float[] expected)
    {
        using var foreign = new ForeignTensor(length, stride, offset);
        using NDArray versioned = NDArray.FromDLPack(foreign.Export(isVersioned: true));
        using NDArray legacy = NDArray.FromDLPack(foreign.Export(isVersioned: false));

        Assert.Equal(expected, versioned.ToArray<float>());
        Assert.Equal(expected, legacy.ToArray<float>());
        Assert.Equal(expected[1], versioned.GetValue<float>(1));
    }

    [Theory]
    [MemberData(nameof(EachVersionAndDevice))]
    public void ARoundTripKeepsTypeShapeAndDevice(bool isVersioned, DeviceType device)
    {
        using var scope = new DisposeScope();
        (DType, long[])[] cases =
        [
            (DType.Bool, [2]), (DType.BFloat16, [2, 3]), (DType.Float64, []), (DType.Int8, [0, 3]),
        ];
        foreach ((DType dtype, long[] shape) in cases)
        {
            NDArray x = NDArray.Ones(shape, dtype, Devices.Of(device));
            NDArray back = NDArray.FromDLPack(Export(x, isVersioned));

            Assert.Equal((dtype, Devices.Of(device)), (back.DType, back.Device));
            Assert.Equal(shape, back.Shape);
            Assert.Equal(x.ToString(), back.ToString());
        }
    }

    [Theory]
    [MemberData(nameof(EachVersionAndDevice))]
    public void AnExportSharesMemoryAndOutlivesItsSource(bool isVersioned, DeviceType device)
    {
        NDArray source = Counting([3], device);
        using DLPackTensor tensor = Export(source, isVersioned);
        source.CopyFrom<float>([7, 8, 9]);
        source.Dispose();
        using NDArray wouldReuseTheMemory = Counting([3], device);

        using NDArray back = NDArray.FromDLPack(tensor);
        Assert.Equal([7, 8, 9], back.ToArray<float>());
    }

    [Fact]
    public void AnotherLibraryCanReadAnExport()
    {
        using NDArray x = Counting([2, 3]);
        var exported = (VersionedTensor*)x.ToDLPack().Consume();
        DLTensor tensor = exported->Tensor;

        Assert.Equal((1u, 0ul), (exported->Major, exported->Flags));
        Assert.Equal((1, 2, 32, 1), (tensor.DeviceType, tensor.Code, tensor.Bits, tensor.Lanes));
        Assert.Equal([2, 3], new ReadOnlySpan<long>(tensor.Shape, tensor.Rank));
        Assert.Equal([3, 1], new ReadOnlySpan<long>(tensor.Strides, tensor.Rank));
        Assert.Equal(5, ((float*)((byte*)tensor.Data + tensor.ByteOffset))[5]);
        exported->Deleter(exported);
    }

    [Fact]
    public void ReadOnlyMemoryStaysReadOnlyThroughViewsAndExports()
    {
        using var foreign = new ForeignTensor();
        foreign.Versioned.Flags = 1;
        using var scope = new DisposeScope();
        ReadOnlyMemory<float> managed = foreign.Values.ToArray();
        NDArray[] arrays = [NDArray.FromDLPack(foreign.Export()), NDArray.Wrap(managed, [6])];

        foreach (NDArray x in arrays)
        {
            NDArray view = x[1..];
            using Pinned<float> pinned = view.Pin<float>();

            AssertFails<ArgumentException>("read-only", () => Rand.Normal(destination: view));
            AssertFails<ArgumentException>("read-only", () => new Ones().Initialize(x));
            AssertFails<ArgumentException>("read-only", () => new Sgd().Update(x, x));
            AssertFails<ArgumentException>("read-only", () => x.CopyFrom<float>(new float[6]));
            AssertFails<InvalidOperationException>("read-only", () => pinned.Span.Clear());
            Assert.Contains("read-only", Record.Exception(x.ToLegacyDLPack)?.Message);
            Assert.True(NDArray.FromDLPack(view.ToDLPack()).IsReadOnly);
            Assert.Equal([1, 2, 3, 4, 5], pinned.ReadOnlySpan);
        }
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void AConsumedTensorIsDeletedOnceAfterItsLastView(bool isVersioned)
    {
        using var foreign = new ForeignTensor();
        DLPackTensor tensor = foreign.Export(isVersioned);
        NDArray x = NDArray.FromDLPack(tensor);
        NDArray view = x[1..];

        AssertFails<InvalidOperationException>("consumed", () => NDArray.FromDLPack(tensor));
        tensor.Dispose();
        x.Dispose();
        Assert.Equal(0, foreign.Deletions);
        view.Dispose();
        Assert.Equal(1, foreign.Deletions);
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void ADisposedOrDroppedTensorIsDeletedOnce(bool isVersioned)
    {
        using var disposed = new ForeignTensor();
        using var dropped = new ForeignTensor();
        DLPackTensor tensor = disposed.Export(isVersioned);

        tensor.Dispose();
        tensor.Dispose();
        Drop();
        CollectGarbage();

        Assert.Equal((1, 1), (disposed.Deletions, dropped.Deletions));

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Drop() => dropped.Export(isVersioned);
    }

    [Fact]
    public void ARejectedTensorIsDeletedOnce()
    {
        using var foreign = new ForeignTensor();
        foreign.Versioned.Major = 2;

        using (DLPackTensor tensor = foreign.Export())
        {
            AssertFails<NotSupportedException>("version", () => NDArray.FromDLPack(tensor));
        }

        Assert.Equal(1, foreign.Deletions);
    }

    private static DLPackTensor Export(NDArray x, bool isVersioned) =>
        isVersioned ? x.ToDLPack() : x.ToLegacyDLPack();
}
