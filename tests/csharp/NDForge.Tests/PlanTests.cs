using System.Reflection;
using System.Security.Cryptography;

namespace NDForge.Tests;

public sealed class PlanTests : IDisposable
{
    private readonly string _path = Path.Combine(Path.GetTempPath(), $"模型-{Guid.NewGuid()}.json");
    private readonly Plan _plan = new(ulong.MaxValue);

    public PlanTests()
    {
        _plan.Rule("*.bias").Uniform(-1, 0.1 + 0.2).Rule("*").Normal(scale: 0.02);
        _plan.Variable("fc1.weight", [128, 784]).Xavier();
        _plan.Variable("fc1.bias", [128], DType.Float64);
        long[] channelsLast = [3];
        _plan.Variable("conv.weight", [8, 3, 3, 5], DType.Float16)
            .Fill("MSRA", ("in_axes", channelsLast), ("factor_type", "in"), ("scale", 2));
        _plan.Variable("权重 \"a\"\\", [37, 53], DType.BFloat16);
        _plan.Variable("mask", []).Constant(double.NegativeInfinity);
    }

    private static CancellationToken Token => TestContext.Current.CancellationToken;

    public void Dispose()
    {
        _plan.Dispose();
        File.Delete(_path);
    }

    [Fact]
    public void SavesTheStoredPlanAndLoadsItBack()
    {
        string stored = File.ReadAllText(Child.PathOf("plan_v1.json"));

        _plan.Save(_path);

        using Plan loaded = Plan.Load(_path);
        Assert.Equal(stored, File.ReadAllText(_path));
        Assert.Equal((stored, ulong.MaxValue), (loaded.ToJson(), loaded.Seed));
        Assert.Equal([8, 3, 3, 5], loaded.GetParameters()[2].Shape);
    }

    [Theory]
    [ClassData(typeof(EachDevice))]
    public void APlanWrittenHereGivesTheSameBytesInPython(DeviceType device)
    {
        const string Script = """
            import hashlib, sys, ndforge
            for array in ndforge.Plan.load(sys.argv[1]).materialize_all().values():
                print(hashlib.sha256(array.tobytes()).hexdigest())
            """;
        _plan.Variable("head", [10, 128]).Fill("TruncatedNormal", ("std", 0.5f));
        _plan.Save(_path);

        Dictionary<string, NDArray> arrays = _plan.MaterializeAll(Devices.Of(device), null, Token);
        Assert.Equal(
            arrays.Values.Select(x => Convert.ToHexStringLower(SHA256.HashData(BytesOf(x)))),
            Child.Python(Script, _path).TrimEnd().Split('\n'));
    }

    [Fact]
    public void AnInitializerIsAFillerThatDrawsFromTheNamesGenerator()
    {
        var initializer = new Xavier(XavierRndType.Gaussian, XavierFactorType.Out, 5);
        using var root = new Generator(_plan.Seed);
        using NDArray expected = NDArray.Empty([4, 6]);
        initializer.Initialize(expected, root.Named("w"));

        using NDArray weight = _plan.Variable("w", [4, 6]).Fill(initializer).Materialize("w");

        Assert.Equal(BytesOf(expected), BytesOf(weight));
    }

    [Theory]
    [ClassData(typeof(EachDevice))]
    public void AShardIsThatPartOfTheWhole(DeviceType device)
    {
        using NDArray whole = _plan.Materialize("fc1.weight");

        using NDArray shard =
            _plan.Materialize("fc1.weight", [5, 101], [20, 7], Devices.Of(device));

        Assert.Equal(BytesOf(whole[5..25, 101..108]), BytesOf(shard));
    }

    [Fact]
    public void AShardOutsideItsParameterIsNamedBeforeAnythingIsWritten()
    {
        Dictionary<string, NDArray> arrays = new()
        {
            ["mask"] = Counting([]),
            ["fc1.weight"] = Counting([2, 784]),
        };
        Dictionary<string, long[]> offsets = new() { ["fc1.weight"] = [127, 0] };

        AssertFails<ArgumentException>(
            "\"fc1.weight\": a shard of shape (2, 784) at offset (127, 0) lies outside",
            () => _plan.MaterializeInto(arrays, offsets, null, Token));

        Assert.Equal([0f], arrays["mask"].ToArray<float>());
    }

    [Fact]
    public void ErrorsNameTheirCause()
    {
        using var bare = new Plan(0);
        PlanDeclaration gain = bare.Variable("gain", [3]);

        AssertFails<ArgumentException>(
            "covers the parameter \"gain\"", () => bare.Materialize("gain"));
        AssertFails<ArgumentException>("msra, normal", () => gain.Fill("glorot"));
        AssertFails<ArgumentTypeException>("std must be", () => gain.Fill("normal", ("std", 'x')));
        AssertFails<KeyNotFoundException>("\"bias\"", () => bare.Materialize("bias"));
        AssertFails<ArgumentException>("line 2, column 1", () => Plan.FromJson("{\n]"));
        AssertFails<FileNotFoundException>(Path.GetFileName(_path), () => Plan.Load(_path));
    }

    [Fact]
    public void ARuleWithNoFillerIsNotSilentlyDropped()
    {
        PlanDeclaration unfinished = _plan.Rule("*.weight");
        Action[] uses =
        [
            () => _plan.Materialize("mask").Dispose(),
            () => _plan.MaterializeToFile(_path, cancellationToken: Token),
            () => _plan.ToJson(),
            () => _plan.Save(_path),
        ];

        Assert.All(
            uses, use => AssertFails<InvalidOperationException>("'*.weight' has no filler", use));
        Assert.False(File.Exists(_path));
        Assert.Contains("*.weight", unfinished.Constant(1).ToJson());
    }

    [Fact]
    public void ARuleMustMatchUnlessThePlanIsPartialOrLoaded()
    {
        using var part = new Plan(0, partial: true);
        part.Rule("*.bais").Constant(1).Variable("fc.bias", [1]).Constant(2);
        using Plan loaded = Plan.FromJson(part.ToJson());
        using NDArray bias = loaded.Materialize("fc.bias");
        Assert.Equal([2f], bias.ToArray<float>());

        _plan.Rule("*.bais").Constant(1);

        AssertFails<ArgumentException>("\"*.bais\" matches no", () => _plan.Materialize("mask"));
        AssertFails<ArgumentException>("\"*.bais\" matches no", () => _plan.Save(_path));
    }

    [Theory]
    [InlineData("Normal")]
    [InlineData("Uniform")]
    [InlineData("Xavier")]
    [InlineData("Msra")]
    public void ALoneSettingThatOthersReadDifferentlyDoesNotCompile(string filler)
    {
        MethodInfo lone = typeof(PlanDeclaration).GetMethods()
            .Single(method => method.Name == filler && !method.GetParameters()[0].IsOptional);

        Assert.True(lone.GetCustomAttribute<ObsoleteAttribute>()?.IsError);
        Assert.Contains("3.0", _plan.Variable("a", [1]).Normal(loc: 3).ToJson());
        Assert.Contains("7.0", _plan.Variable("b", [1, 1]).Xavier(scale: 7).ToJson());
    }

    [Fact]
    public void CancellingStopsAfterTheCurrentParameterAndFreesTheArrays()
    {
        using var source = new CancellationTokenSource();
        var progress = new CancelAfterOne(source);
        long live = SettledLiveArrays();

        Assert.Throws<OperationCanceledException>(
            () => _plan.MaterializeAll(null, progress, source.Token));

        const long First = 128 * 784 * 4;
        const long Total = First + (128 * 8) + (360 * 2) + (37 * 53 * 2) + 4;
        Assert.Equal([new(0, Total), new(First, Total)], progress.Reports);
        Assert.Equal(live, Engine.GetMemoryStats().LiveArrays);
    }

    private sealed class CancelAfterOne(CancellationTokenSource source) : IProgress<PlanProgress>
    {
        public List<PlanProgress> Reports { get; } = [];

        public void Report(PlanProgress value)
        {
            Reports.Add(value);
            if (value.BytesDone > 0)
            {
                source.Cancel();
            }
        }
    }
}
