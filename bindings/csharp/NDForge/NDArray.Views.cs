using System.ComponentModel;
using System.Runtime.CompilerServices;

namespace NDForge;

// The instance forms of ops that C# has a better spelling for than the generated one.
public sealed partial class NDArray
{
    /// <summary>Reads or overwrites part of the array, as in <c>x[1..3, ^1]</c>.</summary>
    /// <param name="key">One part for each of the leading axes. The other axes stay whole.</param>
    /// <value>
    /// A new array to dispose: a view, or a copy if the key has arrays. One that is set broadcasts;
    /// to set a number, use <see cref="Assign(ReadOnlySpan{Subscript}, Operand)"/>.
    /// </value>
    /// <exception cref="ArgumentOutOfRangeException">
    /// A part leaves its axis, or there are more parts than axes.
    /// </exception>
    public NDArray this[params ReadOnlySpan<Subscript> key]
    {
        get => Index(this, key);
        set => Assign(this, key, value);
    }

    /// <summary>Makes <c>x[[0, 1]]</c> an error, since it would mean <c>x[0, 1]</c>.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    [OverloadResolutionPriority(1)]
    [Obsolete(
        "A list is not an index. To pick rows, write x[NDArray.FromSpan([0, 1])]. For one part on "
            + "each axis, write x[0, 1], or pass a Subscript[].",
        error: true)]
    public NDArray this[List<Subscript> list]
    {
        get => throw new NotSupportedException();
        set => throw new NotSupportedException();
    }

    /// <summary>Views the array with its axes in another order.</summary>
    /// <param name="axes">The axis for each position. With none, the order is reversed.</param>
    /// <returns>A new array to dispose, which shares this one's memory.</returns>
    public NDArray Transpose(params ReadOnlySpan<long> axes) =>
        Transpose(this, axes.IsEmpty ? default(Dims) : axes);

    /// <summary>Gives the elements another shape: as a view if possible, else as a copy.</summary>
    /// <param name="shape">The new sizes. One may be -1, which stands for the rest.</param>
    /// <returns>A new array to dispose.</returns>
    public NDArray Reshape(params ReadOnlySpan<long> shape) => Reshape(this, shape);

    /// <summary>Gives the values a dtype: as a view if they have it, else as a copy.</summary>
    /// <returns>A new array to dispose.</returns>
    public NDArray To(DType dtype) => To(this, dtype: dtype);

    /// <summary>Sets every element to one value.</summary>
    /// <exception cref="ArgumentException">The dtype cannot hold the value.</exception>
    public void Fill(Scalar value) => FullLike(this, value, destination: this);

    /// <summary>Overwrites the elements with another array's, of any dtype and device.</summary>
    /// <exception cref="ArgumentException">The source does not broadcast to this shape.</exception>
    public void CopyFrom(NDArray source) => Copy(source, destination: this);
}
