"""Publications as BibTeX entries."""

import re

from bench_core.hooks import Citation
from bench_core.report.formats.latex.text import escape


def key(text: str) -> str:
    """A key that is safe in `\\cite`."""
    return re.sub(r"[^A-Za-z0-9_:./+-]", "-", text)


def entry(citation: Citation) -> str:
    """Returns the BibTeX entry of a publication."""
    kind, venue = ("article", "journal") if citation.journal else ("inproceedings", "booktitle")
    fields = {
        "author": " and ".join(map(escape, citation.authors)),
        "title": f"{{{escape(citation.title)}}}",
        venue: escape(citation.venue),
        "year": citation.year,
        "volume": escape(citation.volume),
        "number": escape(citation.number),
        "pages": escape(re.sub("[-–]+", "–", citation.pages)),
        "doi": re.sub(r"[^\w.;:()/<>+-]", "", citation.doi, flags=re.ASCII),  # it is set verbatim
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@{kind}{{{key(citation.key)},\n{body}}}\n"
