"""Commands for a scheduler."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, Json, Lake, ReportFolder
from itemlake.errors import ItemlakeError

_GATE_CROSSED = 3


def maintain(as_json: Json = False, lake: Lake = None, config: ConfigFile = None) -> None:
    """Compact the tables, and remove what killed jobs left and what no kept version needs."""
    from itemlake.config import load_config
    from itemlake.lake.maintenance import maintain as maintain_lake

    with terminal.progress() as say:
        counts = asdict(maintain_lake(load_config(config, lake), say))
    said = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    print(json.dumps(counts) if as_json else f"Maintained: {said}.")


def pipeline(
    ingest: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]... [FLAGS OF INGEST]", help="Without any, nothing is ingested."),
    ] = None,
    analysis: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. Repeatable.")] = None,
    output: ReportFolder = Path("report"),
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Ingest, run and report, with JSON logs. Exits with 3 if a configured gate is crossed."""
    from itemlake.config import load_config
    from itemlake.lake.results import out_of_date_notice
    from itemlake.lake.store import Store
    from itemlake.report.gates import crossed
    from itemlake.report.site import write_report
    from itemlake.runner.job import run

    summary: dict[str, Any] = {}
    stage = "configuration"
    try:
        settings = load_config(config, lake)
        if ingest:
            stage = "ingest"
            flags = ["--lake", settings.lake, *(["--config", str(config)] if config else [])]
            summary[stage] = _ingest([*flags, *ingest])
        stage = "run"
        with redirect_stdout(_AsLog()):
            ran = run(settings, analysis or [], say=terminal.thinned(partial(_log, stage, "info")))
        summary[stage] = ran.counts
        for fit in ran.failed:
            _log(stage, "error", str(fit.reason), analysis=fit.analysis, benchmark=fit.benchmark, fit_id=fit.fit_id)
        if ran.out_of_date:
            _log(stage, "warning", out_of_date_notice(ran.out_of_date))
        if ran.tracking_problem:
            _log(stage, "warning", ran.tracking_problem)
        stage = "gates"
        store = Store.at(settings.lake)
        summary[stage] = crossed(store, settings.gates, ran.run_id)
        for gate in summary[stage]:
            _log(stage, "error", **gate)
        stage = "report"
        summary[stage] = str(write_report(store, output, say=terminal.thinned(partial(_log, stage, "info"))).resolve())
        status = 1 if ran.failed else _GATE_CROSSED if summary["gates"] else 0
    except subprocess.CalledProcessError as error:
        status = 2 if error.returncode == 2 else 1
        _log(stage, "error", f"The ingest ended with status {error.returncode}.")
    except Exception as error:  # a scheduler reads these logs, so every failure is a line of them
        status = error.exit_status if isinstance(error, ItemlakeError) else 1
        _log(stage, "error", terminal.explained(error))
    print(json.dumps({"status": status, **summary}))
    raise typer.Exit(status)


def _log(stage: str, level: str, message: str, **facts: Any) -> None:
    line = {"time": datetime.now(UTC).isoformat(timespec="seconds"), "level": level, "stage": stage, "message": message}
    print(json.dumps(line | facts), file=sys.stderr, flush=True)


class _AsLog(io.StringIO):
    """For what Ray prints."""

    def write(self, text: str) -> int:
        if text.strip():
            _log("run", "warning", text.strip())
        return len(text)


def _ingest(arguments: list[str]) -> dict[str, Any]:
    """In a process of its own, so that the JVM's memory is free for the fits and its output can be made JSON."""
    command = [sys.executable, "-m", "itemlake", "ingest", "--json", *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as child:
        assert child.stdout and child.stderr
        for line in filter(None, map(str.strip, child.stderr)):
            _log("ingest", "error" if line.startswith("Error:") else "info", line)
        counts = child.stdout.read()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, "ingest")
    return json.loads(counts)
