using NDForge.Interop;

namespace NDForge;

/// <summary>
/// One part of an array's index. An integer, an <see cref="Index"/>, a <see cref="Range"/>, a mask
/// and an array of indices convert to it implicitly.
/// </summary>
public readonly struct Subscript
{
    private readonly Kind _kind;
    private readonly long? _start;
    private readonly long? _stop;
    private readonly long _step;
    private readonly Range _range;

    private Subscript(Kind kind, long? start = null, long? stop = null, long step = 1) =>
        (_kind, _start, _stop, _step) = (kind, start, stop, step);

    private Subscript(Range range) => (_kind, _range) = (Kind.Range, range);

    private Subscript(NDArray array) => (_kind, Array) = (Kind.Array, array);

    private enum Kind
    {
        Range,
        Integer,
        PastTheEnd,
        Slice,
        NewAxis,
        Ellipsis,
        Array,
    }

    /// <summary>Inserts an axis of size 1.</summary>
    public static Subscript NewAxis => new(Kind.NewAxis);

    /// <summary>Stands for all the axes that the other parts leave.</summary>
    public static Subscript Ellipsis => new(Kind.Ellipsis);

    internal NDArray? Array { get; }

    internal bool IsEllipsis => _kind == Kind.Ellipsis;

    /// <summary>How many of the indexed array's axes this part stands for.</summary>
    internal int AxisCount => _kind switch
    {
        Kind.NewAxis or Kind.Ellipsis => 0,
        _ => Array?.DType == DType.Bool ? Array.Rank : 1,
    };

    /// <summary>Picks one position and drops the axis. Negative ones count from the end.</summary>
    public static implicit operator Subscript(long index) => new(Kind.Integer, index);

    /// <summary>Picks one position and drops the axis.</summary>
    public static implicit operator Subscript(Index index) => index switch
    {
        { IsFromEnd: true, Value: 0 } => new Subscript(Kind.PastTheEnd),
        _ => index.IsFromEnd ? -index.Value : index.Value,
    };

    /// <summary>Picks a range, which must lie inside the axis.</summary>
    public static implicit operator Subscript(Range range) => new(range);

    /// <summary>Picks the positions that integers name, or where bools are true.</summary>
    public static implicit operator Subscript(NDArray array) => new(array);

    /// <summary>Picks positions by Python's rules, which clamp the bounds to the axis.</summary>
    /// <param name="start">The first position. Negative ones count from the end.</param>
    /// <param name="stop">The position to stop before.</param>
    /// <param name="step">The distance between positions. It may be negative.</param>
    public static Subscript Slice(long? start = null, long? stop = null, long step = 1) =>
        new(Kind.Slice, start, stop, step);

    /// <summary>The value for the engine, which may point to the three at `bounds`.</summary>
    internal unsafe OpValue ToValue(
        ReadOnlySpan<long> shape, int axis, Lease array, OpValue* bounds)
    {
        // The engine refuses a key with too many parts.
        bool hasAxis = (uint)axis < shape.Length;
        switch (_kind)
        {
            case Kind.Range:
                (long start, long stop) = hasAxis ? Resolve(_range, shape, axis) : default;
                return OpValue.OfSlice(bounds, start, stop, 1);
            case Kind.Integer:
                return OpValue.Of(_start);
            case Kind.PastTheEnd:
                return OpValue.Of(hasAxis ? shape[axis] : 0);
            case Kind.Slice:
                return OpValue.OfSlice(bounds, _start, _stop, _step);
            case Kind.NewAxis:
                return OpValue.NewAxis;
            case Kind.Ellipsis:
                return OpValue.Ellipsis;
            default:
                return OpValue.OfNDArray(array);
        }
    }

    // Range's own arithmetic is 32-bit, and an axis may be longer.
    private static (long Start, long Stop) Resolve(Range range, ReadOnlySpan<long> shape, int axis)
    {
        long size = shape[axis];
        long start = range.Start.IsFromEnd ? size - range.Start.Value : range.Start.Value;
        long stop = range.End.IsFromEnd ? size - range.End.Value : range.End.Value;
        return start >= 0 && start <= stop && stop <= size
            ? (start, stop)
            : throw new ArgumentOutOfRangeException(
                nameof(range), $"{range} does not fit axis {axis} of {NDArray.Format(shape)}.");
    }
}
