using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Everything that decides a generator's future draws, in any process or language.
/// </summary>
/// <param name="Seed">Chooses the stream.</param>
/// <param name="Draw">The number that the next sampling call takes. Each call adds one.</param>
public readonly record struct GeneratorState(ulong Seed, ulong Draw);

/// <summary>
/// A source of random draws whose bits are the same on every device, instruction set and thread
/// count. Threads may share one: each call gets its own draw.
/// </summary>
public sealed class Generator : IDisposable
{
    /// <summary>Creates a generator in the given state.</summary>
    /// <param name="seed">Chooses the stream.</param>
    /// <param name="draw">The number that the first sampling call takes.</param>
    public Generator(ulong seed, ulong draw = 0)
    {
        Native.Check(Native.NDFGeneratorCreate(seed, draw, out nint generator));
        Handle = new GeneratorHandle(generator);
    }

    private Generator(GeneratorHandle? handle) => Handle = handle;

    /// <summary>
    /// The process's generator, which calls use when given none. It starts from the system's
    /// entropy. Disposing it has no effect.
    /// </summary>
    public static Generator Default { get; } = new(handle: null);

    /// <summary>
    /// The seed and draw. Setting a saved state repeats the draws that followed it.
    /// </summary>
    public GeneratorState State
    {
        get
        {
            using var lease = new Lease(Handle);
            Native.Check(
                Native.NDFGeneratorGetState(lease.Pointer, out ulong seed, out ulong draw));
            return new GeneratorState(seed, draw);
        }

        set
        {
            using var lease = new Lease(Handle);
            Native.Check(Native.NDFGeneratorSetState(lease.Pointer, value.Seed, value.Draw));
        }
    }

    /// <summary>Null for <see cref="Default"/>, as in the C ABI.</summary>
    internal GeneratorHandle? Handle { get; }

    /// <summary>Derives a generator that depends only on this one's seed and a name.</summary>
    /// <returns>A new generator at draw 0, to dispose. This one does not advance.</returns>
    public Generator Named(string name)
    {
        using var lease = new Lease(Handle);
        Native.Check(
            Native.NDFGeneratorNamed(lease.Pointer, Native.CheckString(name), out nint child));
        return new Generator(new GeneratorHandle(child));
    }

    /// <summary>Frees the generator, once no call is using it.</summary>
    public void Dispose() => Handle?.Dispose();
}
