"""What MLflow is told of a fit and of a job."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from itemlake.analyses.base import WHOLE
from itemlake.display import Tables
from itemlake.display.findings import findings
from itemlake.lake.results import FitRecord, diagnostics_of, settings_of

LONGEST_VALUE = 5000
# MLflow has no status for work that was not done. This one at least does not look like a success.
STATUSES = {"ok": "FINISHED", "skipped": "KILLED", "failed": "FAILED"}
# So that `reliability` is, in every run, the figure that the report gives.
_METRIC_NAMES = {
    ("calibration", "reliability"): ["ability_reliability"],
    ("reliability", "generalizability"): ["generalizability", "reliability"],
}


def subject_of(fit: FitRecord) -> str:
    parts = [fit.benchmark]
    if fit.metric != "score":
        parts.append(fit.metric)
    if fit.cohort != WHOLE:
        parts.append(fit.cohort)
    return " · ".join(parts)[:220]


def run_name(fit: FitRecord) -> str:
    return f"{subject_of(fit)} · {fit.fit_id[:8]}" + ("" if fit.status == "ok" else f" ({fit.status})")


def tags_of(fit: FitRecord, parent: str, tables: Tables) -> dict[str, str]:
    outcome = None if fit.status == "ok" else f"This fit {'was skipped' if fit.status == 'skipped' else 'failed'}."
    said = filter(None, [outcome, *(finding.in_full for finding in findings(tables)), fit.reason])
    tags = {name: value for name, value in diagnostics_of(fit).items() if isinstance(value, str)}
    for name in ("fit_id", "run_id", "status", "fingerprint", "package_version", "device"):
        tags[name] = getattr(fit, name)
    tags["mlflow.source.name"] = "itemlake run"
    tags["mlflow.parentRunId"] = parent
    tags["mlflow.note.content"] = "\n\n".join(map(as_text, said))
    return {name: value[:LONGEST_VALUE] for name, value in tags.items() if value}


def params_of(fit: FitRecord) -> Mapping[str, Any]:
    """Where the fit chose for a setting of `auto`, the param is its choice, and `NAME_setting` says that it chose."""
    columns = ("benchmark", "metric", "cohort", "edition", "data_version", "analysis_version")
    params = {name: getattr(fit, name) for name in columns} | settings_of(fit)
    for name, chosen in diagnostics_of(fit).items():
        if params.get(name) == "auto":
            params |= {name: chosen, f"{name}_setting": "auto"}
    return params


def curves_of(fit: FitRecord) -> Mapping[str, Sequence[float]]:
    """A single number is a curve of one point."""
    numbers = {**diagnostics_of(fit), "seconds": fit.seconds, "responses": fit.n_rows}
    points = {
        name: [value]
        for own, value in numbers.items()
        if isinstance(value, int | float)
        for name in _METRIC_NAMES.get((fit.analysis, own), [own])
    }
    return points | json.loads(fit.curves or "{}")


def job_note(fits: Sequence[FitRecord], addresses: Mapping[str, str]) -> str:
    """A list of as many as there is room for, with those that need a look first. `addresses` are by fit."""
    note = "The artifact fits.csv has every fit of this job.\n"
    for fit in sorted(fits, key=lambda fit: (fit.status == "ok", fit.status, fit.benchmark, fit.analysis)):
        name = as_text(f"{fit.analysis} of {subject_of(fit)}")
        line = f"\n- [{name}]({addresses[fit.fit_id]})" + ("" if fit.status == "ok" else f": {fit.status}")
        if len(note + line) > LONGEST_VALUE:
            break
        note += line
    return note


def as_text(note: str) -> str:
    """The UI renders a description as Markdown, and these quote users' names."""
    return "".join(f"&#{ord(character)};" if character in "<>[]*_`&\\\n" else character for character in note)
