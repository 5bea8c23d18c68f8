using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>Lets a backward pass call a custom function. Its exception is thrown afterwards.</summary>
internal static unsafe class FunctionRelay
{
    [ThreadStatic]
    private static ExceptionDispatchInfo? t_thrown;

    /// <summary>Gives a new handle for each output.</summary>
    public static nint[] Record(
        CustomFunction function, ReadOnlySpan<NDArray> inputs, NDArray[] outputs, NDArray[] saved)
    {
        using var inputList = new HandleList(inputs);
        using var outputList = new HandleList(outputs);
        using var savedList = new HandleList(saved);
        var results = new nint[outputs.Length];
        fixed (byte* name = System.Text.Encoding.UTF8.GetBytes(function.GetType().Name + '\0'))
        {
            var call = new FunctionCall
            {
                Name = name,
                InputCount = inputs.Length,
                OutputCount = outputs.Length,
                SavedCount = saved.Length,
                Inputs = inputList.Items,
                Outputs = outputList.Items,
                Saved = savedList.Items,
                Backward = &Backward,
                Release = &Release,
                Context = GCHandle<CustomFunction>.ToIntPtr(new(function)),
            };
            Native.Check(Native.NDFRecordFunction(&call, results));
        }

        return results;
    }

    /// <summary>Checks the status of a backward pass.</summary>
    public static void Check(int status)
    {
        if (status != 0)
        {
            Interlocked.Exchange(ref t_thrown, null)?.Throw();
            Native.Check(status);
        }
    }

    [UnmanagedCallersOnly]
    private static void Release(nint context) =>
        GCHandle<CustomFunction>.FromIntPtr(context).Dispose();

    [UnmanagedCallersOnly]
    private static int Backward(nint context, BackwardCall* call)
    {
        try
        {
            Run(GCHandle<CustomFunction>.FromIntPtr(context).Target, *call);
            return 0;
        }
        catch (Exception exception)
        {
            t_thrown = ExceptionDispatchInfo.Capture(exception);
            return 1;
        }
    }

    private static void Run(CustomFunction function, BackwardCall call)
    {
        using var arrays = new DisposeScope();
        using var recording = new GradScope(Autograd.IsEnabled); // As the engine has set it.
        NDArray[] grads = Adopt(call.GradOutputs, call.OutputCount);
        int[] needsGrad = new ReadOnlySpan<int>(call.NeedsGrad, call.InputCount).ToArray();
        var context = new FunctionContext(
            [.. Adopt(call.Saved, call.SavedCount)],
            Array.ConvertAll(needsGrad, static flag => flag != 0));

        NDArray?[] results = function.RunBackward(context, grads);
        if (results.Length != call.InputCount)
        {
            throw new InvalidOperationException(
                $"{function.GetType().Name}.Backward gave {results.Length} gradients for "
                + $"{call.InputCount} inputs.");
        }

        using var handles = new HandleList(results);
        for (int i = 0; i < results.Length; i++)
        {
            if (handles.Items[i] != 0)
            {
                Native.Check(Native.NDFArrayRetain(handles.Items[i]));
                call.GradInputs[i] = handles.Items[i];
            }
        }
    }

    private static NDArray[] Adopt(nint* handles, int count) => Array.ConvertAll(
        new ReadOnlySpan<nint>(handles, count).ToArray(), static handle => new NDArray(handle));
}
