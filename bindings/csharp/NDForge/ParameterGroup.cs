using NDForge.Interop;

namespace NDForge;

/// <summary>Parameters of an <see cref="Optimizer"/> that share a rule and its settings.</summary>
public sealed class ParameterGroup
{
    private readonly OptimizerHandle _optimizer;
    private readonly int _index;
    private readonly UpdateRule _rule;

    internal ParameterGroup(OptimizerHandle optimizer, int index, UpdateRule rule) =>
        (_optimizer, _index, _rule) = (optimizer, index, rule);

    /// <summary>The learning rate, which may be changed between steps.</summary>
    public double LearningRate
    {
        get => Get("lr").ToDouble();
        set => Native.Check(
            Native.NDFOptimizerSetSetting(_optimizer, _index, "lr", OpValue.Of(value)));
    }

    /// <summary>The rule, with the settings that the next step will use.</summary>
    public UpdateRule Rule => _rule.WithSettings(Get);

    /// <summary>Changes a setting for later steps.</summary>
    /// <param name="name">As the engine spells it, such as <c>weight_decay</c>.</param>
    /// <param name="value">A number or a bool, or null for the default.</param>
    /// <exception cref="ArgumentException">The value does not fit.</exception>
    public void Set(string name, Scalar? value) => Native.CheckVerbatim(
        Native.NDFOptimizerSetSetting(
            _optimizer, _index, Native.CheckString(name), OpValue.Of(value)));

    private OpValue Get(string name)
    {
        Native.Check(Native.NDFOptimizerGetSetting(_optimizer, _index, name, out OpValue value));
        return value;
    }
}
