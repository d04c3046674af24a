"""The review queue, the benchmark's summary and its coverage of difficulty."""

from itemlake.analyses.base import Analysis, Collected, Inputs, Output, Rate, Reward, Seed
from itemlake.config import Section


class Settings(Section):
    # By benchmark or suite, then by subtask.
    weights: dict[str, dict[str, float]]
    guessing: Rate | None
    lineage: str
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.audit import audit, difficulty_coverage

    weights = settings.weights.get(inputs.name)
    lineages = inputs.known(settings.lineage)
    result = audit(
        inputs.responses,
        inputs.items,
        weights=weights,
        lineages=lineages,
        reviews=inputs.reviews,
        seed=settings.seed,
        device=inputs.device,
    )
    collected = Collected()
    collected.add(
        result,
        item_audit=result.items,
        benchmark_audit=result.summary,
        faults_left=result.faults_left,
        item_curves=result.curves,
        item_options=result.options,
        subtask_reliability=result.subtasks,
        weighting_schemes=result.weightings,
        reweighted_scores=result.reweighted,
    )
    with collected.optional("the coverage of difficulty"):
        coverage = difficulty_coverage(inputs.responses, guessing=settings.guessing, seed=settings.seed)
        collected.add(coverage, **coverage._tables(), even_scores=coverage.scores)
    return collected.output()


AUDIT = Analysis(
    name="audit",
    version=6,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    reads_reviews=True,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask", "key"],
    reward=Reward(5, "a queue of suspect items"),
)
