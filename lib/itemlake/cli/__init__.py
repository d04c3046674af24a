"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from itemlake.cli import (
    compare,
    editions,
    fits,
    forms,
    gaps,
    ingest,
    operations,
    pipeline,
    platform,
    query,
    reports,
    studies,
)
from itemlake.errors import ItemlakeError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_INTERRUPTED = 130
_SHOW_CURSOR = "\x1b[?25h"

app = typer.Typer(
    help="Item-level psychometrics for AI benchmarks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    compare.compare,
    pipeline.pipeline,
    ingest.ingest,
    fits.run,
    reports.report,
    query.query,
    query.tables,
    platform.ui,
    reports.diff,
    editions.review,
    editions.rescore,
    editions.export,
    forms.subset,
    forms.save,
    forms.score,
    gaps.gaps,
    gaps.fill,
    operations.maintain,
    fits.demo,
    studies.sparsity,
    platform.doctor,
    platform.setup,
):
    app.command(context_settings={"ignore_unknown_options": _command is pipeline.pipeline})(_command)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        import itemlake

        print(itemlake.__version__)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 when done, 1 when a job failed, 2 for bad input or usage, and 130 on Ctrl-C."""
    from itemlake.cli.terminal import explained, note

    _spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    earlier_handler = signal.signal(signal.SIGINT, _on_interrupt)
    try:
        app(arguments, prog_name="itemlake")
    except Exception as error:
        if os.environ.get("ITEMLAKE_DEBUG"):
            raise
        note(f"Error: {explained(error)}")
        sys.exit(error.exit_status if isinstance(error, ItemlakeError) else 1)
    finally:
        signal.signal(signal.SIGINT, earlier_handler)


def _on_interrupt(number: int, frame: object) -> None:
    """A call into Spark cannot be unwound cleanly. So this ends as a kill would, and the JVM follows by itself."""
    if "pyspark" not in sys.modules:
        raise KeyboardInterrupt
    cursor = _SHOW_CURSOR if os.isatty(2) else ""
    os.write(2, f"{cursor}\nStopped. The lake is whole, and the same command will do the work again.\n".encode())
    os._exit(_INTERRUPTED)


def _spare_the_collector() -> None:
    """The libraries make millions of lasting objects as they load. Searching those for cycles doubles their wait."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # Triton, which torch's optimisers load, prints pages of complaint if it is not collected.
    if "triton" not in sys.modules:
        gc.freeze()
