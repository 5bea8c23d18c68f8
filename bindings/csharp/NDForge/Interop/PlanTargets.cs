using System.Buffers;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>The arguments of NDFPlanMaterialize, held in place until this is disposed.</summary>
internal sealed unsafe class PlanTargets : IDisposable
{
    private readonly List<Lease> _arrays = [];
    private readonly List<OpValue> _offsets = [];
    private readonly List<MemoryHandle> _pins = [];
    private Action<PlanProgress>? _report;
    private ExceptionDispatchInfo? _thrown;

    public List<string> Names { get; } = [];

    public void Add(string name, NDArray? array, long[]? offset)
    {
        Names.Add(Native.CheckString(name));
        _arrays.Add(new Lease(array?.Handle ?? throw new ArgumentException($"'{name}' is null.")));
        _pins.Add(offset.AsMemory().Pin());
        _offsets.Add(
            offset is null ? default : OpValue.Of((long*)_pins[^1].Pointer, offset.Length));
    }

    /// <summary>An exception from <paramref name="report"/> cancels, and is thrown here.</summary>
    public void Fill(PlanHandle plan, Action<PlanProgress> report)
    {
        _report = report;
        using var self = new GCHandle<PlanTargets>(this);
        int status = Native.NDFPlanMaterialize(
            plan,
            Names.Count,
            [.. Names],
            [.. _arrays.Select(lease => lease.Pointer)],
            CollectionsMarshal.AsSpan(_offsets),
            &Report,
            GCHandle<PlanTargets>.ToIntPtr(self));
        _thrown?.Throw();
        Native.Check(status);
    }

    public void Dispose()
    {
        _arrays.ForEach(lease => lease.Dispose());
        _pins.ForEach(pin => pin.Dispose());
    }

    [UnmanagedCallersOnly]
    private static int Report(nint context, long done, long total)
    {
        PlanTargets self = GCHandle<PlanTargets>.FromIntPtr(context).Target;
        try
        {
            self._report?.Invoke(new(done, total));
            return 0;
        }
        catch (Exception exception)
        {
            self._thrown = ExceptionDispatchInfo.Capture(exception);
            return 1;
        }
    }
}
