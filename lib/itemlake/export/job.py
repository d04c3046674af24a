"""Writing an export: whole, beside its place, and only then moved into it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from itemlake.analyses import ANALYSES, audit, calibration
from itemlake.analyses.base import Collected, Inputs
from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.export import every_eval_ever, parquet
from itemlake.export.card import SIGNATURE, data_card
from itemlake.export.contents import contents_of
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.runner.plan import choose
from itemlake.runner.reading import benchmark_inputs, chosen_metric

_WRITERS = {"parquet": parquet.write_responses, "every-eval-ever": every_eval_ever.write_responses}
_CARD = "README.md"
_OWN_NAMES = {
    _CARD,
    "calibration.npz",
    "data",
    *(f"{name}.parquet" for name in ("responses", "items", "models", "reviews")),
}


@dataclass(frozen=True)
class Written:
    edition: str
    n_responses: int
    notes: list[str]


def export_benchmark(
    config: Config, benchmark: str, format: str, folder: Path, withhold_text: bool, say: Callable[[str], None]
) -> Written:
    store = Store.at(config.lake)
    chosen_metric(store, benchmark)
    folder = folder.resolve()
    _require_replaceable(folder)
    versions = pin(store)
    contents = contents_of(store, versions, config.responses, benchmark, withhold_text)
    inputs = benchmark_inputs(store, config.responses, benchmark, with_reviews=True, versions=versions)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            say("Writing the responses")
            _WRITERS[format](contents, draft)
            for name, rows in (("items", contents.items), ("models", contents.models), ("reviews", contents.reviews)):
                parquet.write_table(name, rows, draft)
            say("Calibrating and auditing the edition")
            found = _analysed(config, inputs, draft / "calibration.npz")
            files = sorted(path.name + "/" * path.is_dir() for path in draft.iterdir())
            card = data_card(store, contents, files, found.tables, list(found.warnings))
            (draft / _CARD).write_text(card, encoding="utf-8")
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise BadInput(f"Cannot write the export to {folder}: {error.strerror}.") from None
    left_out = [warning for warning in found.warnings if warning.startswith("Left out: the")]
    return Written(contents.edition.name, len(contents.responses), [*contents.notes, *left_out])


def _require_replaceable(folder: Path) -> None:
    if folder == Path.cwd() or (folder.exists() and not folder.is_dir()):
        raise BadInput(f"--output {folder}: name a new folder for the export.")
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    is_an_export = _CARD in names and (folder / _CARD).read_bytes().startswith(SIGNATURE.encode())
    if names and not (is_an_export and names <= _OWN_NAMES):
        raise BadInput(f"{folder} holds files that are no export's. Choose another folder with --output.")


def _analysed(config: Config, inputs: Inputs, calibration_file: Path) -> Collected:
    """Afresh, since the lake's stored fits may be of another edition."""
    from itemlake.measure.audit import audit as audit_items

    settings = {analysis.name: own for analysis, own in choose(ANALYSES, ["calibration", "audit"], config)}
    found = Collected()
    with found.optional("the calibration"):
        fitted = calibration.calibrated(inputs, cast(calibration.Settings, settings["calibration"]))
        fitted.save(calibration_file)
        found.add(fitted, abilities=fitted.abilities)
    with found.optional("the audit"):
        lineages = inputs.known(cast(audit.Settings, settings["audit"]).lineage)
        audited = audit_items(inputs.responses, inputs.items, lineages=lineages, reviews=inputs.reviews, device="cpu")
        found.add(audited, **audited._tables())
    return found
