using System.Runtime.ConstrainedExecution;

namespace NDForge.Interop;

/// <summary>
/// Closes a handle that nobody disposed. Only that handle refers to it, so they become garbage
/// together. Slots are reused, because an object with a finalizer is slow to allocate.
/// </summary>
internal sealed class FinalizerSlot : CriticalFinalizerObject, IDisposable
{
    // A reused slot may be old, and then only a full collection finalizes its array.
    private const int MostFreeSlots = 64;

    [ThreadStatic]
    private static FinalizerSlot? t_free;

    private ArrayHandle? _handle;
    private int _collectionsWhenTaken;

    // While it is free: the rest of the thread's list, and the length of that.
    private FinalizerSlot? _next;
    private int _following;

    ~FinalizerSlot() => _handle?.CloseAbandoned();

    public static FinalizerSlot Take(ArrayHandle handle)
    {
        FinalizerSlot slot = t_free ?? new FinalizerSlot();
        (t_free, slot._next) = (slot._next, null);
        slot._handle = handle;
        slot._collectionsWhenTaken = GC.CollectionCount(0);
        return slot;
    }

    public void Dispose()
    {
        _handle = null;
        FinalizerSlot? first = t_free;
        _following = first is null ? 0 : first._following + 1;
        // A collection may have queued the finalizer, which would close the next user's handle.
        if (_collectionsWhenTaken == GC.CollectionCount(0) && _following < MostFreeSlots)
        {
            (_next, t_free) = (first, this);
        }
        else
        {
            GC.SuppressFinalize(this);
        }
    }
}
