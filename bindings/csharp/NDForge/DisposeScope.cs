namespace NDForge;

/// <summary>Disposes the arrays that are created between its start and its end.</summary>
/// <remarks>
/// Scopes nest. A scope covers the code inside it and all that this calls. It leaves alone other
/// threads, tasks and the bodies of parallel loops, and continuations from elsewhere that happen to
/// run on its thread. It is a <see langword="ref"/> struct so that the compiler refuses to carry it
/// across an <see langword="await"/>.
/// </remarks>
/// <example>
/// <code>
/// using var scope = new DisposeScope();
/// return scope.Keep(Rand.Normal(shape: [64, 32]).Transpose().To(DType.Float16));
/// </code>
/// </example>
public readonly ref struct DisposeScope : IDisposable
{
    // A continuation that runs inline brings its own value of this, unlike a thread-static field.
    private static readonly AsyncLocal<Frame?> s_innermost = new();

    private readonly Frame? _frame;

    /// <summary>Starts a scope inside the current one, if there is any.</summary>
    public DisposeScope()
        : this(ownsArrays: true)
    {
    }

    private DisposeScope(bool ownsArrays) =>
        s_innermost.Value = _frame = new Frame(Innermost, ownsArrays);

    private static Frame? Innermost =>
        s_innermost.Value is { IsCallers: true } frame ? frame : null;

    /// <summary>
    /// Keeps new arrays out of the open scopes, until the result is disposed. Use it for an array
    /// that is made on first use and then kept, as in a <see cref="Lazy{T}"/> or a static field.
    /// </summary>
    public static DisposeScope Suspend() => new(ownsArrays: false);

    /// <summary>
    /// Lets an array of this scope outlive it. The enclosing scope owns it from now on, or the
    /// caller if there is none. An array from elsewhere keeps its owner.
    /// </summary>
    /// <returns><paramref name="array"/>.</returns>
    public NDArray Keep(NDArray array)
    {
        ArgumentNullException.ThrowIfNull(array);
        if (_frame is not null && _frame.Remove(array))
        {
            _frame.Outer?.Add(array);
        }

        return array;
    }

    /// <summary>
    /// Takes an array out of this scope and those around it. The caller disposes it.
    /// </summary>
    /// <returns><paramref name="array"/>.</returns>
    public NDArray Detach(NDArray array)
    {
        ArgumentNullException.ThrowIfNull(array);
        for (Frame? frame = _frame; frame is not null; frame = frame.Outer)
        {
            frame.Remove(array);
        }

        return array;
    }

    /// <summary>Ends this scope, and any still open inside it, and disposes their arrays.</summary>
    public void Dispose()
    {
        if (_frame is not { IsOpen: true })
        {
            return;
        }

        for (Frame? inner = s_innermost.Value; inner?.Depth > _frame.Depth; inner = inner.Outer)
        {
            inner.Close();
        }

        s_innermost.Value = _frame.Outer;
        _frame.Close();
    }

    internal static void Track(NDArray array) => Innermost?.Add(array);

    private sealed class Frame(Frame? outer, bool ownsArrays)
    {
        // A thread keeps one emptied list for its next scope, unless that has grown long.
        private const int FirstCapacity = 32;
        private const int MostReusedCapacity = 1024;

        [ThreadStatic]
        private static List<NDArray>? t_spare;

        private readonly Thread _thread = Thread.CurrentThread;
        private readonly int? _task = Task.CurrentId;
        private List<NDArray>? _arrays = ownsArrays ? TakeList() : null;

        public Frame? Outer => outer;

        public int Depth { get; } = (outer?.Depth ?? 0) + 1;

        public bool IsOpen { get; private set; } = true;

        // Work that is started in a scope inherits its frame but may outlive it. The task counts
        // too, or an array's owner would depend on which thread a scheduler chose.
        public bool IsCallers => _thread == Thread.CurrentThread && _task == Task.CurrentId;

        public void Add(NDArray array)
        {
            if (_arrays is not { } arrays)
            {
                return;
            }

            // A long loop that disposes its own arrays must not grow the list without bound.
            if (arrays.Count == arrays.Capacity)
            {
                arrays.RemoveAll(static tracked => tracked.IsDisposed);
                arrays.EnsureCapacity(2 * arrays.Count);
            }

            arrays.Add(array);
        }

        public bool Remove(NDArray array) => _arrays?.Remove(array) ?? false;

        public void Close()
        {
            IsOpen = false;
            if (_arrays is not { } arrays)
            {
                return;
            }

            _arrays = null;
            foreach (NDArray array in arrays)
            {
                array.DisposeWithScope();
            }

            if (arrays.Capacity <= MostReusedCapacity)
            {
                arrays.Clear();
                t_spare = arrays;
            }
        }

        private static List<NDArray> TakeList()
        {
            List<NDArray> list = t_spare ?? new(FirstCapacity);
            t_spare = null;
            return list;
        }
    }
}
