using NDForge.Interop;

namespace NDForge;

/// <summary>
/// GPUs and their streams. Work is queued on the calling thread's stream, which is CUDA's legacy
/// default stream until <see cref="SetStream"/> chooses another.
/// </summary>
public static class Cuda
{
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

    /// <summary>Returns this thread's <c>cudaStream_t</c> for a GPU.</summary>
    public static nint GetStream(int deviceId)
    {
        Native.Check(Native.NDFGetStream(deviceId, out nint stream));
        return stream;
    }

    /// <summary>Queues this thread's later work for a GPU on another stream.</summary>
    /// <param name="deviceId">The GPU's ordinal.</param>
    /// <param name="stream">A <c>cudaStream_t</c>, or 0 for the legacy default stream.</param>
    public static void SetStream(int deviceId, nint stream) =>
        Native.Check(Native.NDFSetStream(deviceId, stream));

    /// <summary>
    /// Makes a stream wait for what is now on this thread's. The host does not wait.
    /// </summary>
    /// <param name="deviceId">The GPU's ordinal.</param>
    /// <param name="consumer">The <c>cudaStream_t</c> that will use an exported array.</param>
    public static void StreamWait(int deviceId, nint consumer) =>
        Native.Check(Native.NDFStreamWait(deviceId, consumer));
}
