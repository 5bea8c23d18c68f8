using System.Numerics;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// A Boolean, integer, real or complex argument, which reaches the engine exactly. Every element
/// type converts to it implicitly.
/// </summary>
public readonly struct Scalar
{
    private Scalar(OpValue value) => Value = value;

    internal OpValue Value { get; }

    /// <summary>Holds a <see cref="bool"/>.</summary>
    public static implicit operator Scalar(bool value) => new(OpValue.Of(value));

    /// <summary>Holds a <see cref="ushort"/>.</summary>
    public static implicit operator Scalar(ushort value) => new(OpValue.Of((long)value));

    /// <summary>Holds an <see cref="int"/>.</summary>
    public static implicit operator Scalar(int value) => new(OpValue.Of((long)value));

    /// <summary>Holds a <see cref="uint"/>.</summary>
    public static implicit operator Scalar(uint value) => new(OpValue.Of((long)value));

    /// <summary>Holds a <see cref="long"/>.</summary>
    public static implicit operator Scalar(long value) => new(OpValue.Of(value));

    /// <summary>Holds a <see cref="ulong"/>.</summary>
    public static implicit operator Scalar(ulong value) => new(OpValue.Of(value));

    /// <summary>Holds a <see cref="Half"/>.</summary>
    public static implicit operator Scalar(Half value) => new(OpValue.Of((double)value));

    /// <summary>Holds a <see cref="BFloat16"/>.</summary>
    public static implicit operator Scalar(BFloat16 value) => new(OpValue.Of((double)value));

    /// <summary>Holds a <see cref="double"/>.</summary>
    public static implicit operator Scalar(double value) => new(OpValue.Of(value));

    /// <summary>Holds a <see cref="Complex64"/>.</summary>
    public static implicit operator Scalar(Complex64 value) => new(OpValue.Of((Complex)value));

    /// <summary>Holds a <see cref="Complex"/>.</summary>
    public static implicit operator Scalar(Complex value) => new(OpValue.Of(value));
}
