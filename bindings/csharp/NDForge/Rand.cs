namespace NDForge;

/// <summary>
/// Draws arrays from distributions. Each call takes one draw of a <see cref="Generator"/>.
/// </summary>
public static partial class Rand
{
    /// <summary>Restarts <see cref="Generator.Default"/> at draw 0 of a seed.</summary>
    public static void Seed(ulong seed) => Generator.Default.State = new GeneratorState(seed, 0);
}
