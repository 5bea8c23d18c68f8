using System.Diagnostics;

namespace NDForge.Tests;

/// <summary>Runs a program from the tests' output folder in a process of its own.</summary>
internal static class Child
{
    private static string Host =>
        Environment.GetEnvironmentVariable("DOTNET_HOST_PATH") ?? "dotnet";

    public static string PathOf(string file) => Path.Combine(AppContext.BaseDirectory, file);

    public static string Probe(string command, params (string, string)[] environment) =>
        Run(PathOf("NDForge.Probe.dll"), command, environment);

    public static string Python(string script, params string[] arguments) =>
        Run("python", ["-c", script, .. arguments], []);

    public static string Run(string assembly, string command, params (string, string)[] environment)
        => Run(Host, [assembly, .. command.Split(' ')], environment);

    public static string FailingDotnet(params string[] arguments) =>
        Run(Host, arguments, [], exitCode: 1);

    /// <summary>Returns the output of a program that must end with the given code.</summary>
    private static string Run(
        string program, string[] arguments, (string, string)[] environment, int exitCode = 0)
    {
        var start = new ProcessStartInfo(program, arguments)
        {
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        };
        foreach ((string name, string value) in environment)
        {
            start.Environment[name] = value;
        }

        using Process process = Process.Start(start)!;
        Task<string> errors = process.StandardError.ReadToEndAsync();
        string output = process.StandardOutput.ReadToEnd();
        process.WaitForExit();
        Assert.True(
            process.ExitCode == exitCode, $"Exit code {process.ExitCode}: {errors.Result}");
        return output;
    }
}
