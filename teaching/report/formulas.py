"""A user's text as HTML, with its LaTeX typeset as MathML. All the rest of it stays text."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_FORMULA = re.compile(
    r"""
    (?<!\\)\$\$ (?P<dollars>(?:\\.|[^$\\])+) \$\$
    | \\\( (?P<round>.{1,2000}?) \\\)
    | \\\[ (?P<square>.{1,2000}?) \\\]
    | (?<![\\$A-Za-z0-9])\$ (?P<dollar>(?:\\.|[^$\\\n])+) \$
      (?![0-9])  # the next price
      (?!(?<=[-+*/=,.;:(\[<>]\$)[A-Za-z_])  # a program's next variable, as in $a+$b
    """,
    re.VERBOSE | re.DOTALL,
)
_ONLY_IN_LATEX = re.compile(r"\\[A-Za-z]|[\^_]\{|\w\^\w")
_PROSE = re.compile(r"^\s|\s$|\s[^\W\d]{2}|^[\d.,]+[^\x00-\x7f]{2}")
_DEFINITION = re.compile(r"\\(def|let|(re)?new(command|environment)|Declare)(?![a-z])")
_LONGEST = 2000  # characters of LaTeX in one formula

_TAG = re.compile(
    "math|menclose|mfrac|mi|mmultiscripts|mn|mo|mover|mpadded|mphantom|mprescripts|mroot|mrow|"
    "mspace|msqrt|mstyle|msub|msubsup|msup|mtable|mtd|mtext|mtr|munder|munderover"
)
_BOOLEAN, _SMALL_LENGTH = "true|false", r"\d(\.\d+)?(em|ex|pt|px)?"
_ATTRIBUTES = {  # each with the values that it may have
    **dict.fromkeys(("accent", "displaystyle", "fence", "largeop", "movablelimits"), _BOOLEAN),
    **dict.fromkeys(("linethickness", "lspace", "rspace", "width"), _SMALL_LENGTH),
    **dict.fromkeys(("minsize", "maxsize"), _SMALL_LENGTH),
    **dict.fromkeys(("columnalign", "form", "mathcolor", "mathvariant", "notation"), "[a-z -]+"),
    "scriptlevel": "[0-2]",
    "stretchy": _BOOLEAN,
}


@lru_cache(maxsize=4096)
def typeset(text: str, most: int | None = None) -> Markup:
    """The HTML of `text`. A formula that can't be read is shown as it was written.

    Args:
        text: It may have formulas in `$...$`, `$$...$$`, `\\(...\\)` or `\\[...\\]`.
        most: About how many characters to keep. A formula is never cut.
    """
    parts, room = [], len(text) if most is None else most
    for written, formula in _parts(text):
        if written and (room <= 0 or (not formula and len(written) > room)):
            parts.append(escape(f"{written[: max(room, 0)].rstrip()}…"))
            break
        parts.append(formula or escape(written.replace("\\$", "$")))
        room -= len(formula.striptags() if formula else written)
    return Markup().join(parts)


def _parts(text: str) -> Iterator[tuple[str, Markup | None]]:
    """The text in stretches, each with its MathML if it is a formula."""
    done = position = 0
    while found := _FORMULA.search(text, position):
        latex = found[found.lastgroup or 0]
        if found["dollar"] and _is_prose(latex):
            position = found.start() + 1  # the second sign may open a formula
            continue
        position = found.end()
        if formula := _mathml(latex):
            yield text[done : found.start()], None
            yield found[0], formula
            done = position
    yield text[done:], None


def _is_prose(between: str) -> bool:
    """Whether the text between two single dollar signs is words, as after a price."""
    if between[0].isdigit() and between[-1].isspace():
        return True
    return bool(_PROSE.search(between)) and not _ONLY_IN_LATEX.search(between)


@lru_cache(maxsize=4096)
def _mathml(latex: str) -> Markup | None:
    if len(latex) > _LONGEST or _DEFINITION.search(latex):  # a macro may expand without end
        return None
    try:
        return Markup(_sanitised(convert_to_element(re.sub(r"(?<!\\)%", r"\\%", latex))))
    except Exception:  # the library's errors have no base class of their own
        return None


def _sanitised(node: Element) -> str:
    """The library passes on tags, links and styles, so its tree is written out here."""
    tag = node.tag if _TAG.fullmatch(node.tag) else "mrow"
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in node.attrib.items()
        if name in _ATTRIBUTES and re.fullmatch(_ATTRIBUTES[name], value)
    )
    # The library holds symbols as character references.
    text = re.sub(r"&#x[0-9A-Fa-f]+;", lambda found: html.unescape(found[0]), node.text or "")
    return f"<{tag}{attributes}>{escape(text)}{''.join(map(_sanitised, node))}</{tag}>"
