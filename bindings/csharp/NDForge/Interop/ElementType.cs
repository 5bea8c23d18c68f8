using System.Numerics;

namespace NDForge.Interop;

/// <summary>The dtype that a .NET type stands for.</summary>
internal static class ElementType<T>
    where T : unmanaged
{
    private static readonly (DType DType, DLTypeCode Code)? s_match = default(T) switch
    {
        bool => (DType.Bool, DLTypeCode.Bool),
        sbyte => (DType.Int8, DLTypeCode.Int),
        short => (DType.Int16, DLTypeCode.Int),
        int => (DType.Int32, DLTypeCode.Int),
        long => (DType.Int64, DLTypeCode.Int),
        byte => (DType.UInt8, DLTypeCode.UInt),
        ushort => (DType.UInt16, DLTypeCode.UInt),
        uint => (DType.UInt32, DLTypeCode.UInt),
        ulong => (DType.UInt64, DLTypeCode.UInt),
        Half => (DType.Float16, DLTypeCode.Float),
        BFloat16 => (DType.BFloat16, DLTypeCode.BFloat),
        float => (DType.Float32, DLTypeCode.Float),
        double => (DType.Float64, DLTypeCode.Float),
        Complex64 => (DType.Complex64, DLTypeCode.Complex),
        Complex => (DType.Complex128, DLTypeCode.Complex),
        _ => null,
    };

    public static DType DType => Match.DType;

    public static unsafe DLDataType DLDataType => new(Match.Code, (byte)(8 * sizeof(T)), Lanes: 1);

    private static (DType DType, DLTypeCode Code) Match =>
        s_match ?? throw new ArgumentTypeException($"{typeof(T)} is not an element type.");
}
