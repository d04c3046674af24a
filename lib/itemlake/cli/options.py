"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Lake = Annotated[
    str | None,
    typer.Option("--lake", metavar="PATH", help="The lake's folder or URI. Default: ITEMLAKE_LAKE, or ./lake."),
]
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A YAML file of settings.")]
Json = Annotated[bool, typer.Option("--json", help="Print the counts as one JSON object.")]
JsonRows = Annotated[bool, typer.Option("--json", help="Print the table as JSON.")]
Benchmark = Annotated[str, typer.Argument(metavar="BENCHMARK", help="A benchmark in the lake.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", metavar="FILE", help="Write here, not to standard output.")
]
ReportFolder = Annotated[Path, typer.Option("--output", metavar="DIR", help="The report's folder, or one .html file.")]
Errors = Annotated[
    str | None, typer.Option(metavar="as-scored|wrong|missing", help="How responses that errored or timed out count.")
]
Prefer = Annotated[
    list[str] | None, typer.Option(metavar="SETTING", help="Of a model's setups, use the one with, say, temperature=0.")
]
Edition = Annotated[
    str | None, typer.Option(metavar="original|reviewed", help="reviewed drops and regrades items as the verdicts say.")
]
# How files are read.
Scales = Annotated[
    list[str] | None, typer.Option(metavar="[METRIC=]MIN:MAX", help="The scores' scale. Default: 0:1. Repeatable.")
]
LowerIsBetter = Annotated[bool, typer.Option("--lower-is-better", help="Goes with --scale, for error rates.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="OURS=THEIRS", help="Name a column, or a nested field such as eval.score. Repeatable."),
]
NumberTrials = Annotated[
    bool, typer.Option("--number-trials", help="Rows that repeat a model and item are further trials.")
]
ByGroup = Annotated[bool, typer.Option("--by-group", help="Make a harness's group of tasks one benchmark.")]
SplitIds = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Every instance id of a SWE-bench split. Repeatable.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="For text that is not Unicode.")]


def response_rules(
    errors: str | None, prefer: list[str] | None, setups: str | None = None, edition: str | None = None
) -> dict[str, object]:
    """The settings that these flags stand for."""
    flags = {
        "responses.errors": errors,
        "responses.prefer": prefer,
        "responses.setups": setups,
        "responses.edition": edition,
    }
    return {key: value for key, value in flags.items() if value}
