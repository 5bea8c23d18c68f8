namespace NDForge;

/// <summary>The type of an array's elements.</summary>
public enum DType
{
    /// <summary>Read and written as <see cref="float"/>.</summary>
    Float32 = 0,

    /// <summary>Read and written as <see cref="double"/>.</summary>
    Float64 = 1,

    /// <summary>Read and written as <see cref="Half"/>.</summary>
    Float16 = 2,

    /// <summary>Read and written as <see cref="byte"/>.</summary>
    UInt8 = 3,

    /// <summary>Read and written as <see cref="int"/>.</summary>
    Int32 = 4,

    /// <summary>Read and written as <see cref="sbyte"/>.</summary>
    Int8 = 5,

    /// <summary>Read and written as <see cref="long"/>.</summary>
    Int64 = 6,

    /// <summary>Read and written as <see cref="bool"/>.</summary>
    Bool = 7,

    /// <summary>Read and written as <see cref="short"/>.</summary>
    Int16 = 8,

    /// <summary>Read and written as <see cref="ushort"/>.</summary>
    UInt16 = 9,

    /// <summary>Read and written as <see cref="uint"/>.</summary>
    UInt32 = 10,

    /// <summary>Read and written as <see cref="ulong"/>.</summary>
    UInt64 = 11,

    /// <summary>Read and written as <see cref="NDForge.BFloat16"/>.</summary>
    BFloat16 = 12,

    /// <summary>Read and written as <see cref="NDForge.Complex64"/>.</summary>
    Complex64 = 13,

    /// <summary>Read and written as <see cref="System.Numerics.Complex"/>.</summary>
    Complex128 = 14,
}
