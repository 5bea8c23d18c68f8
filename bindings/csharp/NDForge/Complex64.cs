using System.Numerics;
using System.Runtime.InteropServices;

namespace NDForge;

/// <summary>
/// A complex number of two <see cref="float"/>s. It is for storage: convert it to
/// <see cref="Complex"/> for arithmetic.
/// </summary>
/// <param name="Real">The real part.</param>
/// <param name="Imaginary">The imaginary part.</param>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Complex64(float Real, float Imaginary)
{
    /// <summary>Widens exactly.</summary>
    public static implicit operator Complex(Complex64 value) => new(value.Real, value.Imaginary);

    /// <summary>Rounds each part to the nearest <see cref="float"/>.</summary>
    public static explicit operator Complex64(Complex value) =>
        new((float)value.Real, (float)value.Imaginary);
}
