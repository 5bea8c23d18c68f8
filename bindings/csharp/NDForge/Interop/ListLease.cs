using System.Buffers;
using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>
/// A list argument of an op. It keeps the items in place and their arrays open, without allocating
/// managed memory. Dispose it exactly once.
/// </summary>
internal readonly unsafe ref struct ListLease
{
    private const int BoundsPerSlice = 3;

    private readonly int _count;
    private readonly Lease[] _leases;

    // The items, and then room for the bounds of each.
    private readonly OpValue* _items;

    public ListLease(ReadOnlySpan<NDArray> arrays)
        : this(arrays.Length)
    {
        try
        {
            for (int i = 0; i < _count; i++)
            {
                ArgumentNullException.ThrowIfNull(arrays[i], nameof(arrays));
                _items[i] = OpValue.OfNDArray(_leases[i] = new Lease(arrays[i].Handle));
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public ListLease(ReadOnlySpan<Subscript> key, ReadOnlySpan<long> shape)
        : this(key.Length)
    {
        try
        {
            for (int i = 0, axis = 0; i < _count; axis += key[i++].AxisCount)
            {
                if (key[i].IsEllipsis)
                {
                    axis = Math.Max(axis, shape.Length - CountAxes(key[i..]));
                }

                _leases[i] = new Lease(key[i].Array?.Handle);
                OpValue* bounds = _items + _count + (BoundsPerSlice * i);
                _items[i] = key[i].ToValue(shape, axis, _leases[i], bounds);
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    private ListLease(int count)
    {
        _count = count;
        _leases = ArrayPool<Lease>.Shared.Rent(count);
        int bytesPerItem = (1 + BoundsPerSlice) * sizeof(OpValue);
        _items = (OpValue*)NativeMemory.Alloc((nuint)count, (nuint)bytesPerItem);
    }

    public OpValue Value => OpValue.OfList(_items, _count);

    public void Dispose()
    {
        foreach (Lease lease in _leases.AsSpan(0, _count))
        {
            lease.Dispose();
        }

        ArrayPool<Lease>.Shared.Return(_leases, clearArray: true);
        NativeMemory.Free(_items);
    }

    private static int CountAxes(ReadOnlySpan<Subscript> parts)
    {
        int count = 0;
        foreach (Subscript part in parts)
        {
            count += part.AxisCount;
        }

        return count;
    }
}
