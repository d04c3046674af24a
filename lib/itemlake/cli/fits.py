"""Commands that fit."""

import json
import shlex
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itemlake.cli import terminal
from itemlake.cli.ingest import show_ingest
from itemlake.cli.options import ConfigFile, Edition, Errors, Json, Lake, Prefer, response_rules
from itemlake.cli.parsing import pair
from itemlake.errors import BadInput

if TYPE_CHECKING:
    from itemlake.runner.job import RunReport

_REASONS_SHOWN = 6
_MAIN_JOB = ("calibration", "invariance", "drift", "missingness")


def run(
    analyses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ANALYSIS]...",
            help="calibration, comparison, invariance, drift, missingness, audit, rescoring, dimensions, subsets, "
            "anomalies, reliability, judges, preferences, joint, prediction, lineages, progress, backtest. "
            "Default: all.",
        ),
    ] = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="B", help="Only this benchmark or suite. Repeatable.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Such as calibration.kind=rasch. Repeatable.")
    ] = None,
    setups: Annotated[
        str | None, typer.Option(metavar="primary|each|pool", help="How a model's several setups are used.")
    ] = None,
    prefer: Prefer = None,
    errors: Errors = None,
    edition: Edition = None,
    force: Annotated[bool, typer.Option("--force", help="Refit partitions that have not changed.")] = False,
    engine: Annotated[
        str | None, typer.Option(metavar="auto|ray|local", help="local fits in this process. Default: by size.")
    ] = None,
    as_json: Json = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Fit what has changed since the last run, and record it in MLflow."""
    from itemlake.config import load_config
    from itemlake.runner.job import run as run_job

    changes = _settings(settings or [], analyses or []) | response_rules(errors, prefer, setups, edition)
    loaded = load_config(config, lake, changes | ({"ray.engine": engine} if engine else {}))
    with terminal.progress() as say:
        report = run_job(loaded, analyses or [], benchmark or [], force, say)
    _show_run(report, as_json)
    if report.failed:
        raise typer.Exit(1)


def _settings(assignments: list[str], analyses: list[str]) -> dict[str, Any]:
    """A key with no dot belongs to the analyses named."""
    import yaml

    settings: dict[str, Any] = {}
    for key, text in (pair(assignment, "--set", "KEY=VALUE") for assignment in assignments):
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            raise BadInput(f"--set {key}: cannot read the value {text!r}. Write lists as [a, b].") from None
        settings |= dict.fromkeys(
            [key] if "." in key or not analyses else [f"{name}.{key}" for name in analyses], value
        )
    return settings


def _show_run(report: "RunReport", as_json: bool) -> None:
    from itemlake.lake.results import out_of_date_notice
    from itemlake.report.few_models import Shortage, shortage_in

    counts = report.counts
    shortage = shortage_in(report.fits)
    # Whoever asked for one analysis wants its own reason.
    if len({fit.analysis for fit in report.fits}) == 1:
        shortage = Shortage(None, report.fits)
    explained = {fit.fit_id for fit in shortage.others}
    benchmarks = defaultdict(list)
    for label, fits in (("Failed", report.failed), ("Note on", report.fitted), ("Skipped", report.skipped)):
        for fit in sorted(fits, key=lambda fit: (fit.analysis, fit.cohort, fit.benchmark)):
            if fit.reason and fit.fit_id in explained:
                cohort = "" if fit.cohort == "all" else f" by {fit.cohort}"
                benchmarks[f"{label} {fit.analysis}{cohort}", fit.reason].append(fit.benchmark)
    shown = list(benchmarks)
    if len(shown) > _REASONS_SHOWN:
        shown = [(what, reason) for what, reason in shown if what.startswith("Failed")][:_REASONS_SHOWN]
    for what, reason in shown:
        names = list(dict.fromkeys(benchmarks[what, reason]))
        terminal.note(f"{what} ({', '.join(names if len(names) <= 5 else [*names[:5], '...'])}): {reason}")
    if n_left := len(benchmarks) - len(shown):
        terminal.note(f"`itemlake report` puts {n_left:,} notes beside their results. They are also in `fits.reason`.")
    if shortage.sentence:
        terminal.note(shortage.sentence)
    if report.out_of_date:
        terminal.note(out_of_date_notice(report.out_of_date))
    if report.tracking_problem:
        terminal.note(report.tracking_problem)
    print(json.dumps(counts) if as_json else "Fits: " + ", ".join(f"{n} {name}" for name, n in counts.items()) + ".")


def demo(
    lake: Lake = None,
    config: ConfigFile = None,
    logs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only write a few simulated harness logs there, for the tutorial."),
    ] = None,
) -> None:
    """Simulate a million responses with planted faults, and run the main job on them."""
    if logs is None:
        _run_demo(lake, config)
        return
    from itemlake.demo.logs import write_logs

    print(f"Wrote {write_logs(logs):,} simulated responses to {logs}. No real model or benchmark is involved.")


def _run_demo(lake: str | None, config: Path | None) -> None:
    from itemlake.config import PACKAGED, load_config
    from itemlake.demo.findings import findings
    from itemlake.demo.simulation import CODING, REASONING, simulate
    from itemlake.lake import toolchain
    from itemlake.lake.ingest import ingest
    from itemlake.lake.store import Store
    from itemlake.report.site import write_report
    from itemlake.runner.job import run as run_job
    from itemlake.sources.options import ReadOptions

    settings = load_config(config or PACKAGED / "demo.yaml", lake)
    toolchain.fetch_missing(terminal.note)
    with tempfile.TemporaryDirectory() as folder:
        planted = simulate(Path(folder))
        print(f"Simulated {planted.responses:,} responses. No real model or benchmark is involved.", flush=True)
        with terminal.progress() as say:
            ingested = ingest(settings, [folder], ReadOptions(), say=say)
    show_ingest(ingested, as_json=False)
    with terminal.progress() as say:
        report = run_job(settings, _MAIN_JOB, [REASONING, CODING], say=say)
    _show_run(report, as_json=False)
    if report.failed:
        raise typer.Exit(1)
    print()
    width = min(110, shutil.get_terminal_size((110, 0)).columns)
    terminal.print_table(["Planted in the simulated data", "Found"], findings(Store.at(settings.lake), planted), width)
    flag = f" --lake {shlex.quote(lake)}" if lake else ""
    leaders = (
        "SELECT model, theta, rank_low, rank_high, tied_with_leader "
        f"FROM abilities WHERE benchmark = '{CODING}' ORDER BY rank LIMIT 5"
    )
    print(
        "\nTry next"
        + ("" if shutil.which("itemlake") else ", after activating the environment (source .venv/bin/activate)")
        + ":"
    )
    for command in (
        f'query "{leaders}"',
        'query "SELECT item, focal, delta, low, high FROM item_dif WHERE flagged"',
        "ui",
    ):
        print(f"  itemlake {command}{flag}")
    print(f"  itemlake ingest results.csv --benchmark my-benchmark{flag}")
    store = Store.at(settings.lake)
    print(terminal.printable(f"\nThe report: {write_report(store, (store.folder or Path()) / 'report').resolve()}"))
