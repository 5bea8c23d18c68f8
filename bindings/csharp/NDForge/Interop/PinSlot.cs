namespace NDForge.Interop;

/// <summary>
/// The state that all copies of one <see cref="Pinned{T}"/> share, so that only the first to be
/// disposed releases the array. Slots are reused, and a ticket tells one use from the next.
/// </summary>
internal sealed class PinSlot
{
    [ThreadStatic]
    private static Stack<PinSlot>? t_free;

    // Bounds the list of a thread that releases the pins which another one takes.
    private const int MostFreeSlots = 64;

    private Lease _lease;
    private long _ticket;

    public long Ticket => Volatile.Read(ref _ticket);

    public static PinSlot Take(ArrayHandle array)
    {
        PinSlot slot = t_free is { Count: > 0 } free ? free.Pop() : new PinSlot();
        var lease = new Lease(array);
        int status = Native.NDFArrayBeginAccess(lease.Pointer);
        if (status != 0)
        {
            using (lease)
            {
                Native.Check(status);
            }
        }

        slot._lease = lease;
        return slot;
    }

    public void Release(long ticket)
    {
        if (Interlocked.CompareExchange(ref _ticket, ticket + 1, ticket) != ticket)
        {
            return;
        }

        Native.Check(Native.NDFArrayEndAccess(_lease.Pointer));
        _lease.Dispose();
        _lease = default;
        if ((t_free ??= new()).Count < MostFreeSlots)
        {
            t_free.Push(this);
        }
    }
}
