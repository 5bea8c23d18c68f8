using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Direct access to an array's elements, from <see cref="NDArray.Pin{T}"/>. The memory stays valid
/// until this is disposed, even if the array is disposed first; do not keep a span beyond that.
/// </summary>
/// <typeparam name="T">The element type.</typeparam>
public readonly unsafe struct Pinned<T> : IDisposable
    where T : unmanaged
{
    private readonly PinSlot? _slot;
    private readonly long _ticket;
    private readonly T* _data;
    private readonly int _length;
    private readonly bool _isReadOnly;

    internal Pinned(ArrayHandle array, T* data, int length, bool isReadOnly)
    {
        _slot = PinSlot.Take(array);
        _ticket = _slot.Ticket;
        _data = data;
        _length = length;
        _isReadOnly = isReadOnly;
    }

    /// <summary>The elements in row-major order, to read or write.</summary>
    /// <exception cref="InvalidOperationException">The array is read-only.</exception>
    public Span<T> Span => _isReadOnly
        ? throw new InvalidOperationException("The array is read-only: use ReadOnlySpan.")
        : Elements;

    /// <summary>The elements in row-major order, to read.</summary>
    public ReadOnlySpan<T> ReadOnlySpan => Elements;

    private Span<T> Elements
    {
        get
        {
            ObjectDisposedException.ThrowIf(_slot?.Ticket != _ticket, typeof(Pinned<T>));
            return new Span<T>(_data, _length);
        }
    }

    /// <summary>Lets go of the memory. Doing so again, or through a copy, has no effect.</summary>
    public void Dispose() => _slot?.Release(_ticket);
}
