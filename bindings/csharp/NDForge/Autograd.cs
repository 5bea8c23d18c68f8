using NDForge.Interop;

namespace NDForge;

/// <summary>Gradients as values, and whether ops are recorded for them, as at first.</summary>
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

    /// <summary>The gradient of one output for one input.</summary>
    /// <param name="output">The array to differentiate.</param>
    /// <param name="input">An array that requires a gradient, and on which the output depends.</param>
    /// <param name="gradOutput">Weights for the output's elements, unless it has only one.</param>
    /// <param name="createGraph">Whether to record the gradient, to differentiate it in turn.</param>
    /// <param name="retainGraph">Whether to keep the saved values. By default, if recording it.</param>
    /// <returns>A new array to dispose.</returns>
    public static NDArray Grad(
        NDArray output,
        NDArray input,
        NDArray? gradOutput = null,
        bool createGraph = false,
        bool? retainGraph = null) =>
        Grad([output], [input], [gradOutput], createGraph, retainGraph)[0];

    /// <summary>
    /// The gradient of the outputs' weighted sum for each input. No leaf's <see cref="NDArray.Grad"/>
    /// changes.
    /// </summary>
    /// <param name="outputs">The arrays to differentiate.</param>
    /// <param name="inputs">Arrays that require a gradient, and on which the outputs depend.</param>
    /// <param name="gradOutputs">Weights for each output. One of a single element needs none.</param>
    /// <param name="createGraph">Whether to record the gradients, to differentiate them in turn.</param>
    /// <param name="retainGraph">Whether to keep the saved values. By default, if recording them.</param>
    /// <returns>New arrays to dispose.</returns>
    public static unsafe NDArray[] Grad(
        ReadOnlySpan<NDArray> outputs,
        ReadOnlySpan<NDArray> inputs,
        ReadOnlySpan<NDArray?> gradOutputs = default,
        bool createGraph = false,
        bool? retainGraph = null)
    {
        if (!gradOutputs.IsEmpty && gradOutputs.Length != outputs.Length)
        {
            throw new ArgumentException(
                $"There are {outputs.Length} outputs, but {gradOutputs.Length} weights.",
                nameof(gradOutputs));
        }

        using var heads = new HandleList(outputs);
        using var weights = new HandleList(gradOutputs);
        using var variables = new HandleList(inputs);
        var grads = new nint[inputs.Length];
        FunctionRelay.Check(Native.NDFGrad(
            outputs.Length,
            heads.Items,
            gradOutputs.IsEmpty ? null : weights.Items,
            inputs.Length,
            variables.Items,
            createGraph ? 1 : 0,
            (retainGraph ?? createGraph) ? 1 : 0,
            grads));
        return Array.ConvertAll(grads, static grad => new NDArray(grad));
    }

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
