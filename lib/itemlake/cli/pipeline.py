"""`itemlake pipeline`: from logs to a report. It speaks to a person on a terminal, and in JSON to a scheduler."""

import io
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, Lake, ReportFolder
from itemlake.errors import ItemlakeError

if TYPE_CHECKING:
    from itemlake.config import Config
    from itemlake.display.document import Section

_GATE_CROSSED = 3
_NEXT_STAGE = "itemlake.report.site"

Say = Callable[[str], None]


def pipeline(
    ingest: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]... [FLAGS OF INGEST]", help="Without any, nothing is ingested."),
    ] = None,
    analysis: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. Repeatable.")] = None,
    output: ReportFolder = Path("report"),
    as_json: Annotated[
        bool | None, typer.Option("--json/--text", help="Default: text on a terminal, and JSON elsewhere.")
    ] = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Ingest, run and report. Exits with 3 if a configured gate is crossed."""
    from itemlake.config import load_config

    is_for_a_person = sys.stdout.isatty() if as_json is None else not as_json
    voice = _ToAPerson() if is_for_a_person else _ToAScheduler()
    try:
        settings = load_config(config, lake)
        if ingest:
            flags = ["--lake", settings.lake, *(["--config", str(config)] if config else [])]
            _ingest([*flags, *ingest], voice)
        status = _analyse(settings, analysis or [], output, voice)
    except _IngestFailed as failure:
        status = 2 if failure.status == 2 else 1
        # A person has seen the ingest's own error, unless it was killed.
        if not is_for_a_person or failure.status not in (1, 2):
            voice.log("error", f"The ingest ended with status {failure.status}.")
    except Exception as error:  # a scheduler reads these logs, so every failure is a line of them
        status = error.exit_status if isinstance(error, ItemlakeError) else 1
        voice.log("error", terminal.explained(error))
    if not is_for_a_person:
        print(json.dumps({"status": status, **voice.summary}))
    raise typer.Exit(status)


class _IngestFailed(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class _ToAScheduler:
    """A line of JSON on standard error for each event."""

    def __init__(self) -> None:
        self.summary: dict[str, Any] = {}
        self._stage = "configuration"

    @contextmanager
    def stage(self, name: str) -> Iterator[Say]:
        self._stage = name
        with redirect_stdout(_AsLog(partial(self.log, "warning"))):
            yield terminal.thinned(partial(self.log, "info"))

    def log(self, level: str, message: str, **facts: Any) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        line = {"time": time, "level": level, "stage": self._stage, "message": message}
        print(json.dumps(line | facts), file=sys.stderr, flush=True)

    def show(self, sections: Callable[[], list["Section"]]) -> None:
        """A scheduler has the summary."""


class _ToAPerson(_ToAScheduler):
    def __init__(self) -> None:
        super().__init__()
        self._has_shown = False

    @contextmanager
    def stage(self, name: str) -> Iterator[Say]:
        self._stage = name
        with terminal.progress() as say:
            yield say

    def log(self, level: str, message: str, **facts: Any) -> None:
        about = [str(facts[name]) for name in ("analysis", "benchmark") if name in facts]
        opening = "Error: " if level == "error" else ""
        terminal.note(f"{opening}{' of '.join(about)}{': ' if about else ''}{message}")

    def show(self, sections: Callable[[], list["Section"]]) -> None:
        if made := sections():
            print(end="\n" if self._has_shown else "")
            terminal.print_document(made)
            self._has_shown = True


class _AsLog(io.StringIO):
    """For what Ray prints."""

    def __init__(self, log: Say) -> None:
        super().__init__()
        self._log = log

    def write(self, text: str) -> int:
        if text.strip():
            self._log(text.strip())
        return len(text)


def _ingest(arguments: list[str], voice: _ToAScheduler) -> None:
    """In a process of its own, so that a JVM's memory is free for the fits. This one loads its libraries meanwhile."""
    command = [sys.executable, "-m", "itemlake", "ingest"]
    if isinstance(voice, _ToAPerson):
        with subprocess.Popen([*command, *arguments]) as person_sees:
            import_module(_NEXT_STAGE)
        if person_sees.returncode:
            raise _IngestFailed(person_sees.returncode)
        print()
        return
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with voice.stage("ingest"), subprocess.Popen([*command, "--json", *arguments], **pipes) as child:
        assert child.stdout and child.stderr
        import_module(_NEXT_STAGE)
        for line in filter(None, map(str.strip, child.stderr)):
            voice.log("error" if line.startswith("Error:") else "info", line)
        counts = child.stdout.read()
    if child.returncode:
        raise _IngestFailed(child.returncode)
    voice.summary["ingest"] = json.loads(counts)


def _analyse(settings: "Config", analyses: list[str], output: Path, voice: _ToAScheduler) -> int:
    """Returns the exit status."""
    from itemlake.display.document import Section
    from itemlake.display.placement import section_of
    from itemlake.lake.results import out_of_date_notice
    from itemlake.lake.store import Store
    from itemlake.report.few_models import shortage_in
    from itemlake.report.gates import crossed
    from itemlake.report.site import write_report
    from itemlake.report.summary import summary_of
    from itemlake.runner.job import run
    from itemlake.runner.placing import place_newcomers

    store = Store.at(settings.lake)
    with voice.stage("run"):
        store.require_existing()
        placed = place_newcomers(store, settings.responses)
    voice.summary["placements"] = [placement.as_json() for placement in placed.placements]
    # Before the fits, which may take minutes.
    voice.show(lambda: list(map(section_of, placed.placements)))
    for note in dict.fromkeys(placed.notes):
        voice.log("warning", note)

    with voice.stage("run") as say:
        ran = run(settings, analyses, say=say)
    voice.summary["run"] = ran.counts
    voice.show(lambda: summary_of(store, ran.fits))
    for fit in ran.failed:
        voice.log("error", str(fit.reason), analysis=fit.analysis, benchmark=fit.benchmark, fit_id=fit.fit_id)
    if ran.out_of_date:
        voice.log("warning", out_of_date_notice(ran.out_of_date))
    if ran.tracking_problem:
        voice.log("warning", ran.tracking_problem)

    with voice.stage("gates"):
        voice.summary["gates"] = crossed(store, settings.gates, ran.run_id)
    for gate in voice.summary["gates"]:
        voice.log("error", **gate)

    with voice.stage("report") as say:
        voice.summary["report"] = str(write_report(store, output, say=say, rules=settings.responses).resolve())
    more = shortage_in(ran.fits).sentence
    voice.show(lambda: [Section(f"The report: {voice.summary['report']}", [more] if more else [])])
    return 1 if ran.failed else _GATE_CROSSED if voice.summary["gates"] else 0
