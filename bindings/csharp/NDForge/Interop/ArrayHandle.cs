using System.Runtime.CompilerServices;
using System.Runtime.InteropServices.Marshalling;

namespace NDForge.Interop;

/// <summary>Owns an array of the engine, and frees it after the last call that uses it.</summary>
/// <remarks>
/// It is no SafeHandle because making and disposing one of those costs as much as a small op.
/// </remarks>
[NativeMarshalling(typeof(Marshaller))]
internal sealed class ArrayHandle
{
    private const int Closed = 1;
    private const int OneUse = 2;

    private readonly MemoryPressure.Buffer _buffer;
    private FinalizerSlot? _slot;
    private int _state;
    private bool _wasAbandoned;

    public ArrayHandle(nint pointer, out ArrayInfo info)
    {
        Native.Check(Native.NDFArrayGetInfo(pointer, out info));
        Pointer = pointer;
        _buffer = new(info.Storage, info.Device.Type == DeviceType.Meta ? 0 : info.StorageBytes);
        _slot = FinalizerSlot.Take(this);
        MemoryPressure.AddUser(_buffer);
    }

    /// <summary>Valid during a use.</summary>
    public nint Pointer { get; }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void BeginUse() =>
        ObjectDisposedException.ThrowIf(!AddIfOpen(OneUse, out _), typeof(NDArray));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void EndUse()
    {
        if (Interlocked.Add(ref _state, -OneUse) == Closed)
        {
            Free();
        }
    }

    /// <summary>Refuses new uses. Doing so again has no effect.</summary>
    public void Close()
    {
        if (AddIfOpen(Closed, out int before) && before == 0)
        {
            Free();
        }
    }

    /// <summary>Closes a handle that nobody disposed.</summary>
    public void CloseAbandoned()
    {
        _wasAbandoned = true;
        Close();
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private bool AddIfOpen(int change, out int before)
    {
        do
        {
            before = Volatile.Read(ref _state);
            if ((before & Closed) != 0)
            {
                return false;
            }
        }
        while (Interlocked.CompareExchange(ref _state, before + change, before) != before);
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private void Free()
    {
        _slot!.Dispose();
        _slot = null;
        MemoryPressure.RemoveUser(_buffer, _wasAbandoned);
        _ = Native.MXNDArrayFree(Pointer);
    }

    [CustomMarshaller(typeof(ArrayHandle), MarshalMode.ManagedToUnmanagedIn, typeof(Marshaller))]
    public struct Marshaller
    {
        private Lease _lease;

        public void FromManaged(ArrayHandle array) => _lease = new Lease(array);

        public readonly nint ToUnmanaged() => _lease.Pointer;

        public readonly void Free() => _lease.Dispose();
    }
}
