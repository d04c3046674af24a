"""A short answer in sections, which a terminal or Markdown can show. All its text is plain, and never markup."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from itemlake.wording import shortened

_LONGEST_CELL = 200
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#!]|^[-+=]|(?<=^\d)[.)]")
# Where GitHub would make a mention, a reference, an emoji or a link, whatever is escaped.
_LINKED = re.compile(r"(?<=[@#:])(?=[\w/])|(?<=www)(?=\.)|(?<=GH)(?=-\d)", re.IGNORECASE)
_UNSEEN_SPACE = "&#8203;"


@dataclass(frozen=True)
class Listing:
    """A table of texts. The first `n_names` columns are names, and the others are aligned as numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1


@dataclass(frozen=True)
class Entries:
    """A table with long texts. A terminal shows each row's first cell as a line, and its others below that."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


Block: TypeAlias = str | Listing | Entries


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = field(default_factory=list)
    # Whether a page may fold it away.
    is_detail: bool = False


def as_markdown(sections: Sequence[Section]) -> str:
    """In GitHub's dialect, for a pull request."""
    parts = []
    for place, section in enumerate(sections):
        body = list(map(_block, section.blocks))
        if section.is_detail:
            parts += ["<details>", f"<summary>{html.escape(section.title)}</summary>", *body, "</details>"]
        else:
            parts += [f"{'####' if place else '###'} {_escaped(section.title)}", *body]
    return "\n\n".join(parts)


def _block(block: Block) -> str:
    return _escaped(block) if isinstance(block, str) else "\n".join(_table_lines(block))


def _table_lines(table: Listing | Entries) -> Iterator[str]:
    n_names = table.n_names if isinstance(table, Listing) else len(table.headings)
    yield _row(table.headings)
    yield "|" + "|".join(":--" if place < n_names else "--:" for place in range(len(table.headings))) + "|"
    yield from map(_row, table.rows)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_escaped(shortened(cell, _LONGEST_CELL)) for cell in cells) + " |"


def _escaped(text: str) -> str:
    line = shortened(text, len(text))
    return _UNSEEN_SPACE.join(_MARKUP.sub(r"\\\g<0>", piece) for piece in _LINKED.split(line))
