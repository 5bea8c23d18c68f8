using System.Text.RegularExpressions;

namespace NDForge.Interop;

/// <summary>Puts C#'s names for ops and arguments in place of the engine's.</summary>
internal static partial class ErrorText
{
    /// <summary>Respells a message, but for any name that the caller knows as it is.</summary>
    public static string Respell(string message, string? kept = null) => Words().Replace(
        message, match => match.Value == kept ? kept : SpellingOf(match.Value) ?? match.Value);

    private static string? SpellingOf(string word) => word switch
    {
        "out" => "destination",
        "create_graph" => "createGraph",
        "retain_graph" => "retainGraph",
        "no_grad" => "Autograd.NoGrad()",
        "set requires_grad" => "set RequiresGrad",
        _ => Ops.SpellingOf(word),
    };

    // Quoted text is the caller's own. It is matched whole, as is a dotted name or a path, so that
    // nothing inside is respelled. The English uses of "out" are matched with their neighbours.
    [GeneratedRegex("""
        "(?:\\.|[^"\\])*"
        | \bout\ of\b | \(out,\ in\b | \b(?:left|leaves?|comes?|r[au]ns?)(?:\ it|\ them)?\ out\b
        | \bset\ requires_grad\b
        | \w+(?:[./-]\w+)*
        """, RegexOptions.IgnorePatternWhitespace)]
    private static partial Regex Words();
}
