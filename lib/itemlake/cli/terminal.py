"""Terminal output. Users' text is never read as markup or as control codes."""

import os
import re
import shutil
import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from itemlake.errors import BadInput, ItemlakeError

if TYPE_CHECKING:
    import pandas as pd

    from itemlake.display.document import Entries, Section

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNLIMITED_WIDTH = 100_000
_WIDTH_OF_A_LOG = 100
_WIDEST_PROSE = 100
_NARROWEST_TEXT = 14
_GAP = 2
_SECONDS_APART = 5


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def explained(error: Exception) -> str:
    if isinstance(error, ItemlakeError):
        return str(error)
    if "No space left on device" in str(error):
        return "The disk is full. The lake is whole: free some space, and run the same command again."
    # A JVM's exception carries its whole stack in its message.
    cause = "\n".join(line for line in str(error).strip().splitlines()[:2] if not line.startswith("\tat "))
    return f"{type(error).__name__}: {cause}\nSet ITEMLAKE_DEBUG=1 for the traceback."


def note(text: str) -> None:
    print(wrapped(text) if sys.stderr.isatty() else printable(text), file=sys.stderr, flush=True)


def tell(text: str) -> None:
    """A sentence of the answer, where a `note` is an aside."""
    print(wrapped(text) if sys.stdout.isatty() else printable(text))


def write(text: str, file: Path | None) -> None:
    if file is None:
        print(printable(text) if sys.stdout.isatty() else text)
        return
    try:
        file.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        note(str(warning.message))


def thinned(say: Callable[[str], None]) -> Callable[[str], None]:
    """For a log: of a count such as `Fitting: 3 of 200`, a line every few seconds."""
    last: dict[str, float] = {}

    def sometimes(stage: str) -> None:
        if time.monotonic() - last.get(name := stage.partition(":")[0], -_SECONDS_APART) >= _SECONDS_APART:
            last[name] = time.monotonic()
            say(stage)

    return sometimes


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that announces a stage: by a spinner on a terminal, and by a line in a log."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    if not sys.stderr.isatty():
        start = time.monotonic()
        # Ray reports a lost worker on standard output, which is for results.
        with redirect_stdout(sys.stderr):
            yield thinned(lambda stage: note(f"[{time.monotonic() - start:4.0f} s] {stage}"))
        return
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with (
        Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display,
        redirect_stdout(sys.stderr),
    ):
        task = display.add_task("")
        yield lambda stage: display.update(task, description=printable(stage))


def width() -> int:
    return shutil.get_terminal_size((_WIDTH_OF_A_LOG, 0)).columns


def wrapped(text: str) -> str:
    """Each line keeps its indent. Paths and flags are never broken."""
    lines = []
    for line in printable(text).split("\n"):
        indent = " " * (len(line) - len(line.lstrip()))
        wrapper = textwrap.TextWrapper(
            min(width(), _WIDEST_PROSE), subsequent_indent=indent * 2, break_long_words=False, break_on_hyphens=False
        )
        lines.append(wrapper.fill(line))
    return "\n".join(lines)


def print_document(sections: Sequence["Section"]) -> None:
    from itemlake.display.document import Listing

    for place, section in enumerate(sections):
        title = wrapped(section.title)
        print(("\n" if place else "") + (typer.style(title, bold=True) if _has_styles() else title))
        for number, block in enumerate(section.blocks):
            if number:
                print()
            if isinstance(block, str):
                print(wrapped(block))
            elif isinstance(block, Listing):
                print_table(block.headings, block.rows, width(), n_names=block.n_names)
            else:
                _print_entries(block)


def _has_styles() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _print_entries(entries: "Entries") -> None:
    from rich.text import Text

    label_width = max(map(len, entries.headings))
    for first, *others in entries.rows:
        details = [
            f"  {label:{label_width}}  {cell}" for label, cell in zip(entries.headings[1:], others, strict=True) if cell
        ]
        for line in (first, *details):
            text = Text(printable(re.sub(r"\s*[\t\r\n]\s*", " ", line)))
            text.truncate(width(), overflow="ellipsis")
            print(text.plain)


def print_table(
    names: Sequence[str], rows: Iterable[Sequence[Any]], most: int | None = None, n_names: int | None = None
) -> None:
    """Within `most` columns, or else the terminal's. In a pipe or a file, a row is otherwise one line.

    Numbers are aligned to the right, as are all but the first `n_names` columns where that is given.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    most = most or (width() if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    rows = list(rows)
    columns = []
    for place, name in enumerate(names):
        is_number = any(type(row[place]) in (int, float) for row in rows) if n_names is None else place >= n_names
        texts = [printable(name), *(_cell(row[place]) for row in rows)]
        columns.append(_Column(texts, is_number, max(map(cell_len, texts))))

    console = Console(width=most)
    for number, group in enumerate(_side_by_side(columns, most)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in group:
            justify: Any = "right" if column.is_number else "left"
            table.add_column(Text(column.texts[0]), justify=justify, no_wrap=column.is_rigid, overflow="fold")
        for cells in zip(*(column.texts[1:] for column in group), strict=True):
            table.add_row(*map(Text, cells))
        with console.capture() as drawn:
            console.print(table)
        print(("\n" if number else "") + "\n".join(line.rstrip() for line in drawn.get().splitlines()))


@dataclass(frozen=True)
class _Column:
    # The heading first.
    texts: list[str]
    is_number: bool
    width: int

    @property
    def is_rigid(self) -> bool:
        return self.is_number or self.width <= _NARROWEST_TEXT

    @property
    def least_width(self) -> int:
        return (self.width if self.is_rigid else _NARROWEST_TEXT) + _GAP


def _side_by_side(columns: list[_Column], most: int) -> list[list[_Column]]:
    """Columns that cannot fit even when wrapped go into further tables, each of which repeats the first."""
    groups = [columns[:2]]
    for column in columns[2:]:
        if sum(other.least_width for other in (*groups[-1], column)) - _GAP > most:
            groups.append([columns[0]])
        groups[-1].append(column)
    return groups


def print_frame(frame: "pd.DataFrame", as_json: bool = False, most: int | None = None) -> None:
    if as_json:
        print(frame.to_json(orient="records", double_precision=15))
    else:
        print_table(list(frame), frame.astype(object).where(frame.notna(), None).to_numpy().tolist(), most)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.1e}"
    return "" if value is None else printable(str(value))
