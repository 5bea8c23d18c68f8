namespace NDForge.Interop;

/// <summary>NDFErrorKind.</summary>
internal enum ErrorKind
{
    InvalidArgument = 1,
    InvalidType = 2,
    OutOfRange = 3,
    NotFound = 4,
    Unsupported = 5,
    OutOfMemory = 6,
    DeviceError = 7,
}

internal static class ErrorKindExtensions
{
    public static Exception ToException(this ErrorKind kind, string message) => kind switch
    {
        ErrorKind.InvalidArgument => new ArgumentException(message),
        ErrorKind.InvalidType => new ArgumentTypeException(message),
        ErrorKind.OutOfRange => new ArgumentOutOfRangeException(message, innerException: null),
        ErrorKind.NotFound => new KeyNotFoundException(message),
        ErrorKind.Unsupported => new NotSupportedException(message),
        ErrorKind.OutOfMemory => new InsufficientMemoryException(message),
        ErrorKind.DeviceError => new DeviceException(message),
        _ => new InvalidOperationException(message),
    };
}
