"""Commands that present fits."""

from pathlib import Path
from typing import Annotated

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, JsonRows, Lake, ReportFolder

_MOVES_SHOWN = 25


def report(
    output: ReportFolder = Path("report"),
    benchmark: Annotated[list[str] | None, typer.Option(metavar="B", help="Only this benchmark. Repeatable.")] = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Write the findings as a site that opens offline, or as one file to mail if --output ends in .html."""
    from itemlake.config import load_config
    from itemlake.lake.store import Store
    from itemlake.report.site import write_report

    settings = load_config(config, lake)
    with terminal.progress() as say:
        page = write_report(Store.at(settings.lake), output, benchmark or [], say, settings.responses)
    print(terminal.printable(str(page.resolve())))


def diff(
    first: Annotated[str, typer.Argument(metavar="FIT_A", help="A fit's id, an MLflow run's id, or the start of one.")],
    second: Annotated[str, typer.Argument(metavar="FIT_B")],
    as_json: JsonRows = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Put two calibrations on one scale and list what moved. Other fits are compared by their diagnostics."""
    from itemlake.config import load_config
    from itemlake.lake.store import Store
    from itemlake.runner.differences import difference
    from itemlake.wording import counted, listed

    found = difference(Store.at(load_config(config, lake).lake), first, second)
    if as_json:
        terminal.print_frame(found.facts if found.moves is None else found.moves, as_json)
        return
    if len(found.facts):
        terminal.print_frame(found.facts)
    else:
        print("Their settings and diagnostics are the same.")
    if found.link is None or found.moves is None:
        return
    print(f"\nOn A's scale, B's ability is {found.link.slope:.3f} × theta {found.link.shift:+.3f}.")
    for noun, sides in (found.unshared or {}).items():
        for side, names in zip("AB", sides, strict=True):
            if names:
                print(terminal.printable(f"Only in {side}: {counted(len(names), noun)} ({listed(names, 5)})."))
    moved = found.moves["moved"].sum()
    print(f"{moved:,} of {len(found.moves):,} parameters moved by more than their errors, at 5% false discoveries.")
    largest = found.moves[found.moves["change"].abs() >= 0.0005].head(min(max(moved, 10), _MOVES_SHOWN))
    if len(largest):
        print("The largest changes against their errors (--json gives all):\n")
        terminal.print_frame(largest)
