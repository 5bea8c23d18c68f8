using System.Globalization;
using System.Linq.Expressions;
using System.Reflection;
using System.Security.Cryptography;

namespace NDForge.Tests;

public class RandomTests
{
    public static MatrixTheoryData<string, DeviceType> HashRows => new(
        File.ReadLines(Child.PathOf("hashes.tsv")).Where(line => !line.StartsWith('#')).Skip(1),
        Devices.Real);

    [Theory]
    [MemberData(nameof(HashRows))]
    public void ReproducesTheSharedTableOfHashes(string row, DeviceType device)
    {
        string[] cells = row.Split('\t');
        long[] shape = [.. Items(cells[3], ',').Select(long.Parse)];
        using var generator = new Generator(ulong.Parse(cells[0], CultureInfo.InvariantCulture));
        DType dtype = Enum.Parse<DType>(cells[2], ignoreCase: true);
        using NDArray x = NDArray.Empty(shape, dtype, Devices.Of(device));

        RunByName(cells[1], Items(cells[4], ' '), x, generator);

        Assert.Equal(cells[5], Convert.ToHexStringLower(SHA256.HashData(BytesOf(x))));

        static string[] Items(string cell, char separator) =>
            cell == "-" ? [] : cell.Split(separator);
    }

    [Fact]
    public void GivesTheKnownAnswers()
    {
        using var generator = new Generator(42);
        using NDArray normal = Rand.Normal(shape: [4], generator: generator);
        using Generator named = generator.Named("fc1.weight");

        Assert.Equal(
            BytesOf<uint>([0xbe46ace8, 0x3f785e5b, 0xbff6433d, 0x3f9e28d1]), BytesOf(normal));
        Assert.Equal(new GeneratorState(42, 1), generator.State);
        Assert.Equal(new GeneratorState(0x32e909f90808cfb0, 0), named.State);
    }

    [Fact]
    public void SeedRestartsTheDefaultGenerator()
    {
        Rand.Seed(42);
        Generator.Default.Dispose();
        using NDArray x = Rand.Uniform(shape: [2]);

        Assert.Equal([0.61295986f, 0.46858650f], x.ToArray<float>());
        Assert.Equal(new GeneratorState(42, 1), Generator.Default.State);
    }

    [Fact]
    public void ASavedStateResumesInAnotherDeviceProcessAndLanguage()
    {
        using var scope = new DisposeScope();
        using var generator = new Generator(ulong.MaxValue);
        Rand.Normal(shape: [3], generator: generator);
        GeneratorState saved = generator.State;
        byte[] next = BytesOf(Rand.Normal(shape: [5], generator: generator));

        generator.State = saved;

        Assert.Equal(
            next, BytesOf(Rand.Normal(shape: [5], device: Device.Cuda(), generator: generator)));
        Assert.Equal(Convert.ToHexString(next), Child.Probe($"draw {saved.Seed} {saved.Draw}"));
        Assert.Equal(Convert.ToHexStringLower(next), Child.Python($"""
            import ndforge as nd
            generator = nd.Generator({saved.Seed}, {saved.Draw})
            print(nd.random.normal(shape=5, generator=generator).tobytes().hex(), end="")
            """));
    }

    [Fact]
    public void UnseededProcessesDiffer() =>
        Assert.NotEqual(Child.Probe("draw"), Child.Probe("draw"));

    [Fact]
    public void ADecimalCommaChangesNothing()
    {
        CultureInfo original = CultureInfo.CurrentCulture;
        (byte[] bytes, string text) = Draw();
        try
        {
            CultureInfo.CurrentCulture = CultureInfo.GetCultureInfo("de-DE");
            Assert.Equal("0,5", 0.5.ToString(CultureInfo.CurrentCulture));

            Assert.Equal(bytes, Draw().Bytes);
            Assert.Equal(text, Draw().Text);
        }
        finally
        {
            CultureInfo.CurrentCulture = original;
        }

        static (byte[] Bytes, string Text) Draw()
        {
            using var generator = new Generator(7);
            using NDArray x = Rand.Normal(0.5, 1.5, [8], generator: generator);
            return (BytesOf(x), x.ToString());
        }
    }

    private static void RunByName(string op, string[] settings, NDArray x, Generator generator)
    {
        Dictionary<string, string> texts = settings.Select(setting => setting.Split('='))
            .ToDictionary(
                pair => Unspaced(pair[0]), pair => pair[1], StringComparer.OrdinalIgnoreCase);
        switch (op.Split('.'))
        {
            case ["random", "normal"]:
                Rand.Normal(
                    Number("loc", 0), Number("scale", 1), generator: generator, destination: x);
                break;
            case ["random", "uniform"]:
                Rand.Uniform(
                    Number("low", 0), Number("high", 1), generator: generator, destination: x);
                break;
            case ["random", "truncated_normal"]:
                Rand.TruncatedNormal(
                    Number("loc", 0), Number("scale", 1), Optional("low"), Optional("high"),
                    generator: generator, destination: x);
                break;
            case ["random", "randint"]:
                Rand.Randint(Whole("low"), Whole("high"), generator: generator, destination: x);
                break;
            case ["random", "bernoulli"]:
                Rand.Bernoulli(Number("p", 0.5), generator: generator, destination: x);
                break;
            case ["random", "exponential"]:
                Rand.Exponential(Number("scale", 1), generator: generator, destination: x);
                break;
            case ["random", "lognormal"]:
                Rand.Lognormal(
                    Number("mean", 0), Number("sigma", 1), generator: generator, destination: x);
                break;
            case ["random", "gamma"]:
                Rand.Gamma(
                    Number("alpha", 1), Number("scale", 1), generator: generator, destination: x);
                break;
            case ["random", "poisson"]:
                Rand.Poisson(Number("lam", 1), generator: generator, destination: x);
                break;
            case ["random", "bits"]:
                Rand.Bits(generator: generator, destination: x);
                break;
            case ["random", "permutation"]:
                Rand.Permutation(Whole("n"), generator: generator, destination: x);
                break;
            case ["init", string name]:
                ConstructorInfo constructor = ConstructorOf(typeof(Initializer).Assembly
                    .GetType($"NDForge.{Unspaced(name)}", throwOnError: true, ignoreCase: true)!);
                // Reflection cannot pass a ref struct, such as Dims, but a compiled expression can.
                Expression call = Expression.New(
                    constructor, constructor.GetParameters().Select(Passed));
                Expression.Lambda<Func<Initializer>>(call).Compile()().Initialize(x, generator);
                break;
            default:
                Assert.Fail($"The table has a new op, {op}: call it here.");
                break;
        }

        Assert.Empty(texts);

        static string Unspaced(string name) => name.Replace("_", "");

        double? Optional(string name) => texts.Remove(name, out string? text)
            ? double.Parse(text, CultureInfo.InvariantCulture)
            : null;

        double Number(string name, double otherwise) => Optional(name) ?? otherwise;

        long Whole(string name) => (long)Number(name, 0);

        Expression Passed(ParameterInfo parameter) => Argument(parameter) is { } value
            ? Expression.Constant(value, parameter.ParameterType)
            : Expression.Default(parameter.ParameterType);

        object? Argument(ParameterInfo parameter) => parameter switch
        {
            _ when !texts.ContainsKey(parameter.Name!) => parameter.DefaultValue,
            { ParameterType.IsEnum: true } when texts.Remove(parameter.Name!, out string? choice) =>
                Enum.Parse(parameter.ParameterType, Unspaced(choice), ignoreCase: true),
            _ when parameter.ParameterType == typeof(Scalar) => (Scalar)Number(parameter.Name!, 0),
            _ when parameter.ParameterType == typeof(long) => Whole(parameter.Name!),
            _ => (object)Number(parameter.Name!, 0),
        };
    }
}
