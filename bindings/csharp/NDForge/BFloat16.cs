namespace NDForge;

/// <summary>
/// A 16-bit number with the range of a <see cref="float"/> and 8 bits of precision. It is for
/// storage: arithmetic on it widens to <see cref="float"/>.
/// </summary>
public readonly struct BFloat16 : IEquatable<BFloat16>, IFormattable
{
    private BFloat16(ushort bits) => Bits = bits;

    /// <summary>The encoding, which is the upper half of the equal <see cref="float"/>'s.</summary>
    public ushort Bits { get; }

    /// <summary>Widens exactly.</summary>
    public static implicit operator float(BFloat16 value) =>
        BitConverter.UInt32BitsToSingle((uint)value.Bits << 16);

    /// <summary>Rounds to the nearest value, with ties to even.</summary>
    public static explicit operator BFloat16(float value)
    {
        const uint QuietBit = 0x40;
        uint bits = BitConverter.SingleToUInt32Bits(value);
        uint upper = bits >> 16;
        // Rounding a NaN could carry its payload away and leave an infinity or a zero.
        return new((ushort)(float.IsNaN(value)
            ? upper | QuietBit
            : (bits + 0x7FFF + (upper & 1)) >> 16));
    }

    /// <summary>Compares as <see cref="float"/> does: NaN equals nothing.</summary>
    public static bool operator ==(BFloat16 left, BFloat16 right) => (float)left == (float)right;

    /// <summary>Compares as <see cref="float"/> does: NaN differs from everything.</summary>
    public static bool operator !=(BFloat16 left, BFloat16 right) => !(left == right);

    /// <summary>Returns the number with the given encoding.</summary>
    public static BFloat16 FromBits(ushort bits) => new(bits);

    /// <inheritdoc/>
    public bool Equals(BFloat16 other) => ((float)this).Equals(other);

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is BFloat16 other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode() => ((float)this).GetHashCode();

    /// <inheritdoc/>
    public override string ToString() => ToString(null, null);

    /// <inheritdoc/>
    public string ToString(string? format, IFormatProvider? formatProvider) =>
        ((float)this).ToString(format, formatProvider);
}
