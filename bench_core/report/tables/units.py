"""Writes numbers with three significant digits and a readable magnitude."""

from functools import lru_cache

PREFIXES = {-4: "p", -3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T"}
PREFIX_RANGES = {"J": (-4, 0), "s": (-3, 0), "B": (0, 4), "": (0, 4)}  # in powers of 1,000


def count(value: float) -> str:
    """A whole number, such as `13,584`."""
    return f"{value:,.0f}"


def _rounded(value: float) -> tuple[float, int]:
    """The rounded value, and the power of ten of its first digit."""
    text = f"{value:.2e}"
    return float(text), int(text.partition("e")[2])


def three_digits(value: float) -> str:
    """Three significant digits, without an exponent."""
    value, power = _rounded(value)
    decimals = max(2 - power, 0) if value else 0
    return f"{value:,.{decimals}f}"


@lru_cache(maxsize=2**12)
def with_prefix(value: float, unit: str = "") -> str:
    """Three significant digits with a prefix: `1.84 µJ`, or `20.5k` without a unit."""
    value, power = _rounded(value)
    lowest, highest = PREFIX_RANGES[unit]
    thousands = min(max(power // 3, lowest), highest)
    space = " " if unit else ""
    return f"{three_digits(value / 1000**thousands)}{space}{PREFIXES[thousands]}{unit}"


def signed(points: float, decimals: int) -> str:
    """Writes a difference with its sign. A value that rounds to zero has no sign."""
    text = f"{abs(points):.{decimals}f}"
    if float(text) == 0:
        return text
    return f"+{text}" if points > 0 else f"−{text}"
