using System.IO.Enumeration;
using System.Reflection;
using System.Text.Json;
using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Columns;
using BenchmarkDotNet.Configs;
using BenchmarkDotNet.Diagnosers;
using BenchmarkDotNet.Filters;
using BenchmarkDotNet.Jobs;
using BenchmarkDotNet.Loggers;
using BenchmarkDotNet.Reports;
using BenchmarkDotNet.Running;
using BenchmarkDotNet.Toolchains.InProcess.Emit;
using NDForge.Benchmarks;
using Perfolizer.Horology;

const string Usage = """
    Usage: NDForge.Benchmarks [--filter PATTERN] [--json FILE]

      --filter PATTERN  Run only the cases that match, such as normal/float32/16 or 'uniform/*'
      --json FILE       Also write {case name: nanoseconds per call}
    """;

string pattern = "*";
string? jsonPath = null;
foreach (string[] option in args.Chunk(2))
{
    switch (option)
    {
        case ["--filter", string value]:
            pattern = value;
            break;
        case ["--json", string value]:
            jsonPath = value;
            break;
        default:
            Console.Error.WriteLine(Usage);
            return 2;
    }
}

Job job = Job.ShortRun
    .WithToolchain(InProcessEmitToolchain.Instance)
    .WithIterationTime(TimeInterval.FromMilliseconds(100))
    .WithIterationCount(9);
ManualConfig config = ManualConfig.CreateEmpty()
    .AddJob(job)
    .AddDiagnoser(MemoryDiagnoser.Default)
    .AddColumnProvider(DefaultColumnProviders.Instance)
    .AddLogger(NullLogger.Instance)
    .AddFilter(new SimpleFilter(c => FileSystemName.MatchesSimpleExpression(pattern, NameOf(c))))
    .WithArtifactsPath(Path.Combine(AppContext.BaseDirectory, "artifacts"));

Type[] cases = [typeof(Draws), typeof(Lifetime), typeof(Arithmetic)];
BenchmarkReport[] reports = [.. BenchmarkRunner.Run(cases, config).SelectMany(s => s.Reports)];
if (reports.Length == 0 || reports.Any(report => report.ResultStatistics is null))
{
    Console.Error.WriteLine(
        $"No case matches '{pattern}', or one failed: see the log in {config.ArtifactsPath}.");
    return 1;
}

Console.WriteLine($"{"case",-34}{"ns per call",14}{"bytes allocated",18}");
Dictionary<string, double> nanoseconds = [];
foreach (BenchmarkReport report in reports)
{
    string name = NameOf(report.BenchmarkCase);
    nanoseconds[name] = report.ResultStatistics!.Median;
    long? bytes = report.GcStats.GetBytesAllocatedPerOperation(report.BenchmarkCase);
    Console.WriteLine($"{name,-34}{nanoseconds[name],14:N1}{bytes,18}");
}

if (jsonPath is not null)
{
    File.WriteAllText(jsonPath, JsonSerializer.Serialize(nanoseconds));
}

return 0;

static string NameOf(BenchmarkCase benchmark) =>
    $"{benchmark.Descriptor.WorkloadMethod.GetCustomAttribute<BenchmarkAttribute>()?.Description}"
    + $"/{benchmark.Parameters["Size"]}";
