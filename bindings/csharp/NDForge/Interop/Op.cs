using System.Runtime.CompilerServices;

namespace NDForge.Interop;

/// <summary>An op of the engine's registry, looked up on first use.</summary>
internal sealed unsafe class Op(string name)
{
    private nint _handle;

    public string Name => name;

    public nint Handle => _handle != 0 ? _handle : LookUp();

    public static string NameOf(nint handle)
    {
        Native.Check(Native.NDFOpGetInfo(handle, out OpInfo* info));
        return Native.ReadString(info->Name);
    }

    public NDArray Invoke(ReadOnlySpan<OpValue> arguments, NDArray? destination = null)
    {
        using var lease = new Lease(destination?.Handle);
        nint result = Run(arguments, lease.Pointer);
        return destination ?? new NDArray(result);
    }

    public NDArray? InvokeOptional(ReadOnlySpan<OpValue> arguments) =>
        Run(arguments, 0) is not 0 and var result ? new NDArray(result) : null;

    public void InvokeInPlace(ReadOnlySpan<OpValue> arguments) => Run(arguments, 0);

    public NDArray[] InvokeList(ReadOnlySpan<OpValue> arguments)
    {
        Native.Check(Native.NDFOpInvokeList(
            Handle, arguments, arguments.Length, out int count, out nint* results));
        var arrays = new NDArray[count];
        for (int i = 0; i < count; i++)
        {
            arrays[i] = new NDArray(results[i]);
        }

        return arrays;
    }

    public (NDArray, NDArray) InvokePair(ReadOnlySpan<OpValue> arguments)
    {
        NDArray[] results = InvokeList(arguments);
        return (results[0], results[1]);
    }

    private nint Run(ReadOnlySpan<OpValue> arguments, nint output)
    {
        fixed (OpValue* first = arguments)
        {
            Native.Check(Native.NDFOpInvoke(Handle, first, arguments.Length, &output));
        }

        return output;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private nint LookUp()
    {
        Native.Check(Native.NDFGetOp(name, out nint handle));
        return _handle = handle;
    }
}
