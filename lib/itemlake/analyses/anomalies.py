"""Odd patterns of right and wrong, for triage."""

from itemlake.analyses.base import Analysis, Inputs, Output, Reward, Seed, no_such_attribute
from itemlake.config import Section


class Settings(Section):
    baseline: str | None
    lineage: str
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.anomalies import person_fit

    trusted = None
    if settings.baseline:
        marks = inputs.known(settings.baseline)
        if marks is None:
            raise no_such_attribute(settings.baseline)
        trusted = marks.index[marks.astype(str).str.lower().isin(["true", "yes", "1"])]
    lineages = inputs.known(settings.lineage)
    result = person_fit(inputs.responses, baseline=trusted, lineages=lineages, seed=settings.seed, device=inputs.device)
    tables = {"person_fit": result.models, "surprising_responses": result.cells, "item_surprises": result.items}
    return Output(tables, dict(result.diagnostics))


ANOMALIES = Analysis(
    name="anomalies",
    version=4,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.baseline or "model", settings.lineage],
    reward=Reward(10, "signs of contamination"),
)
