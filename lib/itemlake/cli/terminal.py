"""Terminal output. Users' text is never read as markup or as control codes."""

import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itemlake.errors import BadInput, ItemlakeError

if TYPE_CHECKING:
    import pandas as pd

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNLIMITED_WIDTH = 100_000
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
    print(printable(text), file=sys.stderr, flush=True)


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


def print_table(names: Sequence[str], rows: Iterable[Sequence[Any]], width: int | None = None) -> None:
    """Cells wrap only where `width` is given."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(names):
        numeric = any(type(row[position]) in (int, float) for row in rows)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=width or _UNLIMITED_WIDTH).print(table)


def print_frame(frame: "pd.DataFrame", as_json: bool = False, width: int | None = None) -> None:
    if as_json:
        print(frame.to_json(orient="records", force_ascii=False, double_precision=15))
    else:
        print_table(list(frame), frame.astype(object).where(frame.notna(), None).to_numpy().tolist(), width)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.1e}"
    return "" if value is None else printable(str(value))
