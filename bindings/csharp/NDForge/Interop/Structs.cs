using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>NDFArrayInfo.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct ArrayInfo
{
    public void* Data;
    public long* Shape;
    public long* Strides;
    public long Size;
    public nint Storage;
    public long StorageBytes;
    public Device Device;
    public int Rank;
    public DType DType;
    public int IsContiguous;
    public int IsReadOnly;
}

/// <summary>NDFCheckpointEntry.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct StoredArray
{
    public nint Name;
    public nint TypeName;
    public long* Shape;
    public int Rank;
    public int DType;
}

/// <summary>The first field of NDFOpInfo.</summary>
[StructLayout(LayoutKind.Sequential)]
internal struct OpInfo
{
    public nint Name;
}

/// <summary>NDFBackwardCall.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct BackwardCall
{
    public int OutputCount;
    public int SavedCount;
    public int InputCount;
    public nint* GradOutputs;
    public nint* Saved;
    public int* NeedsGrad;
    public nint* GradInputs;
}

/// <summary>NDFFunctionCall.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct FunctionCall
{
    public byte* Name;
    public int InputCount;
    public int OutputCount;
    public int SavedCount;
    public nint* Inputs;
    public nint* Outputs;
    public nint* Saved;
    public delegate* unmanaged<nint, BackwardCall*, int> Backward;
    public delegate* unmanaged<nint, void> Release;
    public nint Context;
}

/// <summary>DLPack's DLDataType.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly record struct DLDataType(DLTypeCode Code, byte Bits, ushort Lanes);

internal enum DLTypeCode : byte
{
    Int = 0,
    UInt = 1,
    Float = 2,
    BFloat = 4,
    Complex = 5,
    Bool = 6,
}

/// <summary>DLPack's struct of this name, with its DLTensor written inline.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct DLManagedTensorVersioned
{
    public const ulong ReadOnlyFlag = 1;

    public uint MajorVersion;
    public uint MinorVersion;
    public nint Context;
    public delegate* unmanaged<DLManagedTensorVersioned*, void> Deleter;
    public ulong Flags;
    public void* Data;
    public Device Device;
    public int Rank;
    public DLDataType DataType;
    public long* Shape;
    public long* Strides;
    public ulong ByteOffset;
}
