"""`itemlake compare`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itemlake.cli import options, terminal
from itemlake.cli.parsing import pair, share, with_columns_and_scales
from itemlake.errors import BadInput, ItemlakeError

if TYPE_CHECKING:
    import pandas as pd

    from itemlake.display.changes import Compared
    from itemlake.measure.comparison import Comparison
    from itemlake.runner.sides import Request, Sides

_TABLES = ("overall", "benchmarks", "subtasks", "flips", "setups", "usage")
_MOST_NOTES = 8


class Layout(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"


def compare(
    model_a: Annotated[
        str, typer.Argument(metavar="BASELINE", help="A path of logs or tables, or a model in the lake.")
    ],
    model_b: Annotated[str | None, typer.Argument(metavar="CANDIDATE", help="Likewise.")] = None,
    others: Annotated[list[str] | None, typer.Argument(metavar="[CANDIDATE]...", help="Further candidates.")] = None,
    files: Annotated[
        list[Path] | None, typer.Option("--from", metavar="PATH", help="The names are of models in these logs.")
    ] = None,
    conditions: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="Compare BASELINE with itself under these two.")
    ] = None,
    benchmark: Annotated[list[str] | None, typer.Option(metavar="B", help="Default: all. Repeatable.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="M", help="Default: each benchmark's primary one.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="Where a path holds several models, this one.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="An item attribute, such as a passage.")] = None,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="B=W", help="A benchmark's weight overall. Default: 1. Repeatable.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The most that the gate may fail falsely.")] = 0.05,
    margin: Annotated[float, typer.Option(min=0, help="A difference surely within this is equivalent.")] = 0.0,
    allow_missing: Annotated[
        str, typer.Option(metavar="SHARE", help="How much of a benchmark a candidate may lack, such as 2%.")
    ] = "0",
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if a candidate is worse or incomplete.")
    ] = False,
    detect: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Say what would find this change. 0.01 is one point.")
    ] = None,
    flips: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the items that flipped, as .csv, .json or .parquet.")
    ] = None,
    format: Annotated[Layout, typer.Option(case_sensitive=False, help="markdown suits a pull request.")] = Layout.table,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    errors: options.Errors = None,
    prefer: options.Prefer = None,
    edition: options.Edition = None,
    scale: options.Scales = None,
    lower_is_better: options.LowerIsBetter = False,
    column: options.Columns = None,
    number_trials: options.NumberTrials = False,
    by_group: options.ByGroup = False,
    split_ids: options.SplitIds = None,
    encoding: options.Encoding = None,
    lake: options.Lake = None,
    config: options.ConfigFile = None,
) -> None:
    """Say whether a change made a model worse, and on which items. Paths need no lake, and nothing is stored."""
    from itemlake.config import load_config
    from itemlake.display.changes import Compared, failures
    from itemlake.measure.comparison import compare as compare_rows
    from itemlake.runner.sides import Request
    from itemlake.sources.options import ReadOptions

    reading = ReadOptions(encoding=encoding, by_group=by_group, split_ids=split_ids or (), number_trials=number_trials)
    request = Request(
        settings=load_config(config, lake, options.response_rules(errors, prefer, edition=edition)),
        options=with_columns_and_scales(reading, column, scale, lower_is_better),
        benchmarks=benchmark or [],
        metric=metric,
        cluster=cluster,
        model=model,
    )
    design: dict[str, Any] = {
        "by": "condition" if conditions else "model",
        "cluster": cluster,
        "alpha": alpha,
        "weights": _weights(weight),
    }
    allowed = share(allow_missing, "--allow-missing")
    size = None if detect is None else share(detect, "--detect")

    sides = _sides(
        [name for name in (model_a, model_b, *(others or ())) if name is not None], files, conditions, request
    )
    baseline, *candidates = conditions or sides.names
    requires_all = sides.are_paths and not conditions
    result = compare_rows(
        sides.rows,
        baseline,
        candidates,
        margin=margin,
        allow_missing=allowed,
        require_benchmarks=requires_all,
        **design,
    )
    notes = [*sides.notes, *result.diagnostics["warnings"]]
    plans = None if size is None else _plans(sides, baseline, candidates, size, design, notes)
    compared = Compared(baseline, **{name: getattr(result, name) for name in _TABLES}, plans=plans, detect=size)

    if flips is not None:
        _write_flips(result.flips, flips)
    _show(Layout.json if as_json else format, result, compared, list(dict.fromkeys(notes)))
    if fail_on_regression and result.regressed:
        raise ItemlakeError(" ".join(failures(compared)))


def _weights(texts: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (pair(text, "--weight", "B=W") for text in texts or [])}
    except ValueError:
        raise BadInput("--weight takes a benchmark and a number, as in --weight mmlu=2.") from None


def _sides(
    names: list[str], files: list[Path] | None, conditions: tuple[str, str] | None, request: "Request"
) -> "Sides":
    from itemlake.runner.sides import named_sides, sides_in_files

    sides = sides_in_files(names, files, request) if files else named_sides(names, request)
    if len(set(sides.names)) < len(sides.names) or (len(sides.names) == 1) != bool(conditions):
        raise BadInput("Name two different paths or models, or more. Or name one, with --conditions A B.")
    return sides


def _plans(
    sides: "Sides", baseline: str, candidates: list[str], size: float, design: dict[str, Any], notes: list[str]
) -> "pd.DataFrame":
    """Adds the plans' warnings to `notes`."""
    import pandas as pd

    from itemlake.measure.comparison import plan_comparison

    tables = []
    for candidate in candidates:
        plan = plan_comparison(sides.rows, baseline, candidate, size, **design)
        tables.append(plan.plans.assign(candidate=candidate))
        notes.extend(warning for warning in plan.diagnostics["warnings"] if not any(warning in note for note in notes))
    return pd.concat(tables, ignore_index=True)


def _write_flips(flips: "pd.DataFrame", file: Path) -> None:
    import pyarrow as pa

    from itemlake.lake.queries.export import WRITERS

    write = WRITERS.get(file.suffix.lower().removeprefix("."), WRITERS["csv"])
    try:
        with file.open("wb") as opened:
            write(pa.Table.from_pandas(flips, preserve_index=False), opened)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


def _show(layout: Layout, result: "Comparison", compared: "Compared", notes: list[str]) -> None:
    from itemlake.display.changes import sections_of
    from itemlake.display.document import Section, as_markdown

    shown = notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        shown.append(f"--format json has {len(notes) - _MOST_NOTES:,} more notes.")
    if layout == Layout.markdown:
        print(as_markdown([*sections_of(compared), *([Section("Notes", shown, is_detail=True)] if notes else [])]))
        return
    if layout == Layout.json:
        frames = {name: getattr(compared, name) for name in (*_TABLES, "plans") if getattr(compared, name) is not None}
        tables = {
            name: json.loads(rows.to_json(orient="records", double_precision=15)) for name, rows in frames.items()
        }
        facts = {**result.diagnostics, "warnings": notes, "regressed": result.regressed}
        print(json.dumps(facts | tables))
    else:
        terminal.print_document(sections_of(compared))
    for place, note in enumerate(shown):
        terminal.note(note if place else f"\n{note}")
