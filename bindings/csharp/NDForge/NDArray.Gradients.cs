using NDForge.Interop;

namespace NDForge;

// The engine keeps what a gradient needs, so any array may be disposed before Backward.
public sealed partial class NDArray
{
    /// <summary>Whether ops on it are recorded. Setting it makes a leaf, or ends that.</summary>
    /// <exception cref="ArgumentException">
    /// It is set on an array that does not hold real floats, or cleared on a recorded result.
    /// </exception>
    public bool RequiresGrad
    {
        get
        {
            Native.Check(Native.NDFArrayGetRequiresGrad(Handle, out int requiresGrad, out _));
            return requiresGrad != 0;
        }

        set => Native.Check(Native.NDFArraySetRequiresGrad(Handle, value ? 1 : 0));
    }

    /// <summary>Whether it was asked to require a gradient, and so collects one.</summary>
    public bool IsLeaf
    {
        get
        {
            Native.Check(Native.NDFArrayGetRequiresGrad(Handle, out _, out int isLeaf));
            return isLeaf != 0;
        }
    }

    /// <summary>What <see cref="Backward(NDArray?, bool)"/> has added up for a leaf, or null.</summary>
    /// <value>
    /// A new view to dispose; the leaf keeps its gradient even so. Setting null starts afresh.
    /// </value>
    public NDArray? Grad
    {
        get
        {
            Native.Check(Native.MXNDArrayGetGrad(Handle, out nint grad));
            return grad == 0 ? null : new NDArray(grad);
        }

        set
        {
            using var lease = new Lease(value?.Handle);
            Native.Check(Native.NDFArraySetGrad(Handle, lease.Pointer));
        }
    }

    /// <summary>
    /// Adds this array's gradient to the <see cref="Grad"/> of each leaf that it was computed from.
    /// If it fails, it changes none of them.
    /// </summary>
    /// <param name="grad">Weights for the elements. It may be null if there is only one.</param>
    /// <param name="retainGraph">Whether to keep the saved values for another call.</param>
    public void Backward(NDArray? grad = null, bool retainGraph = false) =>
        Backward(createGraph: false, grad, retainGraph);

    /// <summary>The same, and may record the gradients, to differentiate them in turn.</summary>
    /// <param name="createGraph">Whether to record them. Each then keeps the graph alive.</param>
    /// <param name="grad">Weights for the elements. It may be null if there is only one.</param>
    /// <param name="retainGraph">Whether to keep the saved values. By default, if recording.</param>
    public void Backward(bool createGraph, NDArray? grad = null, bool? retainGraph = null)
    {
        using var lease = new Lease(grad?.Handle);
        int retains = (retainGraph ?? createGraph) ? 1 : 0;
        FunctionRelay.Check(createGraph
            ? Native.NDFRecordBackward(Handle, lease.Pointer, retains)
            : Native.NDFBackward(Handle, lease.Pointer, retains));
    }

    /// <summary>Views the same memory as an array that requires no gradient.</summary>
    /// <returns>A new array to dispose.</returns>
    public NDArray Detach()
    {
        Native.Check(Native.MXNDArrayDetach(Handle, out nint view));
        return new NDArray(view);
    }

    // For an array that the caller has not seen yet, and so could not dispose.
    private NDArray AsLeafIf(bool requiresGrad)
    {
        try
        {
            if (requiresGrad)
            {
                RequiresGrad = true;
            }

            return this;
        }
        catch
        {
            Dispose();
            throw;
        }
    }
}
