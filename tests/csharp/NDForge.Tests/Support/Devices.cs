using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

// The tests share the engine's settings, default generator and count of live arrays, so they run
// in turn unless they name another collection.
[assembly: CollectionBehavior(CollectionBehavior.CollectionPerAssembly)]

namespace NDForge.Tests;

/// <summary>Makes "cuda:0" a real GPU if there is one, and otherwise the stand-in.</summary>
internal static partial class Devices
{
    public const string LibraryVariable = "NDFORGE_CUDA_LIBRARY";

    /// <summary>What a child process needs in its environment to see the same GPU.</summary>
    public static (string, string)[] WithGpu { get; private set; } = [];

    public static (string, string) WithoutGpu => (LibraryVariable, Child.PathOf("absent.so"));

    public static DeviceType[] Real => [DeviceType.Cpu, DeviceType.Cuda];

    public static Device Of(DeviceType type) => new(type, 0);

    [ModuleInitializer]
    internal static void ChooseGpu()
    {
        // The engine loads one backend for good, so another process has to look for a real GPU.
        if (File.Exists(Child.PathOf("libndforge_cuda.so")) && Child.Probe("gpu-count") != "0")
        {
            return;
        }

        string standIn = BuildSetting("CudaStandIn");
        WithGpu = [(LibraryVariable, standIn)];
        Assert.Equal(0, SetNativeVariable(LibraryVariable, standIn, overwrite: 1));
    }

    // Environment.SetEnvironmentVariable changes only .NET's own copy of the environment.
    [LibraryImport("libc", EntryPoint = "setenv", StringMarshalling = StringMarshalling.Utf8)]
    private static partial int SetNativeVariable(string name, string value, int overwrite);
}

/// <summary>The rows of a theory that runs on the CPU and on CUDA.</summary>
public sealed class EachDevice() : TheoryData<DeviceType>(Devices.Real);
