using System.Reflection;
using System.Runtime.InteropServices;

namespace NDForge.Interop;

/// <summary>
/// Finds the native library, and checks that its ABI is the one we were built for.
/// </summary>
internal static class LibraryLoader
{
    public const string Name = "ndforge";
    private const string PathVariable = "NDFORGE_LIBRARY";

    private static readonly Assembly s_assembly = typeof(LibraryLoader).Assembly;

    // Loading on the first call, not in a type initializer, keeps the exception unwrapped.
    private static readonly Lazy<nint> s_library =
        new(() => Load(Environment.GetEnvironmentVariable(PathVariable), Ops.AbiVersion));

    private static string Remedy =>
        OperatingSystem.IsLinux() && RuntimeInformation.ProcessArchitecture == Architecture.X64
        && !RuntimeInformation.RuntimeIdentifier.Contains("musl", StringComparison.Ordinal)
            ? $"Reinstall the NDForge package, or set {PathVariable} to the path of libndforge.so."
            : "The NDForge package has the library only for linux-x64, and this is "
                + $"{RuntimeInformation.RuntimeIdentifier}. Set {PathVariable} to a build for it.";

    public static void Install() => NativeLibrary.SetDllImportResolver(
        s_assembly, (name, _, _) => name == Name ? s_library.Value : 0);

    /// <summary>Loads the file at <paramref name="path"/>, or probes if there is none.</summary>
    public static nint Load(string? path, Version required)
    {
        string place = string.IsNullOrEmpty(path)
            ? $"NDForge.dll's folder and the runtime's search paths ({PathVariable} is not set)"
            : $"{path} (from {PathVariable})";
        string failure = $"NDForge needs its native library with ABI {required}, or a later "
            + $"{required.Major}.x. It tried {place}";

        nint library;
        try
        {
            library = string.IsNullOrEmpty(path)
                ? NativeLibrary.Load(Name, s_assembly, searchPath: null)
                : NativeLibrary.Load(path);
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException)
        {
            // The runtime's message lists each file that it tried, and why that failed.
            throw new DllNotFoundException($"{failure}: {error.Message.TrimEnd()}\n{Remedy}", error);
        }

        Version? found = ReadAbiVersion(library);
        if (found is not null && found.Major == required.Major && found.Minor >= required.Minor)
        {
            return library;
        }

        NativeLibrary.Free(library);
        throw new DllNotFoundException(found is null
            ? $"{failure}, and found a library that does not export NDFGetAbiVersion. {Remedy}"
            : $"{failure}, and found ABI {found}. {Remedy}");
    }

    private static unsafe Version? ReadAbiVersion(nint library)
    {
        int major, minor;
        return NativeLibrary.TryGetExport(library, "NDFGetAbiVersion", out nint function)
            && ((delegate* unmanaged<int*, int*, int>)function)(&major, &minor) == 0
            ? new Version(major, minor)
            : null;
    }
}
