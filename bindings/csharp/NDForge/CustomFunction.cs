using NDForge.Interop;

namespace NDForge;

/// <summary>A function that brings its own gradient.</summary>
/// <remarks>
/// Each of its two methods runs in a <see cref="DisposeScope"/>, so arrays get from one to the other
/// through <see cref="FunctionContext.SaveForBackward"/>. One instance can serve many calls.
/// </remarks>
/// <example>
/// <code>
/// sealed class StraightThroughRound : CustomFunction
/// {
///     protected override NDArray[] Forward(FunctionContext context, NDArray[] inputs) =>
///         [inputs[0].Round()];
///
///     protected override NDArray?[] Backward(FunctionContext context, NDArray[] grads) =>
///         [grads[0]];
/// }
/// </code>
/// </example>
public abstract class CustomFunction
{
    /// <summary>Runs the function, and records it if an input requires a gradient.</summary>
    /// <returns>Its outputs, as new arrays to dispose.</returns>
    public NDArray[] Apply(params ReadOnlySpan<NDArray> inputs)
    {
        foreach (NDArray input in inputs)
        {
            ArgumentNullException.ThrowIfNull(input, nameof(inputs));
        }

        nint[] results;
        using (new DisposeScope())
        {
            bool records = Autograd.IsEnabled;
            var context = new FunctionContext(
                [], Array.ConvertAll(inputs.ToArray(), input => records && input.RequiresGrad));
            try
            {
                NDArray[] outputs;
                using (Autograd.NoGrad())
                {
                    outputs = Forward(context, inputs.ToArray()) ?? throw GaveNull(nameof(Forward));
                }

                results = FunctionRelay.Record(this, inputs, outputs, [.. context.Saved]);
            }
            finally
            {
                context.DisposeSaved();
            }
        }

        return Array.ConvertAll(results, static result => new NDArray(result));
    }

    internal NDArray?[] RunBackward(FunctionContext context, NDArray[] grads) =>
        Backward(context, grads) ?? throw GaveNull(nameof(Backward));

    /// <summary>Computes the outputs. Recording is off.</summary>
    protected abstract NDArray[] Forward(FunctionContext context, NDArray[] inputs);

    /// <summary>
    /// From a gradient for each output, gives one for each input, or null for 0. If it computes
    /// with ops, it has derivatives of its own.
    /// </summary>
    protected abstract NDArray?[] Backward(FunctionContext context, NDArray[] grads);

    private InvalidOperationException GaveNull(string method) =>
        new($"{GetType().Name}.{method} must give an array of results, not null.");
}

/// <summary>What one call of a <see cref="CustomFunction"/> keeps for its gradient.</summary>
public sealed class FunctionContext
{
    private readonly List<NDArray> _saved;

    internal FunctionContext(List<NDArray> saved, bool[] needsGrad) =>
        (_saved, NeedsGrad) = (saved, needsGrad);

    /// <summary>The arrays that were saved, in order.</summary>
    public IReadOnlyList<NDArray> Saved => _saved;

    /// <summary>For each input, whether its gradient is wanted.</summary>
    public IReadOnlyList<bool> NeedsGrad { get; }

    /// <summary>
    /// Keeps arrays for the gradient, even if they are disposed. It fails if one is overwritten first.
    /// </summary>
    public void SaveForBackward(params ReadOnlySpan<NDArray> arrays)
    {
        using var unowned = DisposeScope.Suspend();
        foreach (NDArray array in arrays)
        {
            ArgumentNullException.ThrowIfNull(array, nameof(arrays));
            using var lease = new Lease(array.Handle);
            Native.Check(Native.NDFArrayRetain(lease.Pointer));
            _saved.Add(new NDArray(lease.Pointer));
        }
    }

    internal void DisposeSaved() => _saved.ForEach(static array => array.Dispose());
}
