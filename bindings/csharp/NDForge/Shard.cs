using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Where an array sits in a larger one that may never exist in one place. A sampler or initializer
/// given a shard writes what the larger array would hold there.
/// </summary>
public sealed class Shard
{
    /// <summary>Places an array at <paramref name="offset"/> in a larger one.</summary>
    /// <param name="fullShape">The shape of the larger array.</param>
    /// <param name="offset">The index there of the shard's first element.</param>
    /// <exception cref="ArgumentException">The two differ in length.</exception>
    public Shard(ReadOnlySpan<long> fullShape, ReadOnlySpan<long> offset)
    {
        if (fullShape.Length != offset.Length)
        {
            throw new ArgumentException(
                $"The full shape has {fullShape.Length} axes, but the offset has {offset.Length}.",
                nameof(offset));
        }

        // On the pinned heap, so that any number of shards can go to the engine in one call.
        Items = GC.AllocateArray<long>(2 * offset.Length, pinned: true);
        fullShape.CopyTo(Items);
        offset.CopyTo(Items.AsSpan(offset.Length));
    }

    /// <summary>The shape of the larger array.</summary>
    public ReadOnlySpan<long> FullShape => Items.AsSpan(..Rank);

    /// <summary>The index in the larger array of the shard's first element.</summary>
    public ReadOnlySpan<long> Offset => Items.AsSpan(Rank..);

    internal int Rank => Items.Length / 2;

    // As the engine takes them: the full shape, then the offset.
    internal long[] Items { get; }

    // It lasts as long as this object does.
    internal unsafe OpValue Value
    {
        get
        {
            fixed (long* items = Items)
            {
                return OpValue.OfShard(this, items);
            }
        }
    }

    /// <summary>Returns text such as <c>(64, 784) at (32, 0)</c>.</summary>
    public override string ToString() =>
        $"({string.Join(", ", Items[..Rank])}) at ({string.Join(", ", Items[Rank..])})";
}
