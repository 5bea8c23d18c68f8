namespace NDForge;

/// <summary>An argument has a dtype, or is a kind of value, that the call does not take.</summary>
/// <param name="message">Names the argument and what it was.</param>
public sealed class ArgumentTypeException(string message) : ArgumentException(message);

/// <summary>CUDA is unavailable, or reported a failure.</summary>
/// <param name="message">Gives the reason.</param>
public sealed class DeviceException(string message) : Exception(message);
