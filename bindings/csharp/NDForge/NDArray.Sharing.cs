using NDForge.Interop;

namespace NDForge;

// Sharing memory with managed code and with other libraries, without a copy.
public sealed partial class NDArray
{
    /// <summary>Views managed memory as an array, without a copy.</summary>
    /// <param name="values">Stays pinned until the array, its views and exports are gone.</param>
    /// <param name="shape">Row-major sizes. One may be -1, which stands for the rest.</param>
    /// <param name="requiresGrad">Whether to make it a leaf, which collects a gradient.</param>
    /// <returns>A new array to dispose.</returns>
    public static NDArray Wrap<T>(
        Memory<T> values, ReadOnlySpan<long> shape, bool requiresGrad = false)
        where T : unmanaged => View<T>(values, shape, isReadOnly: false).AsLeafIf(requiresGrad);

    /// <inheritdoc cref="Wrap{T}(Memory{T}, ReadOnlySpan{long}, bool)"/>
    public static NDArray Wrap<T>(T[] values, ReadOnlySpan<long> shape, bool requiresGrad = false)
        where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(values);
        return Wrap(values.AsMemory(), shape, requiresGrad);
    }

    /// <summary>Views managed memory as a read-only array, without a copy.</summary>
    /// <inheritdoc cref="Wrap{T}(Memory{T}, ReadOnlySpan{long}, bool)"/>
    public static NDArray Wrap<T>(
        ReadOnlyMemory<T> values, ReadOnlySpan<long> shape, bool requiresGrad = false)
        where T : unmanaged => View(values, shape, isReadOnly: true).AsLeafIf(requiresGrad);

    /// <summary>Views a DLPack tensor as an array, without a copy.</summary>
    /// <param name="tensor">
    /// Is consumed, even if the call fails. Pending device writes to it must be ordered before the
    /// current stream.
    /// </param>
    /// <param name="requiresGrad">Whether to make it a leaf, which collects a gradient.</param>
    /// <returns>A new array to dispose.</returns>
    /// <exception cref="InvalidOperationException">The tensor was already consumed.</exception>
    /// <exception cref="NotSupportedException">Its version, dtype or device is unknown.</exception>
    public static NDArray FromDLPack(DLPackTensor tensor, bool requiresGrad = false)
    {
        ArgumentNullException.ThrowIfNull(tensor);
        Native.Check(tensor.IsVersioned
            ? Native.NDFArrayFromDLPack(tensor.Consume(), out nint array)
            : Native.MXNDArrayFromDLPack(tensor.Consume(), out array));
        return new NDArray(array).AsLeafIf(requiresGrad);
    }

    /// <summary>Exports the array as a <c>DLManagedTensorVersioned</c>, without a copy.</summary>
    /// <remarks>
    /// A read-only array is copied, since a consumer may ignore the flag. Gradients do not flow
    /// through the export. For a consumer on another stream, see <see cref="Cuda.StreamWait"/>.
    /// </remarks>
    /// <returns>A tensor to consume or dispose, which keeps the memory alive.</returns>
    public DLPackTensor ToDLPack()
    {
        Native.Check(Native.NDFArrayToDLPack(Handle, out nint tensor));
        return DLPackTensor.FromVersioned(tensor);
    }

    /// <summary>
    /// Exports the array as a legacy <c>DLManagedTensor</c>, which cannot describe a read-only one.
    /// </summary>
    /// <inheritdoc cref="ToDLPack"/>
    public DLPackTensor ToLegacyDLPack()
    {
        Native.Check(Native.MXNDArrayToDLPack(Handle, out nint tensor));
        return new DLPackTensor(tensor, isVersioned: false);
    }

    private static NDArray View<T>(
        ReadOnlyMemory<T> values, ReadOnlySpan<long> shape, bool isReadOnly)
        where T : unmanaged
    {
        using DLPackTensor tensor = ManagedTensor.Create(values, isReadOnly);
        using NDArray flat = FromDLPack(tensor);
        return flat.Reshape(shape);
    }
}
