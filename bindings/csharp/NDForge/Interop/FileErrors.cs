namespace NDForge.Interop;

internal static class FileErrors
{
    /// <summary>Linux's values of errno.</summary>
    private enum Errno
    {
        NotPermitted = 1,
        NoSuchFile = 2,
        AccessDenied = 13,
        NotADirectory = 20,
        NameTooLong = 36,
    }

    /// <summary>Gives the exception that System.IO has for a value of errno.</summary>
    public static Exception For(int errno, string message, string path) => (Errno)errno switch
    {
        Errno.NoSuchFile => new FileNotFoundException(message, path),
        Errno.NotPermitted or Errno.AccessDenied => new UnauthorizedAccessException(message),
        Errno.NotADirectory => new DirectoryNotFoundException(message),
        Errno.NameTooLong => new PathTooLongException(message),
        _ => new IOException(message, errno),
    };
}
