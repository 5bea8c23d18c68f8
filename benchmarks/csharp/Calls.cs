using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDForge.Benchmarks;

/// <summary>What the calls that benchmarks/csharp.py writes have in common.</summary>
internal static partial class Calls
{
    /// <summary>Makes a call's operands, and gives the loop that repeats it.</summary>
    public static Action<long> SetUp(int call, Dictionary<string, Input> given)
    {
        List<Func<Dictionary<string, Input>, Action<long>>> calls = [];
        List(calls);
        return calls[call](given);
    }

    /// <summary>The least that a call into the engine can cost.</summary>
    [LibraryImport("ndforge", EntryPoint = "NDFGetAbiVersion")]
    public static partial int EmptyCall(out int major, out int minor);

    public static void Drop(IDisposable result) => result.Dispose();

    public static void Drop(IDisposable[] results) => Array.ForEach(results, Drop);

    public static void Drop((IDisposable First, IDisposable Second) results)
    {
        results.First.Dispose();
        results.Second.Dispose();
    }

    // These are not inlined, so that the compiler cannot skip making their arguments.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Drop(object result) => GC.KeepAlive(result);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static double Drop(double result) => result;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool Drop(bool result) => result;

    static partial void List(List<Func<Dictionary<string, Input>, Action<long>>> calls);
}
