using System.Buffers;
using NDForge.Interop;

namespace NDForge;

/// <summary>Binds an op's parameters once. The arrays are given to each run.</summary>
/// <example>
/// <code>
/// using PreparedOp softmax = Prepare.Softmax(axis: 0);
/// softmax.Run([x], [y]);
/// </code>
/// </example>
public static partial class Prepare
{
}

/// <summary>An op whose parameters have been read and checked. Threads may share it.</summary>
public sealed unsafe class PreparedOp : IDisposable
{
    private const int UsualInputs = 3;

    private readonly PreparedOpHandle _handle;

    // A lease costs a tenth of a small run. It is needed only if Dispose frees the handle, and an
    // op that binds no array or generator is small enough to leave to the finalizer.
    private readonly bool _bindsHandles;
    private bool _isDisposed;

    internal PreparedOp(Op op, ReadOnlySpan<OpValue> values)
    {
        Native.Check(Native.NDFOpPrepare(op.Handle, values, values.Length, out nint prepared));
        _handle = new PreparedOpHandle(prepared, this);
        Name = op.Name;
        foreach (OpValue value in values)
        {
            _bindsHandles |= value.MayHoldHandles;
        }
    }

    /// <summary>The name of the engine's op, such as <c>math.add</c>.</summary>
    public string Name { get; }

    /// <summary>Runs the op. Given its outputs, it allocates nothing unless it records.</summary>
    /// <param name="inputs">In the op's order. Optional ones may be null, or left off.</param>
    /// <param name="outputs">
    /// For each result, the array to write. A null is replaced by a new array to dispose.
    /// </param>
    /// <param name="autoGrad">If false, nothing is recorded.</param>
    /// <exception cref="ArgumentException">A count, dtype or shape does not fit.</exception>
    public void Run(ReadOnlySpan<NDArray?> inputs, Span<NDArray?> outputs, bool autoGrad = true)
    {
        ObjectDisposedException.ThrowIf(_isDisposed, this);
        if (inputs.Length <= UsualInputs && outputs.Length == 1)
        {
            NDArray result = RunUsual(inputs, outputs[0], autoGrad);
            outputs[0] ??= result;
            return;
        }

        int count = inputs.Length + outputs.Length;
        Lease[] leases = ArrayPool<Lease>.Shared.Rent(count);
        nint[] pointers = ArrayPool<nint>.Shared.Rent(count);
        RunAny(inputs, outputs, autoGrad, leases.AsSpan(0, count), pointers);
        ArrayPool<Lease>.Shared.Return(leases, clearArray: true);
        ArrayPool<nint>.Shared.Return(pointers);
    }

    /// <summary>Runs an op that has one result.</summary>
    /// <param name="inputs">In the op's order. Optional ones may be null, or left off.</param>
    /// <param name="autoGrad">If false, nothing is recorded.</param>
    /// <returns>A new array to dispose.</returns>
    /// <exception cref="ArgumentException">A count, dtype or shape does not fit.</exception>
    public NDArray Run(ReadOnlySpan<NDArray?> inputs, bool autoGrad = true)
    {
        NDArray? result = null;
        Run(inputs, new Span<NDArray?>(ref result), autoGrad);
        return result!;
    }

    /// <summary>Releases the arrays and generators that it binds, once no run uses them.</summary>
    public void Dispose()
    {
        _isDisposed = true;
        if (_bindsHandles)
        {
            _handle.Dispose();
        }
    }

    /// <summary>Returns <see cref="Name"/>.</summary>
    public override string ToString() => Name;

    // Leases in locals cost much less than a list of them, which matters on small arrays.
    private NDArray RunUsual(ReadOnlySpan<NDArray?> inputs, NDArray? output, bool autoGrad)
    {
        using var self = new Lease(_bindsHandles ? _handle : null);
        using var first = new Lease(inputs.Length > 0 ? inputs[0]?.Handle : null);
        using var second = new Lease(inputs.Length > 1 ? inputs[1]?.Handle : null);
        using var third = new Lease(inputs.Length > 2 ? inputs[2]?.Handle : null);
        using var destination = new Lease(output?.Handle);
        var sources = new UsualPointers(first.Pointer, second.Pointer, third.Pointer);
        nint result = destination.Pointer;
        CheckRun(Native.NDFPreparedOpRun(
            _handle.DangerousGetHandle(), (nint*)&sources, inputs.Length, &result, 1,
            autoGrad ? 1 : 0));
        GC.KeepAlive(this);
        return output ?? new NDArray(result);
    }

    private void RunAny(
        ReadOnlySpan<NDArray?> inputs,
        Span<NDArray?> outputs,
        bool autoGrad,
        Span<Lease> leases,
        Span<nint> pointers)
    {
        using var self = new Lease(_handle);
        int held = 0;
        try
        {
            for (; held < leases.Length; held++)
            {
                NDArray? array =
                    held < inputs.Length ? inputs[held] : outputs[held - inputs.Length];
                leases[held] = new Lease(array?.Handle);
                pointers[held] = leases[held].Pointer;
            }

            fixed (nint* first = pointers)
            {
                nint* results = first + inputs.Length;
                CheckRun(Native.NDFPreparedOpRun(
                    self.Pointer, first, inputs.Length, results, outputs.Length, autoGrad ? 1 : 0));
                for (int i = 0; i < outputs.Length; i++)
                {
                    // The lease tells which are new: another thread may have changed the span.
                    if (leases[inputs.Length + i].Pointer == 0)
                    {
                        outputs[i] = new NDArray(results[i]);
                    }
                }
            }
        }
        finally
        {
            foreach (Lease lease in leases[..held])
            {
                lease.Dispose();
            }
        }
    }

    // The caller knows a prepared op by its Name.
    private void CheckRun(int status)
    {
        if (status != 0)
        {
            Native.Check(status, kept: Name);
        }
    }

    private readonly record struct UsualPointers(nint First, nint Second, nint Third);
}
