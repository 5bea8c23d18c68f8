using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Whether an array that is made like another is a leaf with a gradient: a <see cref="bool"/>, or
/// <see cref="Like"/>. By default it is not.
/// </summary>
public readonly struct LeafMode
{
    private LeafMode(OpValue value) => Value = value;

    /// <summary>It is if the template requires a gradient and recording is on.</summary>
    // A UTF-8 literal ends in a zero byte, and never moves.
    public static unsafe LeafMode Like => new(
        OpValue.OfText((nint)Unsafe.AsPointer(ref MemoryMarshal.GetReference("like"u8))));

    internal OpValue Value { get; }

    /// <summary>It is if the value is true.</summary>
    public static implicit operator LeafMode(bool? isLeaf) => new(OpValue.Of(isLeaf));
}
