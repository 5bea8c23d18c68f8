using System.Text.RegularExpressions;
using NDForge.Interop;

namespace NDForge.Tests;

/// <summary>Errors name ops and arguments as a C# program does.</summary>
public partial class ErrorTextTests
{
    // Keys of file formats, and endings of parameters' names.
    private static readonly string[] s_sameInEveryLanguage =
        ["data_offsets", "fortran_order", "moving_mean", "moving_var"];

    [Fact]
    public void OpsArgumentsAndChoicesHaveTheirCSharpNames()
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 3]);

        AssertFails<ArgumentException>(
            "NDArray.Exp: the result has shape (2, 3), but destination has shape (4,)",
            () => x.Exp(destination: Counting([4])));
        AssertFails<ArgumentException>("padWidth must", () => x.Pad([-1]));
        AssertFails<ArgumentException>(
            "ChannelsLast", () => x.OnesLike(layout: Layout.ChannelsLast));
        AssertFails<ArgumentException>("set RequiresGrad", () => x.Grad = x);
        AssertFails<ArgumentException>(
            "Xavier: inAxes", () => new Xavier(inAxes: 0, outAxes: 0).Initialize(x));
        AssertFails<ArgumentException>(
            "weightDecay must", () => _ = new Optimizer(new Sgd(weightDecay: -1), [x]));
    }

    [Fact]
    public void EnglishAndTheCallersOwnTextStayAsTheyAre()
    {
        using var scope = new DisposeScope();
        NDArray x = Counting([2, 3]);
        using var optimizer = new Optimizer(new Sgd(), [x]);
        using var plan = new Plan(0);

        AssertFails<ArgumentOutOfRangeException>("is out of range", () => x.Sum(axis: 2));
        AssertFails<ArgumentException>("weight (out, in)", () => NN.Linear(x, Counting([5])));
        AssertFails<FileNotFoundException>("\"a lr out\"", () => Checkpoint.Open("a lr out"));
        AssertFails<KeyNotFoundException>("weight_decay", () => optimizer.Groups[0].Set("wd", 1));
        AssertFails<ArgumentException>(
            "in_axes", () => plan.Variable("w", [1]).Fill("msra", ("a", 1)));
    }

    [Fact]
    public void NoMessageOfTheEngineKeepsANameOfPythons()
    {
        string[] messages =
        [
            .. Directory.GetFiles($"{BuildSetting("Root")}src", "*", SearchOption.AllDirectories)
                .Where(path => !Path.GetRelativePath(BuildSetting("Root"), path).Contains("mxnet"))
                .SelectMany(path => Failure().Matches(File.ReadAllText(path)))
                .Select(match => string.Concat(match.Groups[1].Captures.Select(c => c.Value))),
        ];

        Assert.InRange(messages.Length, 200, int.MaxValue);
        Assert.All(messages, message =>
        {
            string text = ErrorText.Respell(message);
            IEnumerable<string> names = PythonName().Matches(text).Select(match => match.Value);
            Assert.Empty(names.Except(s_sameInEveryLanguage));
            Assert.DoesNotMatch(@"destination of\b|\b(it|them|left|comes?) destination", text);
        });
    }

    [GeneratedRegex("""\b(?:Refuse\(|Fail\(\w+,)(?:\s*"((?:\\.|[^"\\])*)")+""")]
    private static partial Regex Failure();

    [GeneratedRegex(@"\b([a-z]\w*_\w+|(nd|ndforge|optim|init)\.[a-z]\w+|None)\b")]
    private static partial Regex PythonName();
}
