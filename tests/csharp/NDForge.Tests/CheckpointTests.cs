namespace NDForge.Tests;

public sealed class CheckpointTests : IDisposable
{
    private static readonly float[] Transposed = [0, 3, 1, 4, 2, 5];

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory();

    public void Dispose() => _folder.Delete(recursive: true);

    [Theory]
    [InlineData("safetensors", "权重", DeviceType.Cpu)]
    [InlineData("safetensors", "权重", DeviceType.Cuda)]
    [InlineData("params", "权重", DeviceType.Cpu)]
    [InlineData("npy", "arr_0", DeviceType.Cuda)]
    public void AViewRoundTrips(string extension, string loadedName, DeviceType device)
    {
        using var scope = new DisposeScope();
        string path = PathOf(extension);
        Checkpoint.Save(path, Named(("权重", Counting([2, 3], device).Transpose())));

        (string name, NDArray array) = Assert.Single(Checkpoint.Load(path, Devices.Of(device)));

        Assert.Equal((loadedName, Devices.Of(device)), (name, array.Device));
        Assert.Equal([3, 2], array.Shape.ToArray());
        Assert.Equal(Transposed, array.ToArray<float>());
    }

    [Fact]
    public void ListsAFileAndReadsChosenArrays()
    {
        using var scope = new DisposeScope();
        string path = PathOf("safetensors");
        Checkpoint.Save(
            path,
            Named(("w", Counting([2, 3])), ("step", NDArray.Zeros([], DType.Int64))),
            new Dictionary<string, string> { ["époque"] = "3" });

        using Checkpoint checkpoint = Checkpoint.Open(path);

        Assert.Equal(["w", "step"], checkpoint.Entries.Select(entry => entry.Name));
        Assert.Equal([2, 3], checkpoint.Entries[0].Shape);
        Assert.Equal(DType.Int64, checkpoint.Entries[1].DType);
        Assert.Equal("3", checkpoint.Metadata["époque"]);
        Assert.Equal([0], checkpoint.Read("step").ToArray<long>());
        AssertFails<KeyNotFoundException>("\"b\"", () => checkpoint.Read(["w", "b"]));
        checkpoint.Dispose();
        Assert.Throws<ObjectDisposedException>(() => checkpoint.ReadAll());
    }

    [Fact]
    public void LoadsIntoExistingArraysOnceAllFit()
    {
        using var scope = new DisposeScope();
        string path = PathOf("params");
        Checkpoint.Save(path, Named(("w", Counting([2, 3])), ("b", Counting([2]))));
        NDArray target = NDArray.Zeros([3, 2]);

        AssertFails<ArgumentException>(
            "stored with shape (2,)",
            () => Checkpoint.LoadInto(
                path, Named(("w", target.Transpose()), ("b", Counting([3])))));
        Assert.Equal(new float[6], target.ToArray<float>());

        Checkpoint.LoadInto(path, Named(("w", target.Transpose())));
        Assert.Equal(Transposed, target.ToArray<float>());
    }

    [Theory]
    [InlineData("01000000 02000000")]
    [InlineData("c8fa93f9 01000000 0200000000000000")]
    [InlineData("c9fa93f9 00000000 01000000 0200000000000000")]
    [InlineData("cafa93f9 00000000 01000000 0200000000000000")]
    public void EveryParamsVersionLoadsWithItsNames(string recordHead)
    {
        using var scope = new DisposeScope();
        string hex = $"1201000000000000 0000000000000000 0100000000000000 {recordHead} "
            + "01000000 00000000 03000000 0709 0100000000000000 0600000000000000";
        File.WriteAllBytes(
            PathOf("params"), [.. Convert.FromHexString(hex.Replace(" ", "")), .. "权重"u8]);

        Assert.Equal([7, 9], Checkpoint.Load(PathOf("params"))["权重"].ToArray<byte>());
    }

    [Fact]
    public void ADTypeThatWeLackIsListed()
    {
        using var scope = new DisposeScope();
        var header = """{"q":{"dtype":"F8_E5M2","shape":[1],"data_offsets":[0,1]}}"""u8;
        File.WriteAllBytes(
            PathOf("bin"), [.. BitConverter.GetBytes((long)header.Length), .. header, 0]);

        using Checkpoint checkpoint = Checkpoint.Open(PathOf("bin"));

        Assert.Null(checkpoint.Entries[0].DType);
        Assert.Equal("F8_E5M2", checkpoint.Entries[0].TypeName);
        AssertFails<NotSupportedException>("F8_E5M2", () => checkpoint.ReadAll());
    }

    [Fact]
    public void FileErrorsHaveTheTypesOfSystemIO()
    {
        string path = PathOf("npy");
        Assert.Equal(
            path, Assert.Throws<FileNotFoundException>(() => Checkpoint.Open(path)).FileName);
        File.WriteAllText(path, "");
        Assert.Throws<DirectoryNotFoundException>(() => Checkpoint.Open(path + "/inside"));
        Assert.Throws<PathTooLongException>(() => Checkpoint.Open(path + new string('n', 300)));
        if (OperatingSystem.IsLinux() && !Environment.IsPrivilegedProcess)
        {
            File.SetUnixFileMode(path, UnixFileMode.None);
            Assert.Throws<UnauthorizedAccessException>(() => Checkpoint.Open(path));
        }
    }

    [Fact]
    public void FailuresNameTheirCauseAndLeaveTheOldFile()
    {
        using var scope = new DisposeScope();
        string path = PathOf("safetensors");
        AssertFails<FileNotFoundException>(path, () => Checkpoint.Load(path));
        Checkpoint.Save(path, Named(("w", Counting([6]))));
        byte[] old = File.ReadAllBytes(path);

        AssertFails<ArgumentException>(
            "twice",
            () => Checkpoint.Save(path, Named(("w", Counting([1])), ("w", Counting([1])))));
        AssertFails<ArgumentException>(
            "'w' is null", () => Checkpoint.Save(path, Named(("w", null!))));
        Assert.Equal(old, File.ReadAllBytes(path));

        File.WriteAllBytes(path, old[..^1]);
        AssertFails<ArgumentException>($"{path}\": \"w\": truncated", () => Checkpoint.Load(path));
    }

    [Fact]
    public void APlanStreamsIntoAFileUnlessCancelled()
    {
        using var scope = new DisposeScope();
        string path = PathOf("safetensors");
        using var plan = new Plan(7);
        plan.Variable("half", [5, 3], DType.Float16).Normal().Variable("w", [4, 4]).Xavier();

        Assert.Throws<OperationCanceledException>(
            () => plan.MaterializeToFile(path, cancellationToken: new(canceled: true)));
        Assert.Empty(_folder.GetFiles());

        plan.MaterializeToFile(path, cancellationToken: TestContext.Current.CancellationToken);
        Dictionary<string, NDArray> loaded = Checkpoint.Load(path);
        Assert.Equal(["half", "w"], loaded.Keys);
        Assert.All(
            loaded, pair => Assert.Equal(BytesOf(plan.Materialize(pair.Key)), BytesOf(pair.Value)));
    }

    private static IEnumerable<KeyValuePair<string, NDArray>> Named(
        params (string, NDArray)[] pairs) =>
        pairs.Select(pair => KeyValuePair.Create(pair.Item1, pair.Item2));

    private string PathOf(string extension) =>
        Path.Combine(_folder.FullName, $"données_模型.{extension}");
}
