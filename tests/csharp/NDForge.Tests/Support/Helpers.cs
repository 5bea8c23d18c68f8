global using static NDForge.Tests.Helpers;

using System.Numerics;
using System.Reflection;
using System.Runtime.InteropServices;

namespace NDForge.Tests;

internal static class Helpers
{
    /// <summary>A float32 array of 0, 1, 2 and so on.</summary>
    public static NDArray Counting(ReadOnlySpan<long> shape, DeviceType device = DeviceType.Cpu)
    {
        long size = shape.ToArray().Aggregate(1L, (product, length) => product * length);
        float[] values = [.. Enumerable.Range(0, (int)size).Select(i => (float)i)];
        return NDArray.FromSpan<float>(values, shape, Devices.Of(device));
    }

    public static byte[] BytesOf(NDArray array) => array.DType switch
    {
        DType.Bool => BytesOf(array.ToArray<bool>()),
        DType.Int8 => BytesOf(array.ToArray<sbyte>()),
        DType.Int16 => BytesOf(array.ToArray<short>()),
        DType.Int32 => BytesOf(array.ToArray<int>()),
        DType.Int64 => BytesOf(array.ToArray<long>()),
        DType.UInt8 => BytesOf(array.ToArray<byte>()),
        DType.UInt16 => BytesOf(array.ToArray<ushort>()),
        DType.UInt32 => BytesOf(array.ToArray<uint>()),
        DType.UInt64 => BytesOf(array.ToArray<ulong>()),
        DType.Float16 => BytesOf(array.ToArray<Half>()),
        DType.BFloat16 => BytesOf(array.ToArray<BFloat16>()),
        DType.Float32 => BytesOf(array.ToArray<float>()),
        DType.Float64 => BytesOf(array.ToArray<double>()),
        DType.Complex64 => BytesOf(array.ToArray<Complex64>()),
        DType.Complex128 => BytesOf(array.ToArray<Complex>()),
        _ => throw new NotSupportedException($"{array.DType} is not a known dtype."),
    };

    public static byte[] BytesOf<T>(T[] values)
        where T : unmanaged => MemoryMarshal.AsBytes(values.AsSpan()).ToArray();

    public static void CollectGarbage()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    /// <summary>Does the work while another thread forces collections.</summary>
    public static async Task WhileCollecting(Func<Task> work)
    {
        using var stop = new CancellationTokenSource();
        Task collector = Task.Run(() =>
        {
            while (!stop.Token.WaitHandle.WaitOne(1))
            {
                GC.Collect(1);
            }
        });

        try
        {
            await work();
        }
        finally
        {
            await stop.CancelAsync();
            await collector;
        }
    }

    /// <summary>The engine's count of arrays, once the unreachable ones are gone.</summary>
    public static long SettledLiveArrays()
    {
        CollectGarbage();
        return Engine.GetMemoryStats().LiveArrays;
    }

    /// <summary>The only one that the compiler lets a program call.</summary>
    public static ConstructorInfo ConstructorOf(Type type) =>
        type.GetConstructors().Single(c => !c.IsDefined(typeof(ObsoleteAttribute)));

    /// <summary>An AssemblyMetadata item of the tests' project file.</summary>
    public static string BuildSetting(string key) =>
        typeof(Helpers).Assembly.GetCustomAttributes<AssemblyMetadataAttribute>()
            .Single(metadata => metadata.Key == key).Value!;

    public static void AssertFails<TException>(string messagePart, Action call)
        where TException : Exception =>
        Assert.Contains(messagePart, Assert.Throws<TException>(call).Message);
}
