namespace NDForge;

// Views and conversions, as instance forms of the generated ops.
public sealed partial class NDArray
{
    /// <summary>Views a block of the array, as in <c>x[1..3, ..^1]</c>.</summary>
    /// <param name="ranges">One for each of the leading axes. The other axes stay whole.</param>
    /// <returns>A new array to dispose, which shares this one's memory.</returns>
    /// <exception cref="ArgumentOutOfRangeException">
    /// A range leaves its axis, or there are none, or more than axes.
    /// </exception>
    public NDArray this[params ReadOnlySpan<Range> ranges]
    {
        get
        {
            ArgumentOutOfRangeException.ThrowIfZero(ranges.Length);
            ArgumentOutOfRangeException.ThrowIfGreaterThan(ranges.Length, Rank);
            Span<(long, long)> bounds = stackalloc (long, long)[ranges.Length];
            for (int axis = 0; axis < ranges.Length; axis++)
            {
                // Range's own arithmetic is 32-bit, and an axis may be longer.
                (Range range, long size) = (ranges[axis], Shape[axis]);
                long start = range.Start.IsFromEnd ? size - range.Start.Value : range.Start.Value;
                long stop = range.End.IsFromEnd ? size - range.End.Value : range.End.Value;
                if (start < 0 || start > stop || stop > size)
                {
                    throw new ArgumentOutOfRangeException(
                        nameof(ranges), $"{range} does not fit axis {axis} of {Format(Shape)}.");
                }

                bounds[axis] = (start, stop);
            }

            return ViewBlock(bounds);
        }
    }

    /// <summary>Views the array with its axes in another order.</summary>
    /// <param name="axes">The axis for each position. With none, the order is reversed.</param>
    /// <returns>A new array to dispose, which shares this one's memory.</returns>
    public NDArray Transpose(params ReadOnlySpan<long> axes) => PermuteDims(this, axes);

    /// <summary>Gives the elements another shape: as a view if possible, else as a copy.</summary>
    /// <param name="shape">The new sizes. One may be -1, which stands for the rest.</param>
    /// <returns>A new array to dispose.</returns>
    public NDArray Reshape(params ReadOnlySpan<long> shape) => Reshape(this, shape);

    /// <summary>Copies the array to a device, even if it is already there.</summary>
    /// <returns>A new row-major array to dispose.</returns>
    public NDArray To(Device device) => Copy(this, device: device);

    /// <summary>Copies the array as a dtype, even if it already has it.</summary>
    /// <returns>A new row-major array to dispose.</returns>
    public NDArray To(DType dtype) => Copy(this, dtype);

    private NDArray ViewBlock(ReadOnlySpan<(long Start, long Stop)> bounds)
    {
        NDArray view = Slice(this, 0, bounds[0].Start, bounds[0].Stop);
        for (int axis = 1; axis < bounds.Length; axis++)
        {
            using NDArray wider = view;
            view = Slice(wider, axis, bounds[axis].Start, bounds[axis].Stop);
        }

        return view;
    }
}
