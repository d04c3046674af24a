"""Commands for running a few items in place of all."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from itemlake.cli import terminal
from itemlake.cli.options import Benchmark, ConfigFile, JsonRows, Lake, OutputFile
from itemlake.errors import InsufficientData, ItemlakeError


class IdFormat(StrEnum):
    lines = "lines"
    json = "json"
    lm_eval = "lm-eval"
    inspect = "inspect"


def subset(
    benchmark: Benchmark,
    size: Annotated[str, typer.Option(metavar="N", help="A count of items, or a share such as 5%.")],
    strategy: Annotated[
        str | None, typer.Option(metavar="S", help="Default: balanced. Or regression, and more.")
    ] = None,
    format: Annotated[
        IdFormat, typer.Option(case_sensitive=False, help="lm-eval is for its --samples, inspect for its --sample-id.")
    ] = IdFormat.lines,
    output: OutputFile = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Choose a short form of a benchmark, store it, and write its item ids."""
    from itemlake.config import load_config
    from itemlake.lake.results import diagnostics_of, failed_backtests
    from itemlake.lake.store import Store
    from itemlake.runner.forms import form_items
    from itemlake.runner.job import run as run_job
    from itemlake.runner.reading import chosen_metric
    from itemlake.sources.harness_ids import ID_FORMATS, lm_eval_tasks

    settings = load_config(config, lake, _form_settings(size, strategy))
    store = Store.at(settings.lake)
    metric = chosen_metric(store, benchmark)
    with terminal.progress() as say:
        report = run_job(settings, ["subsets"], [benchmark], say=say)
    (fit,) = (fit for fit in report.fits if fit.metric == metric)
    if fit.status != "ok":
        raise (InsufficientData if fit.status == "skipped" else ItemlakeError)(fit.reason)
    ids = form_items(store, fit.fit_id)
    terminal.write(ID_FORMATS[format](ids, benchmark), output)
    if format == IdFormat.lm_eval:
        tasks = shlex.quote(lm_eval_tasks(ids, benchmark))
        terminal.note(f"Run it with --tasks {tasks}, and no group: lm-eval runs any other task in full.")
    facts = diagnostics_of(fit)
    ratio = "" if facts["error_ratio"] is None else f", which is {facts['error_ratio']:.0%} of that of random items"
    terminal.note(
        f"{facts['size']:,} items, by {facts['strategy']}. On held-out models the mean error is "
        f"{facts['mean_error']:.3f}{ratio}. {fit.reason or ''}".strip()
    )
    for doubt in failed_backtests(store, benchmark, metric, "subsets"):
        terminal.note(doubt)


def save(
    benchmark: Benchmark,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The file to write, such as ifeval.npz.")],
    size: Annotated[
        str | None, typer.Option(metavar="N", help="Save the short form of this size, in place of the calibration.")
    ] = None,
    strategy: Annotated[str | None, typer.Option(metavar="S", help="The short form's, as for `subset`.")] = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Write a benchmark's calibration or short form as one file, for use with no lake."""
    from dataclasses import replace

    from itemlake.analyses import ANALYSES, calibration, subsets
    from itemlake.config import load_config
    from itemlake.lake.store import Store
    from itemlake.runner.plan import choose
    from itemlake.runner.reading import benchmark_inputs

    settings = load_config(config, lake, _form_settings(size, strategy) if size else {})
    ((_, own),) = choose(ANALYSES, ["subsets" if size else "calibration"], settings)
    with terminal.progress() as say:
        say("Fitting")
        inputs = benchmark_inputs(Store.at(settings.lake), settings.responses, benchmark)
        result: Any
        if isinstance(own, subsets.Settings):
            result = subsets.chosen_form(replace(inputs, cohort=own.sizes[0]), own)
        else:
            result = calibration.calibrated(inputs, cast(calibration.Settings, own))
    result.save(output)
    n_models, n_items = inputs.responses.shape
    terminal.tell(f"Wrote {output}: {n_items:,} items' ids, and the names and scores of {n_models:,} models.")
    for warning in result.diagnostics["warnings"]:
        terminal.note(warning)


def _form_settings(size: str, strategy: str | None) -> dict[str, object]:
    return {"subsets.sizes": [size.replace(" ", "")], **({"subsets.strategy": strategy.lower()} if strategy else {})}


def score(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="A new model's logs or table, or its name in the lake.")
    ],
    benchmark: Annotated[str | None, typer.Option(metavar="B", help="If the results do not name it.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="If the results do not name it.")] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved calibration or short form, in place of the lake.")
    ] = None,
    as_json: JsonRows = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Say where a model lands on a benchmark, from a whole run or a few of its items. Nothing is stored."""
    from itemlake.config import load_config
    from itemlake.display.placement import section_of
    from itemlake.lake.store import Store
    from itemlake.runner.placing import place_files, place_models, place_on_saved
    from itemlake.runner.sides import is_path, models_in_lake

    settings = load_config(config, lake)
    store = Store.at(settings.lake)
    if calibration is None:
        store.require_existing()
    names = list(map(str, paths))
    with terminal.warnings_as_notes():
        if calibration is not None:
            placed = place_on_saved(calibration, settings.responses, paths, benchmark, model)
        elif not any(map(is_path, names)) and set(names) <= (models_in_lake(settings) or set()):
            placed = place_models(store, settings.responses, names, benchmark)
        else:
            placed = place_files(store, settings.responses, paths, benchmark, model)
    if as_json:
        print(json.dumps([placement.as_json() for placement in placed.placements]))
    else:
        terminal.print_document(list(map(section_of, placed.placements)))
    for note in dict.fromkeys(placed.notes):
        terminal.note(note)
