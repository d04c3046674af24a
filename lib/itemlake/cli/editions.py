"""Commands that take a benchmark from its flagged items to a published edition."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from itemlake.cli import terminal
from itemlake.cli.ingest import show_ingest
from itemlake.cli.options import Benchmark, Columns, ConfigFile, Edition, Encoding, Json, JsonRows, Lake
from itemlake.cli.parsing import share, with_columns_and_scales
from itemlake.errors import BadInput

_MODELS_SHOWN = 30


class ExportFormat(StrEnum):
    parquet = "parquet"
    every_eval_ever = "every-eval-ever"


def review(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of item and verdict: keep, drop or rekey.")],
    benchmark: Annotated[str | None, typer.Option(metavar="B", help="If the file does not name it.")] = None,
    column: Columns = None,
    encoding: Encoding = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    max_bad: Annotated[str | None, typer.Option(metavar="SHARE", help="Bad verdicts to tolerate. Default: 5%.")] = None,
    as_json: Json = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Record verdicts on items. The view items_to_review, saved and filled in, is such a file."""
    from itemlake.config import load_config
    from itemlake.lake.ingest.reviewing import review as review_file
    from itemlake.sources.options import ReadOptions

    settings = load_config(config, lake, {"ingest.max_bad": share(max_bad, "--max-bad")} if max_bad else {})
    options = ReadOptions(benchmark=benchmark, encoding=encoding, day_first=day_first)
    with terminal.progress() as say:
        report = review_file(settings, file, with_columns_and_scales(options, column, None, False), say)
    show_ingest(report, as_json, missing="without a verdict")


def rescore(
    benchmark: Benchmark,
    rule: Annotated[
        str | None, typer.Option(metavar="R", help="Also drop items: negative-discrimination, suspect or unanimous.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of weight by item, by subtask, or by key and answer.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="M", help="Default: the benchmark's primary one.")] = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rule's drops as a CSV file for `itemlake review`.")
    ] = None,
    as_json: JsonRows = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Show what the verdicts, a rule or weights do to the scores and ranks. Nothing is stored."""
    from itemlake.analyses import ANALYSES, rescoring
    from itemlake.config import load_config
    from itemlake.display.document import Section
    from itemlake.display.findings import findings
    from itemlake.display.rescoring import before_and_after
    from itemlake.lake.queries.export import for_spreadsheets
    from itemlake.lake.store import Store
    from itemlake.runner.plan import choose
    from itemlake.runner.reading import benchmark_inputs
    from itemlake.sources.weights import read_weights

    ruled = {"rescoring.rule": rule.lower().replace("_", "-")} if rule else {}
    settings = load_config(config, lake, {"responses.edition": "original", **ruled})
    own = cast(rescoring.Settings, choose(ANALYSES, ["rescoring"], settings)[0][1])
    if verdicts and own.rule is None:
        raise BadInput("--verdicts writes what a rule drops, so it needs --rule.")
    table = None if weights is None else read_weights(weights)
    inputs = benchmark_inputs(Store.at(settings.lake), settings.responses, benchmark, metric, with_reviews=True)
    if inputs.reviews is None and own.rule is None and table is None and benchmark not in own.weights:
        raise BadInput(f"{benchmark} has no verdicts. Add some with `itemlake review`, or pass --rule or --weights.")
    result = rescoring.rescored(inputs, own, table)
    if verdicts:
        terminal.write(
            for_spreadsheets(result.rule_verdicts.assign(benchmark=benchmark)).to_csv(index=False).rstrip(), verdicts
        )
    if as_json:
        terminal.print_frame(result.scores, as_json)
    else:
        said = "\n".join(finding.text for finding in findings(result._tables()))
        key = "* is more than noise. At random is the 95% range when the same is done to random items."
        more = " --json gives all the models." if len(result.scores) > _MODELS_SHOWN else ""
        title = f"{benchmark}, edition {result.diagnostics['edition']}"
        terminal.print_document(
            [Section(title, [said, before_and_after(result.scores.head(_MODELS_SHOWN)), key + more])]
        )
    for warning in result.diagnostics["warnings"]:
        terminal.note(warning)


def export(
    benchmark: Benchmark,
    format: Annotated[ExportFormat, typer.Option(case_sensitive=False)] = ExportFormat.parquet,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an earlier export.")] = Path("export"),
    edition: Edition = "reviewed",
    withhold_text: Annotated[
        bool, typer.Option("--withhold-text", help="Leave out the items' text and attributes, and reviewers' notes.")
    ] = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Write an edition of a benchmark for others to use, with its calibration and a data card."""
    from itemlake.config import load_config
    from itemlake.export import export_benchmark

    settings = load_config(config, lake, {"responses.edition": edition})
    with terminal.progress() as say:
        written = export_benchmark(settings, benchmark, format.value, output, withhold_text, say)
    for note in written.notes:
        terminal.note(note)
    terminal.tell(f"Wrote {written.n_responses:,} responses of {benchmark}, edition {written.edition}, to {output}.")
