using NDForge.Interop;

namespace NDForge;

/// <summary>Whether ops are recorded for <see cref="NDArray.Backward"/>, as at first.</summary>
/// <remarks>
/// The setting flows as an <see cref="AsyncLocal{T}"/> does: tasks, parallel loops and threads keep
/// the one that they were started with, and a continuation has its own wherever it runs.
/// </remarks>
/// <example>
/// <code>
/// using (Autograd.NoGrad())
/// {
///     weight -= step;
/// }
/// </code>
/// </example>
public static class Autograd
{
    // The engine's setting is per thread. The runtime calls this whenever a thread takes up work
    // with another value, so an op need not look it up.
    private static readonly AsyncLocal<bool> s_isPaused =
        new(static change => _ = Native.NDFSetGradEnabled(change.CurrentValue ? 0 : 1, out _));

    // Changing an AsyncLocal allocates a context. These two differ only in the setting, so a loop
    // can go back and forth between them instead.
    [ThreadStatic]
    private static ExecutionContext? t_recording;

    [ThreadStatic]
    private static ExecutionContext? t_paused;

    /// <summary>Whether ops on arrays that require a gradient are recorded here.</summary>
    public static bool IsEnabled
    {
        get
        {
            Native.Check(Native.NDFGetGradEnabled(out int enabled));
            return enabled != 0;
        }
    }

    /// <summary>Stops recording until the scope is disposed.</summary>
    public static GradScope NoGrad() => new(isEnabled: false);

    /// <summary>Records until the scope is disposed.</summary>
    public static GradScope EnableGrad() => new(isEnabled: true);

    /// <summary>Changes the setting, and returns what it was.</summary>
    internal static bool Exchange(bool isEnabled)
    {
        if (s_isPaused.Value != isEnabled)
        {
            return isEnabled;
        }

        ref ExecutionContext? from = ref isEnabled ? ref t_paused : ref t_recording;
        ref ExecutionContext? to = ref isEnabled ? ref t_recording : ref t_paused;
        ExecutionContext? current = ExecutionContext.Capture();
        if (current == from && to is not null)
        {
            ExecutionContext.Restore(to);
        }
        else
        {
            _ = IsEnabled; // Throws if the library is missing, which the handler must never do.
            s_isPaused.Value = !isEnabled;
            (from, to) = (current, ExecutionContext.Capture());
        }

        return !isEnabled;
    }
}

/// <summary>Restores the setting that <see cref="Autograd"/> changed.</summary>
/// <remarks>
/// It is a <see langword="ref"/> struct so that the compiler refuses to carry it across a
/// <see langword="yield"/>, where the caller would go on with the setting changed.
/// </remarks>
public ref struct GradScope : IDisposable
{
    private bool? _previous;

    internal GradScope(bool isEnabled) => _previous = Autograd.Exchange(isEnabled);

    /// <summary>Ends the scope. Doing so again has no effect.</summary>
    public void Dispose()
    {
        if (_previous is { } previous)
        {
            _previous = null;
            Autograd.Exchange(previous);
        }
    }
}
