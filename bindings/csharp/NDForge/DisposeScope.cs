namespace NDForge;

/// <summary>Disposes the arrays that this thread creates between its start and its end.</summary>
/// <remarks>
/// Scopes nest. A scope belongs to one thread, and is a <see langword="ref"/> struct so that the
/// compiler refuses to carry it across an <see langword="await"/>.
/// </remarks>
/// <example>
/// <code>
/// using var scope = new DisposeScope();
/// return scope.Keep(Rand.Normal(shape: [64, 32]).Transpose().To(DType.Float16));
/// </code>
/// </example>
public readonly ref struct DisposeScope : IDisposable
{
    [ThreadStatic]
    private static Frame? t_innermost;

    private readonly Frame? _frame;

    /// <summary>Starts a scope inside the current one, if there is any.</summary>
    public DisposeScope() => _frame = t_innermost = new Frame(t_innermost);

    /// <summary>
    /// Lets an array of this scope outlive it. The enclosing scope owns it from now on, or the
    /// caller if there is none. An array from elsewhere keeps its owner.
    /// </summary>
    /// <returns><paramref name="array"/>.</returns>
    public NDArray Keep(NDArray array)
    {
        ArgumentNullException.ThrowIfNull(array);
        if (_frame is not null && _frame.Arrays.Remove(array))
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
            frame.Arrays.Remove(array);
        }

        return array;
    }

    /// <summary>Ends this scope, and any still open inside it, and disposes their arrays.</summary>
    public void Dispose()
    {
        while (_frame is { IsOpen: true } && t_innermost is { } innermost)
        {
            t_innermost = innermost.Outer;
            innermost.Close();
        }
    }

    internal static void Track(NDArray array) => t_innermost?.Add(array);

    private sealed class Frame(Frame? outer)
    {
        public Frame? Outer => outer;

        public List<NDArray> Arrays { get; } = [];

        public bool IsOpen { get; private set; } = true;

        public void Add(NDArray array)
        {
            // A long loop that disposes its own arrays must not grow the list without bound.
            if (Arrays.Count == Arrays.Capacity)
            {
                Arrays.RemoveAll(static tracked => tracked.IsDisposed);
                Arrays.EnsureCapacity(2 * Arrays.Count);
            }

            Arrays.Add(array);
        }

        public void Close()
        {
            IsOpen = false;
            Arrays.ForEach(static array => array.Dispose());
            Arrays.Clear();
        }
    }
}
