using System.Runtime.InteropServices;
using NDForge.Interop;

namespace NDForge.Tests;

public class EngineTests
{
    private const string FiveFloats = "^[0-9A-F]{40}$";

    [Fact]
    public void TheBindingAndTheEngineAreOneRelease() =>
        Assert.StartsWith(typeof(Engine).Assembly.GetName().Version!.ToString(3), Engine.Version);

    [Fact]
    public void ThreadCountAndSimdLevelCanBeSet()
    {
        (int threads, SimdLevel level) = (Engine.ThreadCount, Engine.SimdLevel);
        try
        {
            Engine.ThreadCount = 7;
            Engine.CapSimdLevel(SimdLevel.Baseline);
            Assert.Throws<ArgumentException>(() => Engine.ThreadCount = 0);

            Assert.Equal((7, SimdLevel.Baseline), (Engine.ThreadCount, Engine.SimdLevel));
        }
        finally
        {
            Engine.ThreadCount = threads;
            Engine.CapSimdLevel(level);
        }
    }

    [Fact]
    public void TheCacheCanBeEmptied()
    {
        CollectGarbage();
        NDArray.Empty([1 << 20]).Dispose();
        Assert.InRange(Engine.GetMemoryStats().CachedBytes, 4 << 20, long.MaxValue);

        Engine.EmptyCache();

        Assert.Equal(0, Engine.GetMemoryStats().CachedBytes);
    }

    [Fact]
    public void WorkFollowsTheThreadsStream()
    {
        const nint PerThreadStream = 2; // cudaStreamPerThread
        Cuda.SetStream(0, PerThreadStream);
        try
        {
            using NDArray x = NDArray.Ones([2], device: Device.Cuda());
            Cuda.StreamWait(0, consumer: 0);

            Assert.Equal(PerThreadStream, Cuda.GetStream(0));
            Assert.Equal([1, 1], x.ToArray<float>());
        }
        finally
        {
            Cuda.SetStream(0, 0);
        }
    }

    [Fact]
    public void WithoutCudaTheCpuWorksAndTheGpuSaysWhyNot()
    {
        Assert.Equal("0", Child.Probe("gpu-count", Devices.WithoutGpu));
        Assert.Matches(FiveFloats, Child.Probe("draw", Devices.WithoutGpu));
        Assert.Matches(
            "^DeviceException: .*absent.so", Child.Probe("draw-on-gpu", Devices.WithoutGpu));
    }

    [Fact]
    public void TheCudaAddOnIsFoundInItsOwnPackageFolder()
    {
        DirectoryInfo packages = Directory.CreateTempSubdirectory();
        try
        {
            string library = Unpack("ndforge", Child.PathOf("libndforge.so"));
            Unpack("ndforge.cuda", BuildSetting("CudaStandIn"));

            Assert.Matches(FiveFloats, Child.Probe(
                "draw-on-gpu", ("NDFORGE_LIBRARY", library), (Devices.LibraryVariable, "")));
        }
        finally
        {
            packages.Delete(recursive: true);
        }

        string Unpack(string package, string file)
        {
            string folder = packages.CreateSubdirectory(
                $"{package}/{Engine.Version}/runtimes/linux-x64/native").FullName;
            return File.CreateSymbolicLink($"{folder}/{Path.GetFileName(file)}", file).FullName;
        }
    }

    [Fact]
    public void AMissingLibraryIsReportedWithThePlacesTriedAndCanBeNamed()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        try
        {
            string[] files =
                ["NDForge.dll", "NDForge.Probe.dll", "NDForge.Probe.runtimeconfig.json"];
            foreach (string file in files)
            {
                File.Copy(Child.PathOf(file), Path.Combine(folder.FullName, file));
            }

            string expected = Path.Combine(folder.FullName, "libndforge.so");
            Assert.Matches(
                "^DllNotFoundException: .*ABI 1.*NDFORGE_LIBRARY is not set", DrawWith(""));
            Assert.Contains(expected, DrawWith(""));
            Assert.Contains($"{expected} (from NDFORGE_LIBRARY)", DrawWith(expected));
            Assert.Matches(FiveFloats, DrawWith(Child.PathOf("libndforge.so")));
        }
        finally
        {
            folder.Delete(recursive: true);
        }

        string DrawWith(string library) => Child.Run(
            Path.Combine(folder.FullName, "NDForge.Probe.dll"),
            "draw",
            ("NDFORGE_LIBRARY", library),
            ("LD_LIBRARY_PATH", ""));
    }

    [Theory]
    [InlineData(0, 0)]
    [InlineData(1, 999)]
    [InlineData(2, 0)]
    public void AMismatchedLibraryIsReportedWithBothVersions(int major, int minor)
    {
        string path = Child.PathOf("libndforge.so");

        AssertFails<DllNotFoundException>(
            $"ABI {major}.{minor}, or a later {major}.x. It tried {path} (from NDFORGE_LIBRARY), "
                + $"and found ABI {Ops.AbiVersion}.",
            () => LibraryLoader.Load(path, new Version(major, minor)));
    }

    [Fact]
    public void AnUnrelatedLibraryIsRefused()
    {
        string path = Path.Combine(RuntimeEnvironment.GetRuntimeDirectory(), "libSystem.Native.so");

        AssertFails<DllNotFoundException>(
            "does not export NDFGetAbiVersion", () => LibraryLoader.Load(path, Ops.AbiVersion));
    }
}
