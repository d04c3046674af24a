"""One ability from a benchmark's right/wrong scores with its rewards or battles, or from several benchmarks'."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import LISTED, Analysis, Inputs, Output, Rate, Seed
from itemlake.analyses.scopes import Scopes, Source, Suites, check_pool
from itemlake.config import Section
from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, pooled_name


class Settings(Section):
    rewards: Annotated[list[str], LISTED]
    together: dict[str, Annotated[list[str], LISTED]]
    mode: Literal["weighted", "dualeval"]
    replicates: int = Field(ge=20, le=10_000)
    form_share: Rate | None
    seed: Seed


def _scopes(sources: Sequence[Source], suites: Suites, settings: Settings) -> Scopes:
    """Each benchmark that has several sources, and each set of benchmarks in `together`."""
    usable = [source for source in sources if source.primary or source.is_battles or source.metric in settings.rewards]
    pools = {source.benchmark: [source.benchmark] for source in usable}
    benchmarks = set(pools)
    for name, members in settings.together.items():
        check_pool(f"joint.together.{name}", name, members, benchmarks)
        pools[name] = members
    scopes = {}
    for name, members in pools.items():
        own = [source for source in usable if source.benchmark in members]
        if len(own) > 1:
            scopes[name, "joint"] = own
    return scopes


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.joint import calibrate_jointly

    right_or_wrong = {}
    rewards = {}
    battles = {}
    for part in inputs.parts:
        if part.source.is_battles:
            battles[part.source] = part.rows
            continue
        responses = part.responses if part.scale and part.source.metric not in settings.rewards else None
        if responses is not None and responses.is_right_or_wrong:
            right_or_wrong[part.source.benchmark] = responses
        else:
            rewards[part.source] = _standardised(part.selected)
    if not right_or_wrong or not (battles or rewards):
        raise InsufficientData("A joint fit needs right/wrong scores, and also reward scores or battles.")
    scores = Responses.pool(right_or_wrong) if len(right_or_wrong) > 1 else next(iter(right_or_wrong.values()))
    result = calibrate_jointly(
        scores,
        _stacked(rewards),
        _stacked(battles),
        mode=settings.mode,
        replicates=settings.replicates,
        holdout=True,
        form_size=settings.form_share,
        seed=settings.seed,
        device=inputs.device,
    )
    tables = {"joint_items": result.items, "joint_surprises": result.surprises, "joint_forms": result.form}
    return Output(result._tables() | tables, dict(result.diagnostics))


def _standardised(rewards: pd.DataFrame) -> pd.DataFrame:
    scores = rewards["score"]
    return rewards.assign(score=(scores - scores.mean()) / (scores.std(ddof=0) or 1))


def _stacked(frames: Mapping[Source, pd.DataFrame]) -> pd.DataFrame | None:
    """Where there are several sources, items are named `benchmark/metric/item`."""
    if len(frames) < 2:
        return next(iter(frames.values()), None)
    renamed = []
    for source, rows in frames.items():
        within_benchmark = pooled_name(source.metric, rows["item"].astype(object))
        renamed.append(rows.assign(item=pooled_name(source.benchmark, within_benchmark)))
    return pd.concat(renamed)


JOINT = Analysis(name="joint", version=5, settings=Settings, fit=_fit, scopes=_scopes)
