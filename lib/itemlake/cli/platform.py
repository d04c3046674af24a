"""Commands that look after the platform."""

from typing import Annotated

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, Lake


def setup(
    s3: Annotated[bool, typer.Option("--s3", help="Also the JARs for a lake on S3 (650 MB).")] = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Fetch Delta's JARs, and a Java where there is none. Needed once."""
    from itemlake.lake import toolchain

    toolchain.fetch_missing(terminal.note, s3)
    print("Java and Delta's JARs are ready.")


def doctor(lake: Lake = None, config: ConfigFile = None) -> None:
    """Say what is missing and how to fix it."""
    from itemlake.config import load_config
    from itemlake.lake import toolchain
    from itemlake.lake.store import Store

    store = Store.at(load_config(config, lake).lake)
    on_s3 = store.location.startswith("s3://")
    java = toolchain.java_home()
    jars = toolchain.jars(on_s3)
    unwritable = store.why_unwritable()
    checks = [
        ("Java", java, toolchain.NO_JAVA),
        ("Delta's JARs", jars and jars[0].parent, toolchain.NO_S3_JARS if on_s3 else toolchain.NO_JARS),
        (
            "Writable lake",
            not unwritable and store.location + ("" if store.folder else " (not a folder, so not checked)"),
            f"{unwritable}. Choose another with --lake or ITEMLAKE_LAKE.",
        ),
    ]
    for name, found, remedy in checks:
        print(terminal.printable(f"{'ok' if found else 'MISSING':8} {name}: {found or remedy}"))
    if not (java and jars):
        print("Only Spark needs Java and the JARs, so comparisons and small ingests work as things are.")
    if not all(found for _, found, _ in checks):
        raise typer.Exit(1)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on 127.0.0.1.")] = 5000,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Serve the MLflow UI on loopback."""
    from itemlake.config import load_config
    from itemlake.runner.tracking.ui import serve

    serve(load_config(config, lake), port, lambda message: print(message, flush=True))
