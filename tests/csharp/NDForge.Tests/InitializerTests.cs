using System.Reflection;

namespace NDForge.Tests;

public class InitializerTests
{
    private static CancellationToken Token => TestContext.Current.CancellationToken;

    [Fact]
    public void DefaultsComeFromTheRegistry()
    {
        var xavier = new Xavier();

        Assert.Equal(
            ("init.xavier", XavierRndType.Uniform, XavierFactorType.Avg, 3.0),
            (xavier.Name, xavier.RndType, xavier.FactorType, xavier.Magnitude));
        Assert.Equal(0.01, new Normal().Scale);
    }

    [Theory]
    [InlineData(typeof(Normal), "(0, s)")]
    [InlineData(typeof(TruncatedNormal), "(0, s)")]
    [InlineData(typeof(Uniform), "(-s, s)")]
    [InlineData(typeof(Xavier), "name the setting that you mean")]
    [InlineData(typeof(Kaiming), "name the setting that you mean")]
    public void ALoneSettingThatOthersReadDifferentlyDoesNotCompile(Type type, string advice)
    {
        ObsoleteAttribute? refusal =
            type.GetConstructor([typeof(double)])!.GetCustomAttribute<ObsoleteAttribute>();

        Assert.True(refusal?.IsError);
        Assert.EndsWith(advice, refusal?.Message);
        Assert.Equal(2, new Normal(loc: 2).Loc);
    }

    [Fact]
    public void AShardHasTheValuesAndFansOfTheWhole()
    {
        using Generator first = new(1), second = new(1), third = new(1);
        using NDArray part = NDArray.Empty([2, 3, 8]);
        var shard = new Shard([4, 3, 8], [2, 0, 0]);
        var kaiming = new Kaiming(inAxes: -1, outAxes: [0, 1]);

        kaiming.Initialize(part, first, shard);

        using NDArray whole = Rand.Normal(0, 0.5, [4, 3, 8], generator: second);
        using NDArray drawn = Rand.Normal(0, 0.5, [2, 3, 8], generator: third, shard: shard);
        Assert.Equal(whole.ToArray<float>()[48..], part.ToArray<float>());
        Assert.Equal(drawn.ToArray<float>(), part.ToArray<float>());
        Assert.Equal([0, 1], kaiming.OutAxes?.ToArray() ?? []);
        Assert.Null(new Kaiming().InAxes);
        Assert.Equal([4, 3, 8], shard.FullShape);
        Assert.Equal([2, 0, 0], shard.Offset);
    }

    [Fact]
    public void RulesTakeAShardForEachParameter()
    {
        using var generator = new Generator(1);
        using var rules = new InitRules();
        using NDArray whole = NDArray.Empty([4, 3]), row = NDArray.Empty([1, 3]);
        Dictionary<string, Shard> shards = new() { ["weight"] = new([4, 3], [3, 0]) };

        rules.Apply([new("weight", whole)], generator, cancellationToken: Token);
        rules.Apply([new("weight", row)], generator, shards, false, Token);

        Assert.Equal(whole.ToArray<float>()[9..], row.ToArray<float>());
        Assert.Throws<ArgumentException>(
            () => rules.Apply([new("weight", whole)], null, shards, false, Token));
        Assert.Throws<ArgumentException>(
            () => rules.Apply([new("bias", row)], null, shards, false, Token));
        Assert.Throws<ArgumentException>(() => new Shard([4, 3], [0]));
    }

    // A weight of shape (64, 32, 3, 3) has fan-in 288 and fan-out 576.
    [Theory]
    [InlineData(XavierRndType.Uniform, XavierFactorType.Avg, 1.0 / 432)]
    [InlineData(XavierRndType.Gaussian, XavierFactorType.Avg, 3.0 / 432)]
    [InlineData(XavierRndType.Gaussian, XavierFactorType.In, 3.0 / 288)]
    [InlineData(XavierRndType.Gaussian, XavierFactorType.Out, 3.0 / 576)]
    public void XavierHasTheVarianceOfItsChoices(
        XavierRndType rndType, XavierFactorType factorType, double variance)
    {
        using var generator = new Generator(1);
        using NDArray weight = NDArray.Empty([64, 32, 3, 3], DType.Float64);

        new Xavier(rndType, factorType).Initialize(weight, generator);

        double[] values = weight.ToArray<double>();
        Assert.InRange(values.Average(), -0.003, 0.003);
        Assert.InRange(values.Average(value => value * value) / variance, 0.95, 1.05);
    }

    [Theory]
    [ClassData<EachDevice>]
    public void FixedPatternsHaveTheirValues(DeviceType device)
    {
        Assert.Equal([2.5f, 2.5f], Filled(new Constant(2.5), 2));
        Assert.Equal([1, 0, 0, 0, 1, 0], Filled(new LocBias(), 6));
        Assert.Equal([0.25f, 0.75f, 0.75f, 0.25f], Filled(new Bilinear(), 1, 1, 1, 4));

        float[] Filled(Initializer initializer, params long[] shape)
        {
            using NDArray x = NDArray.Empty(shape, device: Devices.Of(device));
            initializer.Initialize(x);
            return x.ToArray<float>();
        }
    }

    [Theory]
    [InlineData("ln.weight", 1, "init.constant")]
    [InlineData("ln.bias", 1, "init.uniform")]
    [InlineData("fc.weight", 2, "init.xavier")]
    [InlineData("fc.bias", 1, "init.zeros")]
    [InlineData("upsampling0_weight", 4, "init.bilinear")]
    public void PatternsComeFirstAndInOrder(string name, int rank, string expected)
    {
        using var rules = new InitRules();
        rules.Add("ln.w*", new Constant(2));
        rules.Add("ln.*", new Uniform());

        Assert.Equal(expected, rules.Choose(name, rank));
    }

    [Theory]
    [ClassData<EachDevice>]
    public void AParameterIsDrawnFromTheGeneratorOfItsName(DeviceType device)
    {
        using var scope = new DisposeScope();
        using var generator = new Generator(42);
        using var rules = new InitRules(new Normal(scale: 0.5));
        rules.Add("*.gain", new Constant(3));
        Dictionary<string, NDArray> model = new()
        {
            ["权重.gain"] = Counting([2], device),
            ["权重.weight"] = Counting([4, 3], device),
        };

        rules.Apply(model, generator, cancellationToken: Token);

        using Generator named = generator.Named("权重.weight");
        NDArray expected = Rand.Normal(0, 0.5, [4, 3], generator: named);
        Assert.Equal(BytesOf(expected), BytesOf(model["权重.weight"]));
        Assert.Equal([3, 3], model["权重.gain"].ToArray<float>());
        Assert.Equal(0ul, generator.State.Draw);
    }

    [Fact]
    public void APatternMustMatchUnlessTheModelIsPartial()
    {
        using var rules = new InitRules();
        using NDArray bias = Counting([2]);
        rules.Add("*.bais", new Ones());

        AssertFails<ArgumentException>(
            "\"*.bais\" matches no",
            () => rules.Apply([new("fc.bias", bias)], cancellationToken: Token));
        Assert.Equal([0, 1], bias.ToArray<float>());
        rules.Apply([new("fc.bias", bias)], partial: true, cancellationToken: Token);
        Assert.Equal([0, 0], bias.ToArray<float>());
    }

    [Fact]
    public void APatternOnOneNameOfATiedWeightApplies()
    {
        using var rules = new InitRules();
        using NDArray tied = Counting([1, 2]);
        Dictionary<string, NDArray> model = new() { ["a.weight"] = tied, ["b.weight"] = tied };
        rules.Add("a.*", new Constant(3));

        rules.Apply(model, cancellationToken: Token);

        Assert.Equal([3, 3], tied.ToArray<float>());
        rules.Add("b.*", new Constant(4));
        AssertFails<ArgumentException>("tied", () => rules.Apply(model, cancellationToken: Token));
    }

    [Fact]
    public void ACancelledTokenStopsTheRules()
    {
        using var rules = new InitRules();
        using NDArray bias = Counting([2]);

        Assert.Throws<OperationCanceledException>(
            () => rules.Apply([new("bias", bias)], cancellationToken: new(canceled: true)));

        Assert.Equal([0, 1], bias.ToArray<float>());
    }

    [Fact]
    public void AnUncoveredParameterIsNamedAndNothingIsWrittenOrLeaked()
    {
        long before = SettledLiveArrays();
        using var rules = new InitRules();
        using (new DisposeScope())
        {
            Dictionary<string, NDArray> model =
                new() { ["fc.bias"] = Counting([2]), ["ln.weight"] = Counting([2]) };

            AssertFails<ArgumentException>(
                "ln.weight", () => rules.Apply(model, cancellationToken: Token));
            Assert.Equal([0, 1], model["fc.bias"].ToArray<float>());
        }

        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }
}
