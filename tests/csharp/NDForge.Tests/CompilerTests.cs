using System.Runtime.InteropServices;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Diagnostics;
using NDForge.Analyzers;

namespace NDForge.Tests;

/// <summary>Code that would silently do something else does not compile.</summary>
public class CompilerTests
{
    private const string Rebinding = "NDF0001";

    private static readonly MetadataReference[] s_references =
    [
        .. Directory.GetFiles(RuntimeEnvironment.GetRuntimeDirectory(), "System.*.dll")
            .Append(Path.Combine(RuntimeEnvironment.GetRuntimeDirectory(), "Microsoft.CSharp.dll"))
            .Append(typeof(NDArray).Assembly.Location)
            .Select(path => MetadataReference.CreateFromFile(path)),
    ];

    public static TheoryData<string> Operators =>
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];

    [Theory]
    [MemberData(nameof(Operators))]
    public async Task ACompoundAssignmentNeedsAVariableAndCSharp14(string symbol)
    {
        Assert.Empty(await ErrorsOf($"x {symbol}= 2;"));
        Assert.Equal([Rebinding], await ErrorsOf($"Property {symbol}= 2;"));
        Assert.Equal([Rebinding], await ErrorsOf($"x {symbol}= 2;", LanguageVersion.CSharp13));
    }

    [Theory]
    [InlineData("named[\"w\"] -= x;")]
    [InlineData("list[0] -= x;")]
    [InlineData("list[^1] -= x;")]
    [InlineData("other?.Property -= x;")]
    [InlineData("x.Grad *= 0.5;")]
    [InlineData("_ = (Property += 1).Sum();")]
    [InlineData("list.ForEach(_ => Property += 1);")]
    [InlineData("x += (dynamic)1;")]
    public async Task ACompoundAssignmentThatWouldReplaceAnArrayIsAnError(string code) =>
        Assert.Equal([Rebinding], await ErrorsOf(code));

    [Theory]
    [InlineData("Field += 1;")]
    [InlineData("other?.Field += 1;")]
    [InlineData("array[0] += 1;")]
    [InlineData("array[^1] += 1;")]
    [InlineData("array.AsSpan()[0] += 1;")]
    [InlineData("x[0] += 1;")]
    [InlineData("Property[x > 0, ..] *= 2;")]
    [InlineData("Property = Property * 2;")]
    [InlineData("Property ??= x;")]
    [InlineData("string text = \"\"; text += x;")]
    [InlineData("int count = 0; count += 1; count++;")]
    [InlineData("Subscript[] key = [0, 1]; _ = x[key];")]
    [InlineData("_ = x[NDArray.FromSpan([0, 1])];")]
    [InlineData("_ = x.Norm() + x.Norm(axis: 1) + NDArray.Norm(x, p: 1);")]
    public async Task CodeThatDoesWhatItSaysCompiles(string code) =>
        Assert.Empty(await ErrorsOf(code));

    [Theory]
    [InlineData("x.Norm(1);")]
    [InlineData("NDArray.Norm(x, 2, keepDims: true);")]
    public async Task ANormsAxisMustBeNamed(string code) =>
        Assert.Equal(["CS0619"], await ErrorsOf(code));

    [Theory]
    [InlineData("x++;")]
    [InlineData("--Property;")]
    [InlineData("_ = x[[0, 1]];")]
    [InlineData("_ = x[[0]];")]
    [InlineData("_ = x[[^1, 0L]];")]
    [InlineData("_ = x[[x, x]];")]
    [InlineData("_ = x[.., [0, 1]];")]
    [InlineData("x[[0, 1]] = x;")]
    public async Task IncrementsAndListsOfIndicesDoNotCompile(string code)
    {
        Assert.NotEmpty(await ErrorsOf(code));
        Assert.NotEmpty(await ErrorsOf(code, LanguageVersion.CSharp12));
    }

    [Fact]
    public void AProjectReferenceBringsTheAnalyzer()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        try
        {
            string binding = $"{BuildSetting("Root")}bindings/csharp/NDForge/NDForge.csproj";
            File.WriteAllText($"{folder}/Model.cs", SourceWith("Property *= 0.5;"));
            File.WriteAllText($"{folder}/Model.csproj", $"""
                <Project Sdk="Microsoft.NET.Sdk">
                  <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
                  <ItemGroup><ProjectReference Include="{binding}" /></ItemGroup>
                </Project>
                """);

            Assert.Contains($"error {Rebinding}", Child.FailingDotnet(
                "build", folder.FullName, "--no-dependencies", "--disable-build-servers",
                "--configuration", BuildSetting("Configuration")));
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }

    private static string SourceWith(string statements) => $$"""
        using System;
        using System.Collections.Generic;
        using NDForge;

        public class Model
        {
            public NDArray Field;

            public NDArray Property { get; set; }

            public void Run(
                NDArray x, NDArray[] array, List<NDArray> list, Dictionary<string, NDArray> named,
                Model other)
            {
                {{statements}}
            }
        }
        """;

    private static async Task<string[]> ErrorsOf(
        string statements, LanguageVersion version = LanguageVersion.CSharp14)
    {
        CancellationToken token = TestContext.Current.CancellationToken;
        SyntaxTree tree = CSharpSyntaxTree.ParseText(
            SourceWith(statements), new CSharpParseOptions(version), cancellationToken: token);
        IEnumerable<Diagnostic> found = await CSharpCompilation
            .Create("Model", [tree], s_references, new(OutputKind.DynamicallyLinkedLibrary))
            .WithAnalyzers([new RebindingAnalyzer()])
            .GetAllDiagnosticsAsync(token);
        return [.. found.Where(d => d.Severity == DiagnosticSeverity.Error).Select(d => d.Id)];
    }
}
