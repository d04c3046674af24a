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
ReportFolder = Annotated[Path, typer.Option("--output", metavar="DIR", help="The report's folder.")]
