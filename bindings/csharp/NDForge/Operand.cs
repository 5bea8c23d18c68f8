using System.Numerics;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// An array or a number, each of which converts to it implicitly. A number has no dtype of its
/// own, so a <see cref="double"/> does not widen a float32 array.
/// </summary>
public readonly struct Operand
{
    private readonly NDArray? _array;
    private readonly Scalar _number;

    private Operand(NDArray? array) => _array = array;

    private Operand(Scalar number) => _number = number;

    internal NDArray? Array => _array;

    internal ArrayHandle? Handle => _array?.Handle;

    /// <summary>Holds an array. Null leaves the argument out.</summary>
    public static implicit operator Operand(NDArray? array) => new(array);

    /// <summary>Holds any number.</summary>
    public static implicit operator Operand(Scalar value) => new(value);

    /// <summary>Holds a <see cref="bool"/>.</summary>
    public static implicit operator Operand(bool value) => new(value);

    /// <summary>Holds a <see cref="ushort"/>.</summary>
    public static implicit operator Operand(ushort value) => new(value);

    /// <summary>Holds an <see cref="int"/>.</summary>
    public static implicit operator Operand(int value) => new(value);

    /// <summary>Holds a <see cref="uint"/>.</summary>
    public static implicit operator Operand(uint value) => new(value);

    /// <summary>Holds a <see cref="long"/>.</summary>
    public static implicit operator Operand(long value) => new(value);

    /// <summary>Holds a <see cref="ulong"/>.</summary>
    public static implicit operator Operand(ulong value) => new(value);

    /// <summary>Holds a <see cref="Half"/>.</summary>
    public static implicit operator Operand(Half value) => new(value);

    /// <summary>Holds a <see cref="BFloat16"/>.</summary>
    public static implicit operator Operand(BFloat16 value) => new(value);

    /// <summary>Holds a <see cref="double"/>.</summary>
    public static implicit operator Operand(double value) => new(value);

    /// <summary>Holds a <see cref="Complex64"/>.</summary>
    public static implicit operator Operand(Complex64 value) => new(value);

    /// <summary>Holds a <see cref="Complex"/>.</summary>
    public static implicit operator Operand(Complex value) => new(value);

    internal OpValue ToValue(Lease array) =>
        _array is null ? _number.Value : OpValue.OfNDArray(array);
}
