"""Which models are relatives, and how many independent models they amount to."""

from itemlake.analyses.base import Analysis, Inputs, Output, Reward
from itemlake.config import Section


class Settings(Section):
    lineage: str


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.lineages import find_lineages

    result = find_lineages(inputs.responses, lineages=inputs.known(settings.lineage))
    return Output({"model_lineages": result.lineages}, dict(result.diagnostics))


LINEAGES = Analysis(
    name="lineages",
    version=2,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.lineage],
    reward=Reward(6, "which models are relatives"),
)
