"""`calibrate_jointly`: one ability from several kinds of evidence, with each kind's own ranking beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import describe_parts
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.ranks import correlated_rank_table, gap_variances, rank_correlation
from itemlake.measure.core.responses import Responses, as_responses, scored
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import require_columns, require_one_benchmark
from itemlake.measure.joint.evidence import Evidence, battle_evidence, reward_evidence, static_evidence
from itemlake.measure.joint.objective import Parameters, Problem
from itemlake.measure.preferences import Battles

MODES = ("weighted", "dualeval")
_LEAST_MODELS, _MOST_MODELS, _MOST_CELLS = 3, 3000, 5_000_000
_LEAST_REPLICATES, _FEW_CLUSTERS, _DISAGREEMENT = 20, 20, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class JointCalibration(Result):
    abilities: pd.DataFrame
    items: pd.DataFrame
    _shown: ClassVar = {"joint_abilities": "abilities"}


@falls_back_to_cpu
def calibrate_jointly(
    data: pd.DataFrame | Responses,
    rewards: pd.DataFrame | None = None,
    battles: pd.DataFrame | None = None,
    *,
    mode: str = "weighted",
    replicates: int = 100,
    seed: int = 0,
    device: str | None = None,
) -> JointCalibration:
    """`data` has right/wrong scores. `rewards` has model, item and a score (or `reward`) on any scale.

    `mode="dualeval"` minimises the published loss, which weighs every source alike. The default weighs each by how
    much it says, keeps every pair, has firmer priors on the items, and scales the abilities to mean 0 and SD 1.
    """
    if mode not in MODES or replicates < _LEAST_REPLICATES:
        raise BadInput(f"mode is one of {', '.join(MODES)}, and a bootstrap needs {_LEAST_REPLICATES} replicates.")
    random, published = np.random.default_rng(seed), mode == "dualeval"
    models, sources = _evidence(as_responses(data), rewards, battles, published, random)
    problem = Problem(sources, len(models), published, resolve_device(device))
    weights, fit, converged = _fitted(problem)
    refits, lost = _bootstrap(problem, weights, fit, replicates, random)
    theta, difficulty, sharpness = _reported(fit, published)
    clusters = min(len(np.unique(source.item)) for source in sources)
    reach = stats.t.ppf(0.975, max(min(clusters, replicates) - 1, 2))
    covariance = np.cov([_reported(one, published)[0] for one in refits], rowvar=False)
    # A replicate carries the error twice, so scaling it to SD 1 shrinks it too much.
    covariance *= (1 if published else 1 + covariance.diagonal().mean()) * clusters / max(clusters - 1, 1)
    se = np.sqrt(covariance.diagonal())
    abilities = pd.DataFrame(
        {"model": models, "theta": theta, "se": se, "low": theta - reach * se, "high": theta + reach * se}
    )
    ranks = correlated_rank_table(
        theta, reach * np.sqrt(gap_variances(covariance)), np.ones(len(models), dtype=np.int64)
    )
    alone = pd.DataFrame({source.name: _alone(problem, source) for source in sources})
    for name in alone:
        ranks[f"{name}_theta"], ranks[f"{name}_rank"] = (
            alone[name],
            alone[name].round(5).rank(method="min", ascending=False).astype("Int64"),
        )

    items = pd.concat(
        [pd.DataFrame({"item": one.items, "source": one.name, "shown": one.has_prompts}) for one in sources]
    )
    loss, unit = problem.loss(weights), 1 if published else float(fit.theta.std(correction=0))
    _, difficulty_se, log_sharpness_se, _ = (one.rsqrt().cpu().numpy() for one in loss.curvatures(fit))
    items = items.assign(
        difficulty=difficulty,
        difficulty_se=np.nan if published else difficulty_se / unit,
        sharpness=sharpness,
        sharpness_se=np.nan if published else sharpness * log_sharpness_se,
        information=loss.item_information(fit) * unit**2,
    )
    agreement = {f"{a}_{b}_spearman": rank_correlation(*alone[[a, b]].to_numpy().T) for a, b in combinations(alone, 2)}
    conditions = {
        "The sources rank the models differently, so one ability hides much. Read each one's own rank.": any(
            one < _DISAGREEMENT for one in agreement.values()
        ),
        f"One source has only {clusters} items to resample, so the intervals are rough.": clusters < _FEW_CLUSTERS,
        f"{lost} of {replicates} replicates left some model unconnected, so its interval leans on the prior.": lost,
        "The fit did not converge.": not converged,
    }
    diagnostics = Diagnostics(
        converged=converged,
        mode=mode,
        replicates=replicates,
        disconnected_replicates=lost,
        **{f"{source.name}_weight": weight for source, weight in zip(sources, weights, strict=True)},
        **{
            f"{one.name}_gamma": float(log.exp())
            for one, log in zip(sources, fit.log_gamma, strict=True)
            if len(one.first)
        },
        **agreement,
        warnings=[warning for warning, holds in conditions.items() if holds],
    )
    shown = items.pop("shown") & items["information"].notna()
    return JointCalibration(diagnostics, abilities.join(ranks), items[shown.to_numpy()].reset_index(drop=True))


def _evidence(
    responses: Responses,
    rewards: pd.DataFrame | None,
    battles: pd.DataFrame | None,
    published: bool,
    random: np.random.Generator,
) -> tuple[pd.Index, list[Evidence]]:
    names = [responses.models[responses.margins.model_counts > 0]]
    if rewards is not None:
        require_columns(rewards, ["model", "item"], "The rewards")
        rewards = rewards if "score" in rewards else rewards.rename(columns={"reward": "score"})
        require_columns(rewards, ["score"], "The rewards")
        require_one_benchmark(rewards := scored(rewards))
        names.append(rewards["model"].astype(str).unique())
    votes = None if battles is None else Battles.from_frame(battles, both_bad=True)
    models = pd.Index(np.unique(np.concatenate([*names, [] if votes is None else votes.models])))
    if not _LEAST_MODELS <= len(models) <= _MOST_MODELS or responses.margins.model_counts.sum() > _MOST_CELLS:
        raise InsufficientData(
            f"A joint fit takes {_LEAST_MODELS} to {_MOST_MODELS:,} models and {_MOST_CELLS:,} scores."
        )
    sources = [static_evidence(responses, models)]
    sources += [] if rewards is None else [reward_evidence(rewards, models, published, random)]
    sources += [] if votes is None else [battle_evidence(votes, models, random)]
    for source in sources[1:]:
        if not len(source.first) or (source.rewards is not None and not np.ptp(source.rewards)):
            raise InsufficientData(f"The {source.name} never prefer one model to another on the same prompt.")
    if (parts := _parts(sources, len(models), [np.ones(len(one.items)) for one in sources])).max() > 1:
        raise InsufficientData(describe_parts(models.to_numpy(), parts))
    return models, sources


def _parts(sources: Sequence[Evidence], count: int, draws: Sequence[np.ndarray]) -> np.ndarray:
    """Models are joined by a shared static item, or by a pair."""
    links = []
    for source, drawn in zip(sources, draws, strict=True):
        if len(source.first):
            links.append(source.model[np.array([source.first, source.second])][:, drawn[source.item[source.first]] > 0])
        else:
            anchors = np.zeros(len(drawn), dtype=np.int64)
            anchors[source.item] = source.model
            links.append(np.array([source.model, anchors[source.item]])[:, drawn[source.item] > 0])
    ends = np.concatenate(links, axis=1)
    return (
        1
        + connected_components(sparse.csr_array((np.ones(ends.shape[1]), ends), shape=(count, count)), directed=False)[
            1
        ]
    )


def _fitted(problem: Problem) -> tuple[np.ndarray, Parameters, bool]:
    weights, fit = np.ones(len(problem.sources)), problem.start()
    owners = torch.as_tensor(
        np.repeat(np.arange(len(weights)), [len(one.items) for one in problem.sources]), device=problem.device
    )
    if problem.as_published:
        fit = problem.loss(weights).after_adam(fit)
    for _ in range(0 if problem.as_published else 3):
        fit = (loss := problem.loss(weights)).minimum(fit, 0.05)[0]
        weights = (weights * loss.reliabilities(fit, owners)).clip(0.01, 30)
    return weights, *problem.loss(weights).minimum(fit, 1e-3)


def _reported(fit: Parameters, published: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    theta, difficulty, log_sharpness, _ = (one.cpu().numpy() for one in fit)
    unit = 1 if published else theta.std() or 1
    return theta / unit, difficulty / unit, np.exp(log_sharpness) * unit


def _alone(problem: Problem, source: Evidence) -> np.ndarray:
    """NaN for the models that the source lacks, or cannot join to its largest group."""
    parts = _parts([source], problem.models, [np.ones(len(source.items))])
    joined = parts == np.bincount(parts).argmax()
    theta = _fitted(replace(problem, sources=[source]))[1].theta.cpu().numpy()
    theta = np.where(joined, theta - theta[joined].mean(), np.nan)
    return theta if problem.as_published else theta / (theta[joined].std() or 1)


def _bootstrap(
    problem: Problem, weights: np.ndarray, fit: Parameters, replicates: int, random: np.random.Generator
) -> tuple[list[Parameters], int]:
    """Whole items are resampled within each source. Also counts the replicates that fell apart."""
    refits, lost = [], 0
    for _ in range(replicates):
        draws = []
        for source in problem.sources:
            useful = (
                np.bincount(
                    source.item[source.first] if len(source.first) else source.item, minlength=len(source.items)
                )
                > 0
            )
            draws.append(random.multinomial(useful.sum(), useful / useful.sum()) * 1.0)
        lost += _parts(problem.sources, problem.models, draws).max() > 1
        refits.append(problem.loss(weights, draws).minimum(fit, 0.02, rounds=2)[0])
    return refits, int(lost)
