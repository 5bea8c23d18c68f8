using System.Runtime.CompilerServices;
using NDForge.Interop;

namespace NDForge;

/// <summary>
/// Optional sizes or axes: <c>1</c>, <c>[0, 2]</c>, a span or an array. Unlike a span, it tells
/// <c>[]</c> from <see langword="default"/>, which leaves the argument out.
/// </summary>
[CollectionBuilder(typeof(Dims), nameof(Create))]
public readonly ref struct Dims
{
    private readonly long? _only;
    private readonly bool _isList;

    private Dims(long only) => _only = only;

    private Dims(ReadOnlySpan<long> items)
    {
        Items = items;
        _isList = true;
    }

    internal ReadOnlySpan<long> Items { get; }

    /// <summary>Holds one integer.</summary>
    public static implicit operator Dims(long only) => new(only);

    /// <summary>Borrows a span.</summary>
    public static implicit operator Dims(ReadOnlySpan<long> items) => new(items);

    /// <summary>Borrows a span.</summary>
    public static implicit operator Dims(Span<long> items) => new(items);

    /// <summary>Borrows an array. Null leaves the argument out.</summary>
    public static implicit operator Dims(long[]? items) => items is null ? default : new(items);

    /// <summary>Borrows the items of a collection expression.</summary>
    public static Dims Create(ReadOnlySpan<long> items) => new(items);

    /// <summary>Goes through the integers.</summary>
    public ReadOnlySpan<long>.Enumerator GetEnumerator() =>
        (_only is { } only ? new[] { only } : Items).GetEnumerator();

    internal static Dims FromMemory(ReadOnlyMemory<long>? items) =>
        items is { } given ? new(given.Span) : default;

    internal ReadOnlyMemory<long>? ToMemory() =>
        _isList ? Items.ToArray()
        : _only is { } only ? new[] { only }
        : default(ReadOnlyMemory<long>?);

    internal unsafe OpValue ToValue(long* pinnedItems) =>
        _isList ? OpValue.Of(pinnedItems, Items.Length) : OpValue.Of(_only);
}
