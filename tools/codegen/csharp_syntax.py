"""C#'s spelling of names, literals, blocks and documentation comments."""

import math
import re
from collections.abc import Iterable, Mapping
from xml.sax.saxutils import escape

Lines = list[str]

_KEYWORDS = re.compile(
    "abstract|as|base|bool|break|byte|case|catch|char|checked|class|const|continue|decimal|default"
    "|delegate|do|double|else|enum|event|explicit|extern|false|finally|fixed|float|for|foreach|goto"
    "|if|implicit|in|int|interface|internal|is|lock|long|namespace|new|null|object|operator|out"
    "|override|params|private|protected|public|readonly|ref|return|sbyte|sealed|short|sizeof"
    "|stackalloc|static|string|struct|switch|this|throw|true|try|typeof|uint|ulong|unchecked"
    "|unsafe|ushort|using|virtual|void|volatile|while"
)


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in re.split(r"[\W_]+", name))


def camel_case(name: str) -> str:
    """The name of a parameter or local, with an @ if it is a keyword."""
    pascal = pascal_case(name)
    camel = pascal[0].lower() + pascal[1:]
    return f"@{camel}" if _KEYWORDS.fullmatch(camel) else camel


def literal(value: bool | int | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if math.isnan(value):
        return "double.NaN"
    if math.isinf(value):
        return "double.PositiveInfinity" if value > 0 else "double.NegativeInfinity"
    return repr(value)


def indent(lines: Iterable[str]) -> Lines:
    return [f"    {line}" if line else line for line in lines]


def block(header: Lines, body: Lines) -> Lines:
    return [*header, "{", *indent(body), "}"]


def spaced(members: Iterable[Lines]) -> Lines:
    """Joins declarations with a blank line between them."""
    return [line for member in members if member for line in ("", *member)][1:]


def signature(start: str, parameters: list[str]) -> Lines:
    if len(parameters) < 2:
        return [f"{start}({''.join(parameters)})"]
    return [f"{start}(", *indent([f"{p}," for p in parameters[:-1]] + [f"{parameters[-1]})"])]


def doc_text(text: str, names: Mapping[str, str]) -> str:
    """Turns the registry's prose into XML. `names` respells the arguments that it quotes."""

    def code(match: re.Match[str]) -> str:
        tokens = re.split(r"(\W)", match[1])
        return f"<c>{''.join(names.get(token, token) for token in tokens)}</c>"

    xml = re.sub(r"`([^`]*)`", code, escape(" ".join(text.split())))
    return re.sub(r"<c>None</c>|\bNone\b", '<see langword="null"/>', xml)


def doc_comment(doc: str, names: Mapping[str, str]) -> Lines:
    """The summary and remarks for a one-line summary followed by paragraphs."""
    summary, _, rest = doc.strip().partition("\n")
    lines = [f"/// <summary>{doc_text(summary, names)}</summary>"]
    if paragraphs := [doc_text(text, names) for text in rest.split("\n\n") if text.strip()]:
        lines += ["/// <remarks>", *(f"/// <para>{p}</para>" for p in paragraphs), "/// </remarks>"]
    return lines
