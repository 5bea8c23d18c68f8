using NDForge.Interop;

namespace NDForge;

// Reading and writing elements as .NET values. T must be the dtype's own type: nothing is cast.
public sealed unsafe partial class NDArray
{
    // Up to here, calling the engine is much of the cost of a copy. It splits far longer ones among
    // its threads.
    private const int MostBytesCopiedDirectly = 512 << 10;

    /// <summary>Copies values into a new 1-d array of their type.</summary>
    /// <param name="values">The elements.</param>
    /// <param name="device">Where to put them, or null for the CPU.</param>
    /// <param name="requiresGrad">Whether to make it a leaf, which collects a gradient.</param>
    /// <returns>A new array to dispose.</returns>
    public static NDArray FromSpan<T>(
        ReadOnlySpan<T> values, Device? device = null, bool requiresGrad = false)
        where T : unmanaged => FromSpan(values, [values.Length], device, requiresGrad);

    /// <summary>Copies values into a new array of their type.</summary>
    /// <param name="values">The elements, in row-major order.</param>
    /// <param name="shape">Sizes whose product is the number of values.</param>
    /// <param name="device">Where to put them, or null for the CPU.</param>
    /// <param name="requiresGrad">Whether to make it a leaf, which collects a gradient.</param>
    /// <returns>A new array to dispose.</returns>
    public static NDArray FromSpan<T>(
        ReadOnlySpan<T> values,
        ReadOnlySpan<long> shape,
        Device? device = null,
        bool requiresGrad = false)
        where T : unmanaged
    {
        NDArray array = Empty(shape, ElementType<T>.DType, device);
        try
        {
            // Nothing else can know of a new array, so the write needs no lease and no record.
            if (array.CanCopyDirectly<T>(values.Length))
            {
                values.CopyTo(new Span<T>(array._info.Data, values.Length));
            }
            else
            {
                array.CopyFrom(values);
            }

            return array.AsLeafIf(requiresGrad);
        }
        catch
        {
            array.Dispose();
            throw;
        }
    }

    /// <summary>Overwrites the elements, on any device and with any layout.</summary>
    /// <param name="source">Exactly <see cref="Size"/> values, in row-major order.</param>
    /// <exception cref="ArgumentException">The length or the type is not the array's.</exception>
    public void CopyFrom<T>(ReadOnlySpan<T> source)
        where T : unmanaged
    {
        RequireElementType<T>();
        fixed (T* data = source)
        {
            Native.Check(Native.MXNDArraySyncCopyFromCPU(Handle, data, (nuint)source.Length));
        }
    }

    /// <summary>Copies out the elements, from any device and any layout.</summary>
    /// <param name="destination">Receives exactly <see cref="Size"/> values, row-major.</param>
    /// <exception cref="ArgumentException">The length or the type is not the array's.</exception>
    public void CopyTo<T>(Span<T> destination)
        where T : unmanaged
    {
        RequireElementType<T>();
        if (CanCopyDirectly<T>(destination.Length))
        {
            using var lease = new Lease(Handle);
            new ReadOnlySpan<T>(_info.Data, destination.Length).CopyTo(destination);
            return;
        }

        fixed (T* data = destination)
        {
            Native.Check(Native.MXNDArraySyncCopyToCPU(Handle, data, (nuint)destination.Length));
        }
    }

    /// <summary>Copies the elements into a managed array, in row-major order.</summary>
    /// <exception cref="ArgumentTypeException">The type is not the array's.</exception>
    /// <exception cref="InvalidOperationException">A managed array cannot hold so many.</exception>
    public T[] ToArray<T>()
        where T : unmanaged
    {
        RequireElementType<T>();
        T[] values = GC.AllocateUninitializedArray<T>(RequireSizeAtMost(Array.MaxLength));
        CopyTo<T>(values);
        return values;
    }

    /// <summary>Reads one element. On a GPU, this waits for queued work.</summary>
    /// <param name="index">Its position along each axis; nothing for a 0-d array.</param>
    /// <exception cref="ArgumentOutOfRangeException">The index is not in the array.</exception>
    /// <exception cref="ArgumentTypeException">The type is not the array's.</exception>
    public T GetValue<T>(params ReadOnlySpan<long> index)
        where T : unmanaged
    {
        RequireElementType<T>();
        long offset = OffsetOf(index);
        if (Device.Type != DeviceType.Cpu)
        {
            return CopyElement<T>(index);
        }

        using var lease = new Lease(Handle);
        return ((T*)_info.Data)[offset];
    }

    /// <summary>Gives a span over the elements, without a copy.</summary>
    /// <returns>A pin to dispose, which keeps the memory alive until then.</returns>
    /// <exception cref="ArgumentTypeException">The type is not the array's.</exception>
    /// <exception cref="InvalidOperationException">
    /// The array is on a GPU, is not contiguous, or has more elements than a span can.
    /// </exception>
    public Pinned<T> Pin<T>()
        where T : unmanaged
    {
        RequireElementType<T>();
        if (Device.Type != DeviceType.Cpu)
        {
            throw new InvalidOperationException(
                $"A span cannot reach memory on {Device}. Use CopyTo or To(Device.Cpu).");
        }

        if (!IsContiguous)
        {
            throw new InvalidOperationException(
                $"A span needs contiguous elements, but shape {Format(Shape)} has strides "
                + $"{Format(Strides)}. Use CopyTo or NDArray.Copy.");
        }

        return new Pinned<T>(Handle, (T*)_info.Data, RequireSizeAtMost(int.MaxValue), IsReadOnly);
    }

    private bool CanCopyDirectly<T>(int length)
        where T : unmanaged =>
        length == Size && length <= MostBytesCopiedDirectly / sizeof(T) && IsContiguous
        && Device.Type == DeviceType.Cpu;

    private long OffsetOf(ReadOnlySpan<long> index)
    {
        bool isInside = index.Length == Rank;
        long offset = 0;
        for (int axis = 0; isInside && axis < index.Length; axis++)
        {
            isInside = index[axis] >= 0 && index[axis] < Shape[axis];
            offset += index[axis] * Strides[axis];
        }

        return isInside
            ? offset
            : throw new ArgumentOutOfRangeException(
                nameof(index), $"{Format(index)} is not an index of shape {Format(Shape)}.");
    }

    private T CopyElement<T>(ReadOnlySpan<long> index)
        where T : unmanaged
    {
        using NDArray element = Index(this, [.. index]);
        T value = default;
        element.CopyTo(new Span<T>(ref value));
        return value;
    }

    private void RequireElementType<T>()
        where T : unmanaged
    {
        if (ElementType<T>.DType != DType)
        {
            ThrowWrongElementType(typeof(T));
        }
    }

    private void ThrowWrongElementType(Type type) => throw new ArgumentTypeException(
        $"The array holds {DType}, not {type}. To convert it, use To(DType).");

    private int RequireSizeAtMost(int limit) => Size <= limit
        ? (int)Size
        : throw new InvalidOperationException(
            $"The array has {Size} elements, but .NET's limit is {limit}. Take it in slices.");
}
