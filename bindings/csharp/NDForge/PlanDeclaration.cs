using System.ComponentModel;
using System.Globalization;
using System.Numerics;
using System.Runtime.InteropServices;
using NDForge.Interop;

namespace NDForge;

/// <summary>A parameter or pattern that awaits its filler. Each method returns the plan.</summary>
/// <remarks>A setting that is left out, or null, takes the default of docs/plans.md.</remarks>
public sealed class PlanDeclaration
{
    private const string LoneLow = "A lone argument would be low, but in MXNet it is the scale; "
        + "name it, or for a scale s give (-s, s)";

    private const string LoneLoc = "A lone argument would be loc, but in MXNet it is the scale; "
        + "name it, or for a scale s give (0, s)";

    private const string LoneScale = "A lone argument would be scale, which is divided by the "
        + "fan-in, but in PyTorch it is the gain or the slope; name it, as in (scale: s)";

    private readonly Plan _plan;
    private readonly string _owner;
    private readonly bool _isRule;

    internal PlanDeclaration(Plan plan, string owner, bool isRule) =>
        (_plan, _owner, _isRule) = (plan, owner, isRule);

    /// <summary>One value everywhere.</summary>
    public Plan Constant(Scalar? value = null) => Fill("constant", ("value", value));

    /// <summary>Uniform on <c>[low, high)</c>.</summary>
    public Plan Uniform(double? low = null, double? high = null) =>
        Fill("uniform", ("low", low), ("high", high));

    /// <summary>Normal with mean <c>loc</c> and standard deviation <c>scale</c>.</summary>
    public Plan Normal(double? loc = null, double? scale = null) =>
        Fill("normal", ("loc", loc), ("scale", scale));

    /// <summary>Uniform within <c>sqrt(scale / fan_in)</c> of 0.</summary>
    public Plan Xavier(double? scale = null) => Fill("xavier", ("scale", scale));

    /// <summary>Normal with standard deviation <c>sqrt(scale / fan_in)</c>.</summary>
    public Plan Msra(double? scale = null) => Fill("msra", ("scale", scale));

    /// <summary>Makes one unnamed setting a compile-time error.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    [Obsolete(LoneLow, error: true)]
    public Plan Uniform(double? ambiguous) => throw new NotSupportedException();

    /// <summary>Makes one unnamed setting a compile-time error.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    [Obsolete(LoneLoc, error: true)]
    public Plan Normal(double? ambiguous) => throw new NotSupportedException();

    /// <summary>Makes one unnamed setting a compile-time error.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    [Obsolete(LoneScale, error: true)]
    public Plan Xavier(double ambiguous) => throw new NotSupportedException();

    /// <summary>Makes one unnamed setting a compile-time error.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    [Obsolete(LoneScale, error: true)]
    public Plan Msra(double ambiguous) => throw new NotSupportedException();

    /// <summary>Any initializer, with its settings.</summary>
    public Plan Fill(Initializer initializer)
    {
        EndRule();
        ArgumentNullException.ThrowIfNull(initializer);
        initializer.Bind(
            null, null, this,
            static (op, values, self) => Native.Check(self.Attach(op.Name, null, values)));
        return _plan;
    }

    /// <summary>Any filler, by name.</summary>
    /// <param name="type">Such as <c>truncated_normal</c>, in any letter case.</param>
    /// <param name="settings">Named numbers, strings or lists of integers.</param>
    /// <exception cref="ArgumentException">The type or a setting is unknown or invalid.</exception>
    public Plan Fill(string type, params ReadOnlySpan<(string Name, object? Value)> settings)
    {
        EndRule();
        Native.CheckString(type);
        var keys = new string[settings.Length];
        var values = new OpValue[settings.Length];
        List<nint> texts = [];
        try
        {
            for (int i = 0; i < settings.Length; i++)
            {
                keys[i] = Native.CheckString(settings[i].Name, nameof(settings));
                values[i] = ValueOf(keys[i], settings[i].Value, texts);
            }

            Native.CheckVerbatim(Attach(type, keys, values));
            return _plan;
        }
        finally
        {
            texts.ForEach(Marshal.FreeCoTaskMem);
        }
    }

    private static OpValue ValueOf(string name, object? value, List<nint> texts)
    {
        OpValue Text(string text)
        {
            texts.Add(Marshal.StringToCoTaskMemUTF8(Native.CheckString(text, name)));
            return OpValue.OfText(texts[^1]);
        }

        OpValue List(IEnumerable<long> items) => Text(
            $"[{string.Join(',', items.Select(n => n.ToString(CultureInfo.InvariantCulture)))}]");

        return value switch
        {
            null => default,
            Scalar scalar => scalar.Value,
            bool flag => OpValue.Of(flag),
            ulong large => OpValue.Of(large),
            sbyte or byte or short or ushort or int or uint or long =>
                OpValue.Of(Convert.ToInt64(value, CultureInfo.InvariantCulture)),
            float or double or decimal =>
                OpValue.Of(Convert.ToDouble(value, CultureInfo.InvariantCulture)),
            Complex number => OpValue.Of(number),
            string text => Text(text),
            IEnumerable<long> items => List(items),
            IEnumerable<int> items => List(items.Select(n => (long)n)),
            _ => throw new ArgumentTypeException(
                $"{name} must be a number, a string or a list of integers, not {value.GetType()}."),
        };
    }

    // Even if the filler is then refused, since that is not silent.
    private void EndRule()
    {
        if (_isRule)
        {
            _plan.EndRule(_owner);
        }
    }

    private int Attach(string type, string[]? keys, ReadOnlySpan<OpValue> values) =>
        _isRule
            ? Native.NDFPlanAddRule(_plan.Handle, _owner, type, values.Length, keys, values)
            : Native.NDFPlanSetFiller(_plan.Handle, _owner, type, values.Length, keys, values);
}
