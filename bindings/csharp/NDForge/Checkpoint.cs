using NDForge.Interop;

namespace NDForge;

/// <summary>An array in a file.</summary>
/// <param name="Name">If the file has no names, <c>arr_0</c>, <c>arr_1</c> and so on.</param>
/// <param name="Shape">The size of each axis.</param>
/// <param name="DType">Null if ndforge cannot load the array.</param>
/// <param name="TypeName">Such as <c>float32</c>, or else the file's word: <c>F8_E5M2</c>.</param>
public sealed record CheckpointEntry(
    string Name, IReadOnlyList<long> Shape, DType? DType, string TypeName);

/// <summary>A file of arrays: safetensors, MXNet's <c>.params</c> or NumPy's <c>.npy</c>.</summary>
/// <remarks>
/// An open checkpoint goes on reading the same file even if a save replaces that. Threads may share
/// one.
/// </remarks>
public sealed unsafe class Checkpoint : IDisposable
{
    private readonly CheckpointHandle _handle;

    private Checkpoint(nint pointer)
    {
        _handle = new(pointer);
        using var lease = new Lease(_handle);
        Native.Check(Native.NDFCheckpointList(pointer, out int count, out StoredArray* stored));
        Entries = Array.ConvertAll(
            new ReadOnlySpan<StoredArray>(stored, count).ToArray(), Describe);

        Native.Check(
            Native.NDFCheckpointGetMetadata(pointer, out count, out nint* keys, out nint* values));
        Dictionary<string, string> metadata = [];
        for (int i = 0; i < count; i++)
        {
            metadata[Native.ReadString(keys[i])] = Native.ReadString(values[i]);
        }

        Metadata = metadata;
    }

    /// <summary>Describes every array, in the file's order.</summary>
    public IReadOnlyList<CheckpointEntry> Entries { get; }

    /// <summary>The strings that a safetensors file was saved with.</summary>
    public IReadOnlyDictionary<string, string> Metadata { get; }

    /// <summary>Saves arrays to the disk. A failure leaves any old file whole.</summary>
    /// <param name="path">
    /// Its extension chooses the format: <c>.safetensors</c>, <c>.params</c>, or <c>.npy</c> for
    /// one array.
    /// </param>
    /// <param name="arrays">By name, with any layouts and on any devices.</param>
    /// <param name="metadata">Strings to keep with them, in a safetensors file.</param>
    /// <exception cref="ArgumentException">The format cannot hold what was given.</exception>
    /// <exception cref="IOException">The file cannot be written.</exception>
    /// <exception cref="UnauthorizedAccessException">Permission is denied.</exception>
    public static void Save(
        string path,
        IEnumerable<KeyValuePair<string, NDArray>> arrays,
        IReadOnlyDictionary<string, string>? metadata = null)
    {
        using var named = new NamedArrays(arrays);
        (string[] keys, string[] values) = Split(metadata);
        Native.Check(Native.NDFCheckpointSave(
            Native.CheckString(path), named.Names.Length, named.Names, named.Pointers,
            keys.Length, keys, values));
    }

    /// <summary>Opens a file in any of the formats, and reads only its header.</summary>
    /// <exception cref="ArgumentException">It is damaged; the message says how.</exception>
    /// <exception cref="IOException">The file cannot be read.</exception>
    /// <exception cref="UnauthorizedAccessException">Permission is denied.</exception>
    public static Checkpoint Open(string path)
    {
        Native.Check(Native.NDFCheckpointOpen(Native.CheckString(path), out nint pointer));
        return new(pointer);
    }

    /// <summary>Opens a file, and does <see cref="ReadAll"/>.</summary>
    /// <returns>New arrays to dispose, by name.</returns>
    public static Dictionary<string, NDArray> Load(string path, Device? device = null)
    {
        using Checkpoint checkpoint = Open(path);
        return checkpoint.ReadAll(device);
    }

    /// <summary>Opens a file, and does <see cref="ReadInto"/>.</summary>
    public static void LoadInto(string path, IEnumerable<KeyValuePair<string, NDArray>> arrays)
    {
        using Checkpoint checkpoint = Open(path);
        checkpoint.ReadInto(arrays);
    }

    /// <summary>Reads one array, by default onto the CPU.</summary>
    /// <exception cref="KeyNotFoundException">No array has the name.</exception>
    /// <exception cref="NotSupportedException">ndforge lacks its dtype.</exception>
    public NDArray Read(string name, Device? device = null) => Read([name], device)[name];

    /// <summary>Reads the named arrays and no others, by default onto the CPU.</summary>
    /// <returns>New arrays to dispose, by name.</returns>
    /// <exception cref="KeyNotFoundException">No array has one of the names.</exception>
    /// <exception cref="NotSupportedException">ndforge lacks the dtype of one.</exception>
    public Dictionary<string, NDArray> Read(IEnumerable<string> names, Device? device = null)
    {
        ArgumentNullException.ThrowIfNull(names);
        string[] chosen = [.. names.Select(name => Native.CheckString(name)).Distinct()];
        var pointers = new nint[chosen.Length];
        Native.Check(Native.NDFCheckpointRead(
            _handle, chosen.Length, chosen, device ?? Device.Cpu, pointers));
        return chosen.Zip(pointers, (name, pointer) => (name, new NDArray(pointer))).ToDictionary();
    }

    /// <summary>Reads every array, by default onto the CPU.</summary>
    /// <returns>New arrays to dispose, by name.</returns>
    public Dictionary<string, NDArray> ReadAll(Device? device = null) =>
        Read(Entries.Select(entry => entry.Name), device);

    /// <summary>Checks every array, then fills each with the stored one of its name.</summary>
    /// <param name="arrays">With the stored shapes and dtypes, and any layouts and devices.</param>
    /// <exception cref="ArgumentException">An array does not fit.</exception>
    /// <exception cref="KeyNotFoundException">No stored array has one of the names.</exception>
    public void ReadInto(IEnumerable<KeyValuePair<string, NDArray>> arrays)
    {
        using var named = new NamedArrays(arrays);
        Native.Check(Native.NDFCheckpointRead(
            _handle, named.Names.Length, named.Names, Device.Cpu, named.Pointers));
    }

    /// <summary>Closes the file, once no call is reading it.</summary>
    public void Dispose() => _handle.Dispose();

    internal static (string[] Keys, string[] Values) Split(
        IReadOnlyDictionary<string, string>? metadata)
    {
        KeyValuePair<string, string>[] pairs = [.. metadata ?? new Dictionary<string, string>()];
        return (
            Array.ConvertAll(pairs, pair => Native.CheckString(pair.Key, nameof(metadata))),
            Array.ConvertAll(pairs, pair => Native.CheckString(pair.Value, nameof(metadata))));
    }

    private static CheckpointEntry Describe(StoredArray stored) => new(
        Native.ReadString(stored.Name),
        new ReadOnlySpan<long>(stored.Shape, stored.Rank).ToArray(),
        stored.DType < 0 ? null : (DType)stored.DType,
        Native.ReadString(stored.TypeName));
}
