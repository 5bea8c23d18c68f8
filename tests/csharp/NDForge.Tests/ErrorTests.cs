namespace NDForge.Tests;

public class ErrorTests
{
    [Fact]
    public void EachKindOfEngineErrorHasItsException()
    {
        using NDArray x = Counting([2, 3]);

        AssertFails<ArgumentException>("scale", () => Rand.Normal(scale: -1));
        AssertFails<ArgumentTypeException>("int32", () => Rand.Normal(dtype: DType.Int32));
        AssertFails<ArgumentOutOfRangeException>("axis", () => NDArray.Slice(x, axis: 2));
        AssertFails<InsufficientMemoryException>("bytes", () => NDArray.Empty([1L << 58]));
        AssertFails<KeyNotFoundException>("no.such", () => new Interop.Op("no.such").Invoke([]));
    }

    [Fact]
    public void AFailedDrawChangesNeitherItsDestinationNorItsGenerator()
    {
        using var generator = new Generator(5);
        using NDArray x = Counting([3]);

        AssertFails<ArgumentException>(
            "low", () => Rand.Uniform(2, 1, generator: generator, destination: x));
        AssertFails<ArgumentException>(
            "shape", () => Rand.Uniform(shape: [4], generator: generator, destination: x));

        Assert.Equal([0, 1, 2], x.ToArray<float>());
        Assert.Equal(new GeneratorState(5, 0), generator.State);
    }

    [Fact]
    public void ValuesOutsideAnEnumAreRefused()
    {
        using NDArray x = Counting([2, 2]);

        AssertFails<ArgumentException>(
            "rndType", () => new Xavier((XavierRndType)9).Initialize(x));
        Assert.Contains("99", Assert.ThrowsAny<ArgumentException>(() => x.To((DType)99)).Message);
        AssertFails<ArgumentException>("device", () => x.To(default(Device)));
    }

    [Fact]
    public void TheElementTypeAndLengthMustBeTheArrays()
    {
        using NDArray x = Counting([3]);
        long before = SettledLiveArrays();

        AssertFails<ArgumentTypeException>("Float32, not System.Int32", () => x.ToArray<int>());
        AssertFails<ArgumentTypeException>("Float32, not System.Double", () => x.Pin<double>());
        AssertFails<ArgumentTypeException>("System.Decimal", () => NDArray.FromSpan([1m]));
        AssertFails<ArgumentException>("3", () => x.CopyTo<float>(new float[2]));
        AssertFails<ArgumentException>("4", () => NDArray.FromSpan([1, 2, 3], [2, 2]));
        AssertFails<ArgumentException>("2, 2", () => NDArray.Wrap(new float[3], [2, 2]));
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void IndicesAndRangesMustFit()
    {
        using NDArray x = Counting([2, 3]);

        AssertFails<ArgumentOutOfRangeException>("[1, 3] is not", () => x.GetValue<float>(1, 3));
        AssertFails<ArgumentOutOfRangeException>("[-1, 0] is not", () => x.GetValue<float>(-1, 0));
        AssertFails<ArgumentOutOfRangeException>("[1] is not", () => x.GetValue<float>(1));
        AssertFails<ArgumentOutOfRangeException>("0..4 does not fit axis 1", () => _ = x[.., ..4]);
        AssertFails<ArgumentOutOfRangeException>("^3..^0 does not fit", () => _ = x[^3..]);
        AssertFails<ArgumentOutOfRangeException>("2..1 does not fit", () => _ = x[2..1]);
        AssertFails<ArgumentOutOfRangeException>("(2, 3)", () => _ = x[.., .., ..]);
    }

    [Fact]
    public void NullsAndNamesThatCWouldCutShortAreRefused()
    {
        using var rules = new InitRules();

        Assert.Throws<ArgumentNullException>("x", () => NDArray.Copy(null!));
        Assert.Throws<ArgumentNullException>("destination", () => new Ones().Initialize(null!));
        AssertFails<ArgumentException>("'bias' is null", () => rules.Apply(
            [new("bias", null!)], cancellationToken: TestContext.Current.CancellationToken));
        AssertFails<ArgumentException>("NUL", () => Generator.Default.Named("a\0b"));
        AssertFails<ArgumentException>("NUL", () => rules.Add("a\0b", new Ones()));
    }
}
