using System.Buffers;
using NDForge.Interop;

namespace NDForge;

/// <summary>What a plan knows of a parameter.</summary>
/// <param name="Name">Unique in the plan.</param>
/// <param name="Shape">The whole parameter's.</param>
/// <param name="DType">The type of its elements.</param>
public sealed record PlanParameter(string Name, IReadOnlyList<long> Shape, DType DType);

/// <summary>How far a plan has come in filling arrays.</summary>
/// <param name="BytesDone">The size of the arrays filled so far; on a GPU, queued so far.</param>
/// <param name="BytesTotal">The size of them all.</param>
public readonly record struct PlanProgress(long BytesDone, long BytesTotal);

/// <summary>A seed, parameters that have no memory yet, and how to fill them.</summary>
/// <remarks>
/// A parameter's bytes depend only on the seed and on its name, shape, dtype and filler. Threads
/// may share a plan.
/// </remarks>
public sealed unsafe class Plan : IDisposable
{
    // The patterns of rules that await their fillers.
    private readonly HashSet<string> _unfilled = [];

    /// <summary>Creates a plan with no parameters and no rules.</summary>
    /// <param name="seed">Decides every parameter's draws.</param>
    /// <param name="partial">
    /// Whether it declares only part of a model. If not, materializing or saving it throws while a
    /// rule matches no parameter.
    /// </param>
    public Plan(ulong seed, bool partial = false)
        : this(Adopt(Native.NDFPlanCreate(seed, out nint plan), plan)) =>
        Native.Check(Native.NDFPlanSetPartial(Handle, partial ? 1 : 0));

    private Plan(PlanHandle handle) => Handle = handle;

    /// <summary>Each parameter draws from this seed's <see cref="Generator.Named"/>.</summary>
    public ulong Seed
    {
        get
        {
            Native.Check(Native.NDFPlanGetSeed(Handle, out ulong seed));
            return seed;
        }
    }

    internal PlanHandle Handle { get; }

    /// <summary>Reads what <see cref="ToJson"/> gave, in any language.</summary>
    /// <exception cref="ArgumentException">It is not a plan; the message says where.</exception>
    public static Plan FromJson(string json) =>
        new(Adopt(Native.NDFPlanFromJson(Native.CheckString(json), out nint plan), plan));

    /// <summary>Reads what <see cref="Save"/> wrote, in any language.</summary>
    /// <exception cref="ArgumentException">It is not a plan; the message says where.</exception>
    /// <exception cref="IOException">The file cannot be read.</exception>
    /// <exception cref="UnauthorizedAccessException">Permission is denied.</exception>
    public static Plan Load(string path) =>
        new(Adopt(Native.NDFPlanLoad(Native.CheckString(path), out nint plan), plan));

    /// <summary>Declares a parameter. Unless it is given a filler, a rule fills it.</summary>
    public PlanDeclaration Variable(string name, ReadOnlySpan<long> shape, DType? dtype = null)
    {
        Native.Check(Native.NDFPlanDeclare(
            Handle, Native.CheckString(name), shape, shape.Length, (int?)dtype ?? -1));
        return new(this, name, isRule: false);
    }

    /// <summary>Starts a rule, which applies where no earlier one does.</summary>
    /// <param name="pattern">As for <see cref="InitRules.Add"/>.</param>
    /// <returns>What takes the filler. Until it has one, materializing and saving throw.</returns>
    public PlanDeclaration Rule(string pattern)
    {
        lock (_unfilled)
        {
            _unfilled.Add(Native.CheckString(pattern));
        }

        return new(this, pattern, isRule: true);
    }

    /// <summary>Describes one parameter.</summary>
    /// <exception cref="KeyNotFoundException">The plan has no such parameter.</exception>
    public PlanParameter GetParameter(string name)
    {
        using var lease = new Lease(Handle);
        Native.Check(Native.NDFPlanGetParameter(
            Handle, Native.CheckString(name), out long* shape, out int rank, out DType dtype));
        return new(name, new ReadOnlySpan<long>(shape, rank).ToArray(), dtype);
    }

    /// <summary>Describes every parameter, in order of declaration.</summary>
    public IReadOnlyList<PlanParameter> GetParameters()
    {
        using var lease = new Lease(Handle);
        Native.Check(Native.NDFPlanListParameters(Handle, out int count, out nint* names));
        return Array.ConvertAll(
            new ReadOnlySpan<nint>(names, count).ToArray(),
            name => GetParameter(Native.ReadString(name)));
    }

    /// <summary>Creates one parameter.</summary>
    public NDArray Materialize(string name, Device? device = null) =>
        Create([GetParameter(name)], device, null, null, default)[name];

    /// <summary>Creates the shard of a parameter that has this offset and shape.</summary>
    public NDArray Materialize(
        string name, ReadOnlySpan<long> offset, ReadOnlySpan<long> shape, Device? device = null)
    {
        PlanParameter shard = GetParameter(name) with { Shape = shape.ToArray() };
        return Create([shard], device, new() { [name] = offset.ToArray() }, null, default)[name];
    }

    /// <summary>Creates every parameter, as <see cref="MaterializeInto"/> fills them.</summary>
    /// <returns>New arrays to dispose, by name.</returns>
    public Dictionary<string, NDArray> MaterializeAll(
        Device? device = null,
        IProgress<PlanProgress>? progress = null,
        CancellationToken cancellationToken = default) =>
        Create(GetParameters(), device, null, progress, cancellationToken);

    /// <summary>Checks every array, then fills each with the parameter of its name.</summary>
    /// <param name="arrays">On any devices, and with any layouts.</param>
    /// <param name="offsets">For each array that is a shard, where it starts.</param>
    /// <param name="progress">Is told before the first array and after each.</param>
    /// <param name="cancellationToken">Leaves each array either complete or untouched.</param>
    /// <exception cref="ArgumentException">An array does not fit, or has no filler.</exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public void MaterializeInto(
        IEnumerable<KeyValuePair<string, NDArray>> arrays,
        IReadOnlyDictionary<string, long[]>? offsets = null,
        IProgress<PlanProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        RequireFillers();
        using var targets = new NamedArrays(arrays);
        if (offsets?.Keys.Except(targets.Names).FirstOrDefault() is { } stray)
        {
            throw new ArgumentException($"'{stray}' has an offset but no array.", nameof(offsets));
        }

        var values = new OpValue[targets.Names.Length];
        var pins = new MemoryHandle[values.Length];
        try
        {
            for (int i = 0; i < values.Length; i++)
            {
                if (offsets?.GetValueOrDefault(targets.Names[i]) is { } offset)
                {
                    pins[i] = offset.AsMemory().Pin();
                    values[i] = OpValue.Of((long*)pins[i].Pointer, offset.Length);
                }
            }

            new ProgressRelay(progress, cancellationToken).Run(context => Native.NDFPlanMaterialize(
                Handle, values.Length, targets.Names, targets.Pointers, values,
                ProgressRelay.Callback, context));
        }
        finally
        {
            Array.ForEach(pins, pin => pin.Dispose());
        }
    }

    /// <summary>Saves every parameter's values, with memory for the largest one only.</summary>
    /// <param name="path">Ends with <c>.safetensors</c>.</param>
    /// <param name="metadata">Strings to keep with the arrays.</param>
    /// <param name="progress">Is told before the first array and after each.</param>
    /// <param name="cancellationToken">Leaves any old file as it was.</param>
    /// <exception cref="IOException">The file cannot be written.</exception>
    /// <exception cref="UnauthorizedAccessException">Permission is denied.</exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public void MaterializeToFile(
        string path,
        IReadOnlyDictionary<string, string>? metadata = null,
        IProgress<PlanProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        RequireFillers();
        (string[] keys, string[] values) = Checkpoint.Split(metadata);
        var relay = new ProgressRelay(progress, cancellationToken);
        relay.Run(context => Native.NDFPlanMaterializeToFile(
            Handle, Native.CheckString(path), keys.Length, keys, values,
            ProgressRelay.Callback, context));
    }

    /// <summary>Returns the text that <see cref="Save"/> writes.</summary>
    public string ToJson()
    {
        RequireFillers();
        Native.Check(Native.NDFPlanToJson(Handle, out nint json));
        return Native.ReadString(json);
    }

    /// <summary>Writes the plan as JSON, replacing any file atomically.</summary>
    /// <exception cref="IOException">The file cannot be written.</exception>
    /// <exception cref="UnauthorizedAccessException">Permission is denied.</exception>
    public void Save(string path)
    {
        RequireFillers();
        Native.Check(Native.NDFPlanSave(Handle, Native.CheckString(path)));
    }

    /// <summary>Frees the plan, once no call is using it.</summary>
    public void Dispose() => Handle.Dispose();

    internal void EndRule(string pattern)
    {
        lock (_unfilled)
        {
            _unfilled.Remove(pattern);
        }
    }

    private static PlanHandle Adopt(int status, nint plan)
    {
        Native.CheckVerbatim(status);
        return new(plan);
    }

    private void RequireFillers()
    {
        lock (_unfilled)
        {
            if (_unfilled.Count > 0)
            {
                string pattern = _unfilled.First();
                throw new InvalidOperationException(
                    $"The rule '{pattern}' has no filler. Give it one, as in "
                    + $"plan.Rule(\"{pattern}\").Constant(0).");
            }
        }
    }

    private Dictionary<string, NDArray> Create(
        IEnumerable<PlanParameter> parameters,
        Device? device,
        Dictionary<string, long[]>? offsets,
        IProgress<PlanProgress>? progress,
        CancellationToken cancellationToken)
    {
        Dictionary<string, NDArray> arrays = [];
        try
        {
            foreach ((string name, IReadOnlyList<long> shape, DType dtype) in parameters)
            {
                arrays[name] = NDArray.Empty([.. shape], dtype, device);
            }

            MaterializeInto(arrays, offsets, progress, cancellationToken);
            return arrays;
        }
        catch
        {
            arrays.Values.ToList().ForEach(array => array.Dispose());
            throw;
        }
    }
}
