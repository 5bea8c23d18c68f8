using NDForge.Interop;

namespace NDForge;

/// <summary>Steps a model's parameters together, in place, and keeps their state.</summary>
/// <example>
/// <code>
/// using var optimizer = new Optimizer(new Adam(learningRate: 1e-3), [weight, bias]);
/// optimizer.ZeroGrad();
/// loss.Backward();
/// optimizer.Step();
/// </code>
/// </example>
public sealed unsafe class Optimizer : IDisposable
{
    private const int EveryGroup = -1;

    private readonly OptimizerHandle _handle;
    private readonly List<ParameterGroup> _groups = [];

    /// <summary>Creates an optimizer whose parameters are known by their positions.</summary>
    /// <param name="rule">The formula and settings of the first group.</param>
    /// <param name="parameters">Their memory stays alive as long as the optimizer does.</param>
    /// <exception cref="ArgumentException">A setting or a parameter does not fit.</exception>
    public Optimizer(UpdateRule rule, IEnumerable<NDArray> parameters)
        : this() => AddGroup(rule, parameters);

    /// <summary>Creates an optimizer whose parameters have names.</summary>
    /// <inheritdoc cref="Optimizer(UpdateRule, IEnumerable{NDArray})"/>
    public Optimizer(UpdateRule rule, IEnumerable<KeyValuePair<string, NDArray>> parameters)
        : this() => AddGroup(rule, parameters);

    private Optimizer()
    {
        Native.Check(Native.NDFOptimizerCreate(out nint pointer));
        _handle = new OptimizerHandle(pointer);
    }

    /// <summary>The groups, in the order in which they were added.</summary>
    public IReadOnlyList<ParameterGroup> Groups => _groups;

    /// <summary>The learning rate of every group.</summary>
    /// <exception cref="ArgumentException">
    /// It is read while the groups differ. Use each one of <see cref="Groups"/> then.
    /// </exception>
    public double LearningRate
    {
        get
        {
            Native.Check(Native.NDFOptimizerGetSetting(_handle, EveryGroup, "lr", out OpValue rate));
            return rate.ToDouble();
        }

        set => Native.Check(
            Native.NDFOptimizerSetSetting(_handle, EveryGroup, "lr", OpValue.Of(value)));
    }

    /// <summary>Adds parameters with a rule and settings of their own.</summary>
    /// <exception cref="ArgumentException">A setting or a parameter does not fit.</exception>
    public ParameterGroup AddGroup(UpdateRule rule, IEnumerable<NDArray> parameters)
    {
        ArgumentNullException.ThrowIfNull(parameters);
        NDArray[] arrays = [.. parameters];
        using var handles = new HandleList(arrays);
        return AddGroup(rule, null, new ReadOnlySpan<nint>(handles.Items, arrays.Length));
    }

    /// <inheritdoc cref="AddGroup(UpdateRule, IEnumerable{NDArray})"/>
    public ParameterGroup AddGroup(
        UpdateRule rule, IEnumerable<KeyValuePair<string, NDArray>> parameters)
    {
        using var named = new NamedArrays(parameters);
        return AddGroup(rule, named.Names, named.Pointers);
    }

    /// <summary>Updates each parameter that has a gradient.</summary>
    /// <exception cref="ArgumentException">One does not fit. Then none is changed.</exception>
    public void Step() => Native.Check(Native.NDFOptimizerStep(_handle, 0, null, null));

    /// <summary>The same, with these gradients in place of the parameters' own.</summary>
    /// <param name="gradients">One for each parameter, in order. Null skips a parameter.</param>
    /// <exception cref="ArgumentException">One does not fit. Then none is changed.</exception>
    public void Step(ReadOnlySpan<NDArray?> gradients)
    {
        using var handles = new HandleList(gradients);
        Native.Check(Native.NDFOptimizerStep(_handle, gradients.Length, null, handles.Items));
    }

    /// <summary>Drops the parameters' gradients.</summary>
    public void ZeroGrad() => Native.Check(Native.NDFOptimizerZeroGrad(_handle));

    /// <summary>
    /// Gives the settings, step counts and state, which later steps leave as they are. Every name
    /// starts with <c>optimizer.</c>, so they can share a file with the weights.
    /// </summary>
    /// <returns>New arrays to dispose.</returns>
    public Dictionary<string, NDArray> StateDict()
    {
        Native.Check(
            Native.NDFOptimizerGetState(_handle, out int count, out nint* names, out nint* arrays));
        Dictionary<string, NDArray> state = new(count);
        for (int i = 0; i < count; i++)
        {
            state[Native.ReadString(names[i])] = new NDArray(arrays[i]);
        }

        return state;
    }

    /// <summary>Copies in what <see cref="StateDict"/> gave, from any device.</summary>
    /// <param name="state">Names that do not start with <c>optimizer.</c> are ignored.</param>
    /// <exception cref="ArgumentException">It does not fit. Then nothing is changed.</exception>
    public void LoadStateDict(IEnumerable<KeyValuePair<string, NDArray>> state)
    {
        using var named = new NamedArrays(state);
        Native.Check(
            Native.NDFOptimizerSetState(_handle, named.Names.Length, named.Names, named.Pointers));
    }

    /// <summary>Frees the state, once no call is using it.</summary>
    public void Dispose() => _handle.Dispose();

    private ParameterGroup AddGroup(UpdateRule rule, string[]? names, ReadOnlySpan<nint> weights)
    {
        ArgumentNullException.ThrowIfNull(rule);
        OpValue[] settings = rule.ToSettings();
        lock (_groups)
        {
            Native.Check(Native.NDFOptimizerAddGroup(
                _handle, rule.Op.Handle, settings, settings.Length, weights.Length, names,
                weights));
            _groups.Add(new ParameterGroup(_handle, _groups.Count, rule));
            return _groups[^1];
        }
    }
}
