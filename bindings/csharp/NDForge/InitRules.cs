using System.Runtime.CompilerServices;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Initializes a model's parameters, choosing each one's initializer from its name.
/// </summary>
/// <remarks>
/// Patterns from <see cref="Add"/> come first, in order. Then come MXNet's conventions for names
/// that start with <c>upsampling</c> or <c>stn_loc</c>, or end with <c>bias</c>, <c>gamma</c>,
/// <c>beta</c>, <c>moving_mean</c>, <c>moving_var</c> or <c>weight</c>. Any other name is an error,
/// as is a 1-d <c>weight</c>, such as a layer norm's gain, that no pattern covers.
/// </remarks>
public sealed unsafe class InitRules : IDisposable
{
    private const int PartialFlag = 1; // NDF_INIT_PARTIAL

    private readonly InitRulesHandle _handle;

    // The engine's rules must not be read while a pattern is being added.
    private readonly Lock _lock = new();

    /// <summary>Creates rules with no patterns.</summary>
    /// <param name="weightInitializer">
    /// For a <c>weight</c> of two or more dimensions, or null for the default <see cref="Xavier"/>.
    /// </param>
    public InitRules(Initializer? weightInitializer = null)
    {
        var created = new StrongBox<nint>();
        if (weightInitializer is null)
        {
            Native.Check(Native.NDFInitRulesCreate(0, [], 0, out created.Value));
        }
        else
        {
            weightInitializer.Bind(null, null, created, static (op, values, rules) => Native.Check(
                Native.NDFInitRulesCreate(op.Handle, values, values.Length, out rules.Value)));
        }

        _handle = new InitRulesHandle(created.Value);
    }

    /// <summary>Adds a pattern, which applies where no earlier one does.</summary>
    /// <param name="pattern">
    /// Must match a whole name. <c>*</c> stands for any run of characters and <c>?</c> for any one;
    /// a backslash makes the next character stand for itself.
    /// </param>
    /// <param name="initializer">What fills the parameters that match.</param>
    public void Add(string pattern, Initializer initializer)
    {
        Native.CheckString(pattern);
        ArgumentNullException.ThrowIfNull(initializer);
        lock (_lock)
        {
            initializer.Bind(null, null, _handle, (op, arguments, rules) => Native.Check(
                Native.NDFInitRulesAdd(rules, pattern, op.Handle, arguments, arguments.Length)));
        }
    }

    /// <summary>Tells which initializer a parameter of this name and rank would get.</summary>
    /// <returns>Its <see cref="Initializer.Name"/>.</returns>
    /// <exception cref="ArgumentException">No rule covers the parameter.</exception>
    public string Choose(string name, int rank)
    {
        lock (_lock)
        {
            Native.Check(
                Native.NDFInitRulesChoose(_handle, Native.CheckString(name), rank, out nint op));
            return Op.NameOf(op);
        }
    }

    /// <summary>
    /// Fills each parameter from <see cref="Generator.Named"/> of its name, so that its values
    /// depend on nothing else in the model. All are checked before any is written.
    /// </summary>
    /// <remarks>
    /// An array that is given under several names is filled once, from the generator of the last.
    /// A pattern on any of them applies, and patterns that disagree are an error.
    /// </remarks>
    /// <param name="parameters">The arrays, by name.</param>
    /// <param name="generator">
    /// Supplies the seed, and does not advance. If null or <see cref="Generator.Default"/>, the
    /// seed comes from one draw of the default generator, so two such calls differ.
    /// </param>
    /// <param name="shards">Places the arrays that are only a part of their parameter.</param>
    /// <param name="partial">
    /// Whether these are only part of a model. If not, each pattern must match one of them.
    /// </param>
    /// <param name="cancellationToken">Leaves each array either complete or untouched.</param>
    /// <exception cref="ArgumentException">
    /// A parameter fits no rule or not its shard, or a pattern matches nothing.
    /// </exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public void Apply(
        IEnumerable<KeyValuePair<string, NDArray>> parameters,
        Generator? generator = null,
        IReadOnlyDictionary<string, Shard>? shards = null,
        bool partial = false,
        CancellationToken cancellationToken = default)
    {
        using var named = new NamedArrays(parameters);
        using var generatorLease = new Lease(generator?.Handle);
        if (shards?.Keys.Except(named.Names).FirstOrDefault() is { } stray)
        {
            throw new ArgumentException($"'{stray}' is not a parameter.", nameof(shards));
        }

        Shard?[] places = Array.ConvertAll(named.Names, name => shards?.GetValueOrDefault(name));
        OpValue[] values = Array.ConvertAll(places, place => place?.Value ?? default);
        nint source = generatorLease.Pointer;
        lock (_lock)
        {
            new ProgressRelay(null, cancellationToken).Run(context => Native.NDFInitRulesApplyWith(
                _handle, values.Length, named.Names, named.Pointers, values, source,
                partial ? PartialFlag : 0, ProgressRelay.Callback, context));
        }

        GC.KeepAlive(places);
    }

    /// <summary>Frees the rules, once no call is using them.</summary>
    public void Dispose() => _handle.Dispose();
}
