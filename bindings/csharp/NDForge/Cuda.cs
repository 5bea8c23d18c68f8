using System.Collections.Immutable;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// GPUs and their streams. Work is queued on the current stream, which is CUDA's legacy default
/// stream until <see cref="SetStream"/> chooses another.
/// </summary>
/// <remarks>
/// The choice flows as an <see cref="AsyncLocal{T}"/> does: it holds after an
/// <see langword="await"/>, and in the tasks and threads that are started later.
/// </remarks>
public static class Cuda
{
    private static readonly AsyncLocal<ImmutableDictionary<int, nint>?> s_streams = new(Follow);

    /// <summary>
    /// The number of GPUs, or 0 if CUDA is unavailable. To learn why, create an array on one.
    /// </summary>
    public static int DeviceCount
    {
        get
        {
            Native.Check(Native.MXGetGPUCount(out int count));
            return count;
        }
    }

    /// <summary>Returns the current <c>cudaStream_t</c> for a GPU.</summary>
    public static nint GetStream(int deviceId)
    {
        Native.Check(Native.NDFGetStream(deviceId, out nint stream));
        return stream;
    }

    /// <summary>Queues later work for a GPU on another stream.</summary>
    /// <param name="deviceId">The GPU's ordinal.</param>
    /// <param name="stream">A <c>cudaStream_t</c>, or 0 for the legacy default stream.</param>
    public static void SetStream(int deviceId, nint stream)
    {
        Native.Check(Native.NDFSetStream(deviceId, stream));
        s_streams.Value = (s_streams.Value ?? []).SetItem(deviceId, stream);
    }

    /// <summary>
    /// Makes a stream wait for what is now on the current one. The host does not wait.
    /// </summary>
    /// <param name="deviceId">The GPU's ordinal.</param>
    /// <param name="consumer">The <c>cudaStream_t</c> that will use an exported array.</param>
    public static void StreamWait(int deviceId, nint consumer) =>
        Native.Check(Native.NDFStreamWait(deviceId, consumer));

    // The engine's choice is per thread. It has accepted these GPUs before, so it cannot refuse.
    private static void Follow(AsyncLocalValueChangedArgs<ImmutableDictionary<int, nint>?> change)
    {
        foreach ((int deviceId, _) in change.PreviousValue ?? [])
        {
            _ = Native.NDFSetStream(deviceId, 0);
        }

        foreach ((int deviceId, nint stream) in change.CurrentValue ?? [])
        {
            _ = Native.NDFSetStream(deviceId, stream);
        }
    }
}
