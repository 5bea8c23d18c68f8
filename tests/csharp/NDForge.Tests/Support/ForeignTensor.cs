using System.Runtime.InteropServices;

namespace NDForge.Tests;

// dlpack.h's structs, written apart from the binding's so that a mistake there cannot cancel out.
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct DLTensor
{
    public void* Data;
    public int DeviceType;
    public int DeviceId;
    public int Rank;
    public byte Code;
    public byte Bits;
    public ushort Lanes;
    public long* Shape;
    public long* Strides;
    public ulong ByteOffset;
}

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct LegacyTensor
{
    public DLTensor Tensor;
    public int* Context;
    public delegate* unmanaged<LegacyTensor*, void> Deleter;
}

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct VersionedTensor
{
    public uint Major;
    public uint Minor;
    public int* Context;
    public delegate* unmanaged<VersionedTensor*, void> Deleter;
    public ulong Flags;
    public DLTensor Tensor;
}

/// <summary>
/// Another library's view of the float32 values 0 to 5, which counts its deletions.
/// </summary>
internal sealed unsafe class ForeignTensor : IDisposable
{
    private readonly Block* _block = (Block*)NativeMemory.AllocZeroed((nuint)sizeof(Block));

    public ForeignTensor(long length = 6, long? stride = null, ulong byteOffset = 0)
    {
        for (int i = 0; i < 6; i++)
        {
            _block->Values[i] = i;
        }

        _block->Length = length;
        _block->Stride = stride ?? 0;
        var tensor = new DLTensor
        {
            Data = _block->Values,
            DeviceType = 1,
            Rank = 1,
            Code = 2,
            Bits = 32,
            Lanes = 1,
            Shape = &_block->Length,
            Strides = stride is null ? null : &_block->Stride,
            ByteOffset = byteOffset,
        };
        int* deletions = &_block->Deletions;
        _block->Legacy = new() { Tensor = tensor, Context = deletions, Deleter = &Delete };
        _block->Versioned =
            new() { Major = 1, Tensor = tensor, Context = deletions, Deleter = &Delete };
    }

    public int Deletions => _block->Deletions;

    public ref VersionedTensor Versioned => ref _block->Versioned;

    public Span<float> Values => new(_block->Values, 6);

    public DLPackTensor Export(bool isVersioned = true) => isVersioned
        ? DLPackTensor.FromVersioned((nint)(&_block->Versioned))
        : DLPackTensor.FromLegacy((nint)(&_block->Legacy));

    public void Dispose() => NativeMemory.Free(_block);

    [UnmanagedCallersOnly]
    private static void Delete(LegacyTensor* self) => ++*self->Context;

    [UnmanagedCallersOnly]
    private static void Delete(VersionedTensor* self) => ++*self->Context;

    private struct Block
    {
        public LegacyTensor Legacy;
        public VersionedTensor Versioned;
        public long Length;
        public long Stride;
        public int Deletions;
        public fixed float Values[6];
    }
}
