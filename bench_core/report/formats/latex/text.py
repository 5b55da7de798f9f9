"""Escapes plain text for LaTeX. The source is ASCII, and pdflatex needs no package for it."""

import re
import unicodedata
from functools import cache, lru_cache


def _names(chars: str, names: str) -> dict[str, str]:
    return dict(zip(chars, names.split(), strict=True))


MATH = _names(
    "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩµ±×·≤≥≠≈→←↑↓∞†",
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi "
    "Omega mu pm times cdot leq geq neq approx rightarrow leftarrow uparrow downarrow infty dagger",
)
COMMANDS = _names(
    "\\~^<>|`°…ßøØåÅæÆœŒłŁı",
    "textbackslash textasciitilde textasciicircum textless textgreater textbar textasciigrave "
    "textdegree ldots ss o O aa AA ae AE oe OE l L i",
)
SYMBOLS = {
    **{char: f"\\{char}" for char in "&%#$_{}"},
    **{char: f"\\{name}{{}}" for char, name in COMMANDS.items()},
    **{char: f"$\\{name}$" for char, name in MATH.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο‘’", "ABEZHIKMNOPTXo`'", strict=True)),
    **{char: f"{{{char}}}" for char in "[]*"},  # or a `\\` before them would take them
    '"': r"\texttt{\char34}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "“": "``",
    "”": "''",
}
ACCENTS = _names(  # by combining character; a cedilla stands in for the last two
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0326\u0328",
    "` ' ^ ~ = u . \" r H v d c c c",
)
LONG_WORD = 24  # a longer word may break anywhere, but preferably after punctuation


@cache
def _char(char: str) -> str:
    if char in SYMBOLS:
        return SYMBOLS[char]
    if char.isascii():
        return char if char.isprintable() else " "
    base, *marks = list(unicodedata.normalize("NFKD", char))
    if marks and base.isascii() and all(mark in ACCENTS for mark in marks):
        text = _char(base)
        for mark in marks:
            text = f"{{\\{ACCENTS[mark]}{{{text}}}}}"
        return text
    if base != char:  # a ligature, a raised digit, or Greek that loses its accent
        return "".join(_char(piece) for piece in [base, *marks] if not unicodedata.combining(piece))
    return f"{{[}}U+{ord(char):04X}{{]}}"  # pdflatex has no glyph for it


def _chars(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)
    ligatures = {match.start() for match in re.finditer(r"(?=--|''|,,)", text)}
    sources = list(map(_char, text))
    for index in ligatures:
        sources[index] += "{}"
    return sources


@lru_cache(maxsize=2**16)
def escape(text: str) -> str:
    """Returns the LaTeX source that prints the text as it is."""
    return "".join(_chars(text))


def _breakable(word: str) -> str:
    *rest, last = _chars(word)
    breaks = [f"{char}\\penalty{900 if char.isalnum() else 0}{{}}" for char in rest]
    return "".join(breaks) + last


@lru_cache(maxsize=2**12)
def escape_paragraph(text: str, long_word: int = LONG_WORD) -> str:
    """Escapes the text, and lets paths and other long words break at the end of a line."""
    words = text.split(" ")
    return " ".join(_breakable(word) if len(word) > long_word else escape(word) for word in words)


@cache
def _char_width(char: str) -> float:
    if char.isdigit() and char.isascii():
        return 0.5
    if char in " .,:;'!|[]ijlf-":
        return 0.32
    if char in "()trs":
        return 0.4
    if char in "mMW%@&#—…":
        return 1.0
    if "U+" in _char(char):
        return 5.0
    return 0.53 if char.islower() and char.isascii() and char != "w" else 0.78


@lru_cache(maxsize=2**16)
def width(text: str) -> float:
    """About how many points wide the text is in 8 pt Computer Modern, which is wider than Times."""
    return 8.5 * sum(map(_char_width, text))
