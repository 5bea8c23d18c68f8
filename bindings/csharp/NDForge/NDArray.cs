using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using NDForge.Interop;

namespace NDForge;

/// <summary>An n-dimensional array in the memory of the host or a GPU.</summary>
/// <remarks>
/// Dispose each array, views included, or create it inside a <see cref="DisposeScope"/>. Memory
/// lives until its last view, pin and export are gone. Threads may share an array, and may dispose
/// it while others use it, but must not write what another is reading or writing.
/// </remarks>
public sealed unsafe partial class NDArray : IDisposable
{
    private readonly ArrayHandle _handle;
    private readonly ArrayInfo _info;

    // The shape and then the strides, inline if they fit. They are a managed copy, because a span
    // over the engine's could outlive the handle.
    private readonly InlineArray8<long> _fewAxes;
    private readonly long[]? _manyAxes;

    private bool _wasDisposedByScope;

    internal NDArray(nint pointer)
    {
        _handle = new ArrayHandle(pointer, out _info);
        int rank = _info.Rank;
        Span<long> axes = _fewAxes;
        if (2 * rank > axes.Length)
        {
            axes = _manyAxes = new long[2 * rank];
        }

        for (int axis = 0; axis < rank; axis++)
        {
            (axes[axis], axes[rank + axis]) = (_info.Shape[axis], _info.Strides[axis]);
        }

        DisposeScope.Track(this);
    }

    /// <summary>The size of each axis.</summary>
    public ReadOnlySpan<long> Shape => Axes[..Rank];

    /// <summary>The step along each axis, in elements. It may be zero or negative.</summary>
    public ReadOnlySpan<long> Strides => Axes.Slice(Rank, Rank);

    /// <summary>The number of axes.</summary>
    public int Rank => Info.Rank;

    /// <summary>The number of elements.</summary>
    public long Size => Info.Size;

    /// <summary>The type of the elements.</summary>
    public DType DType => Info.DType;

    /// <summary>The bytes in one element.</summary>
    public int ItemSize => DType switch
    {
        DType.Bool or DType.Int8 or DType.UInt8 => 1,
        DType.Int16 or DType.UInt16 or DType.Float16 or DType.BFloat16 => 2,
        DType.Int32 or DType.UInt32 or DType.Float32 => 4,
        DType.Complex128 => 16,
        _ => 8,
    };

    /// <summary>How far into <see cref="Storage()"/> the first element is, in elements.</summary>
    public long StorageOffset =>
        Info.Data is null ? 0 : ((nint)_info.Data - _info.Storage) / ItemSize;

    /// <summary>Where the elements are.</summary>
    public Device Device => Info.Device;

    /// <summary>Whether the elements lie in row-major order with no gaps.</summary>
    public bool IsContiguous => Info.IsContiguous != 0;

    /// <summary>Whether the memory was imported as read-only.</summary>
    public bool IsReadOnly => Info.IsReadOnly != 0;

    /// <summary>Whether the array was disposed, after which using it throws.</summary>
    // The handle cannot tell: it stays open as long as a pin or a running call holds it.
    public bool IsDisposed { get; private set; }

    internal ArrayHandle Handle
    {
        get
        {
            ThrowIfDisposed();
            return _handle;
        }
    }

    private ReadOnlySpan<long> Axes => _manyAxes is null ? _fewAxes[..] : _manyAxes;

    private ref readonly ArrayInfo Info
    {
        get
        {
            ThrowIfDisposed();
            return ref _info;
        }
    }

    /// <summary>Whether the shapes are equal, without broadcasting.</summary>
    public bool HasSameShape(NDArray other)
    {
        ArgumentNullException.ThrowIfNull(other);
        return Shape.SequenceEqual(other.Shape);
    }

    /// <summary>Whether the two arrays' buffers overlap, even if their elements do not.</summary>
    public bool SharesStorage(NDArray other)
    {
        ArgumentNullException.ThrowIfNull(other);
        (ArrayInfo a, ArrayInfo b) = (Info, other.Info);
        long end = Math.Min(a.Storage + a.StorageBytes, b.Storage + b.StorageBytes);
        return a.Device == b.Device && Math.Max(a.Storage, b.Storage) < end;
    }

    /// <summary>
    /// Releases the array, once no call is using it. Doing so again has no effect.
    /// </summary>
    public void Dispose()
    {
        IsDisposed = true;
        _handle.Close();
    }

    /// <summary>
    /// Shows the values, shortened if there are many, and the shape, dtype and device.
    /// </summary>
    public override string ToString()
    {
        const string Prefix = "NDArray(";
        if (IsDisposed)
        {
            return $"{Prefix}disposed)";
        }

        Native.Check(Native.NDFArrayToString(Handle, Prefix.Length, out nint values));
        return $"{Prefix}{Native.ReadString(values)}, shape: {Format(Shape)}, dtype: {DType}, "
            + $"device: {Device}{(RequiresGrad ? ", requiresGrad: true" : "")})";
    }

    internal static string Format(ReadOnlySpan<long> numbers) =>
        $"[{string.Join(", ", numbers.ToArray())}]";

    internal void DisposeWithScope()
    {
        if (!IsDisposed)
        {
            _wasDisposedByScope = true;
            Dispose();
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private void ThrowIfDisposed()
    {
        if (IsDisposed)
        {
            ThrowDisposed();
        }
    }

    [DoesNotReturn]
    private void ThrowDisposed() => throw new ObjectDisposedException(
        typeof(NDArray).FullName,
        _wasDisposedByScope
            ? "The array was created inside a DisposeScope, which disposed it when it ended. To "
                + "let it live on, pass it to the scope's Keep or Detach. If it is made on first "
                + "use, as in a Lazy<T> or a static field, create it inside "
                + "'using (DisposeScope.Suspend())'."
            : null);
}
