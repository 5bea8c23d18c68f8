using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>
/// Makes sure that large arrays which nobody disposes are finalized before they pile up. A buffer
/// counts once, however many views share it. The budget is for all that the engine holds, since a
/// small result may keep large buffers alive for its gradient.
/// </summary>
internal static class MemoryPressure
{
    // Reporting small buffers too would make full collections the main cost of a short op.
    private const long LeastReportedBytes = 256 << 10;
    private const long BytesPerBudgetCheck = 4 << 20;
    private const long LeastBudgetBytes = 512 << 20;
    private const int FinalizerTimeoutMilliseconds = 250;

    private static readonly Lock s_lock = new();
    private static readonly Dictionary<Buffer, int> s_users = [];
    private static long s_budgetBytes = LeastBudgetBytes;
    private static long s_reportedBytes;

    // The runtime counts each report toward a full collection, even if it is withdrawn at once. So
    // this much may be taken without a report, and what is disposed is added to it. Only a new peak
    // is reported, and the replacement of what was left to the finalizer.
    private static long s_spareBytes = LeastBudgetBytes;

    [ThreadStatic]
    private static long t_uncheckedBytes;

    public static void AddUser(Buffer buffer)
    {
        if (buffer.Bytes >= LeastReportedBytes)
        {
            AddLargeUser(buffer);
        }

        if ((t_uncheckedBytes += buffer.Bytes) >= BytesPerBudgetCheck)
        {
            t_uncheckedBytes = 0;
            if (Engine.GetMemoryStats().HeldBytes > Volatile.Read(ref s_budgetBytes))
            {
                Collect();
            }
        }
    }

    public static void RemoveUser(Buffer buffer, bool wasAbandoned)
    {
        if (buffer.Bytes >= LeastReportedBytes)
        {
            RemoveLargeUser(buffer, wasAbandoned);
        }
    }

    // The runtime rations the collections that pressure causes, and a fast loop outruns them. The
    // budget is twice what survives, so a program that disposes its arrays soon stops coming here.
    private static void Collect()
    {
        GC.Collect();
        // The wait is bounded because a finalizer may need a lock that our caller holds.
        var waiter = new Thread(GC.WaitForPendingFinalizers) { IsBackground = true };
        waiter.Start();
        waiter.Join(FinalizerTimeoutMilliseconds);
        long survivors = Engine.GetMemoryStats().HeldBytes;
        Volatile.Write(ref s_budgetBytes, Math.Max(LeastBudgetBytes, 2 * survivors));
    }

    private static void AddLargeUser(Buffer buffer)
    {
        long unreported = 0;
        lock (s_lock)
        {
            if (++CollectionsMarshal.GetValueRefOrAddDefault(s_users, buffer, out _) == 1)
            {
                unreported = Math.Max(0, buffer.Bytes - s_spareBytes);
                s_spareBytes -= buffer.Bytes - unreported;
                s_reportedBytes += unreported;
            }
        }

        if (unreported > 0)
        {
            GC.AddMemoryPressure(unreported);
        }
    }

    private static void RemoveLargeUser(Buffer buffer, bool wasAbandoned)
    {
        lock (s_lock)
        {
            if (--s_users[buffer] > 0)
            {
                return;
            }

            s_users.Remove(buffer);
            if (!wasAbandoned)
            {
                s_spareBytes += buffer.Bytes;
            }
            else if (Math.Min(buffer.Bytes, s_reportedBytes) is > 0 and var withdrawn)
            {
                s_reportedBytes -= withdrawn;
                GC.RemoveMemoryPressure(withdrawn);
            }
        }
    }

    public readonly record struct Buffer(nint Start, long Bytes);
}
