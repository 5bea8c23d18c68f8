using System.Text.RegularExpressions;

namespace NDForge.Tests;

// These run in processes of their own, and so alongside the other tests.
[Collection("Demo on the CPU")]
public class DemoTests
{
    // GPT-2 small has 124,439,808 parameters, and the other network 19,846.
    private const string Totals = "Initialized 124,459,654 values";

    private const string Checksum =
        "4f3f6baa6f59df6171305d3f2ba2e560f7f91d817b0ebf546eb51df01cfef998";

    [Theory]
    [InlineData(1, SimdLevel.Avx512)]
    [InlineData(2, SimdLevel.Baseline)]
    [InlineData(7, SimdLevel.Avx2)]
    public void TheChecksumIsTheSameForAnyThreadsAndInstructionSet(int threads, SimdLevel cap)
    {
        string output = RunDemo(
            Devices.WithoutGpu,
            ("NDFORGE_NUM_THREADS", $"{threads}"),
            ("NDFORGE_SIMD", cap.ToString().ToLowerInvariant()));

        Match settings = Regex.Match(output, $@"on cpu \(threads: {threads}, SIMD: (\w+)\)");
        Assert.InRange(Enum.Parse<SimdLevel>(settings.Groups[1].Value), SimdLevel.Baseline, cap);
    }

    private static string RunDemo(params (string, string)[] environment)
    {
        string output =
            Child.Run(Child.PathOf("InitializeModel.dll"), "", [("LC_ALL", "C"), .. environment]);

        Assert.Contains(Totals, output);
        Assert.Matches(@"gpt2.wpe.weight +1024x768 +init.normal +-?0.0000 +0.0200", output);
        Assert.Contains($"SHA-256 of the weights: {Checksum}", output);
        return output;
    }

    [Collection("Demo on a GPU")]
    public class OnAGpu
    {
        [Fact]
        public void TheChecksumIsTheSame() =>
            Assert.Contains("on cuda:0", RunDemo(Devices.WithGpu));
    }
}
