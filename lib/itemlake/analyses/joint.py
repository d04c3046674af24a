"""One ability from a benchmark's right/wrong scores with its rewards or battles, or from several benchmarks'."""

from collections.abc import Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from itemlake.analyses.base import Analysis, Inputs, Output, Part, Seed, listed
from itemlake.analyses.scopes import Scopes, Source, Suites, check_pool
from itemlake.config import Section
from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, pooled_name


class Settings(Section):
    rewards: Annotated[list[str], BeforeValidator(listed)]
    together: dict[str, Annotated[list[str], BeforeValidator(listed)]]
    mode: Literal["weighted", "dualeval"]
    replicates: int = Field(ge=20, le=10_000)
    seed: Seed


def _scopes(sources: Sequence[Source], suites: Suites, settings: Settings) -> Scopes:
    usable = [one for one in sources if one.primary or one.is_battles or one.metric in settings.rewards]
    pools = {one.benchmark: [one.benchmark] for one in usable}
    for name, members in settings.together.items():
        check_pool(f"joint.together.{name}", name, members, {one.benchmark for one in usable})
        pools[name] = members
    scopes = {(name, "joint"): [one for one in usable if one.benchmark in members] for name, members in pools.items()}
    return {key: members for key, members in scopes.items() if len(members) > 1}


def _stacked(parts: Sequence[Part], frames: Sequence[pd.DataFrame]) -> pd.DataFrame | None:
    if len(parts) < 2:
        return frames[0] if frames else None
    return pd.concat(
        rows.assign(
            item=pooled_name(part.source.benchmark, pooled_name(part.source.metric, rows["item"].astype(object)))
        )
        for part, rows in zip(parts, frames, strict=True)
    )


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.joint import calibrate_jointly

    battles, static, rewards = [], {}, []
    for part in inputs.parts:
        if part.source.is_battles:
            battles.append(part)
        elif part.source.metric not in settings.rewards and part.scale and (scores := part.responses).is_right_or_wrong:
            static[part.source.benchmark] = scores
        else:
            rewards.append(part)
    if not static or not (battles or rewards):
        raise InsufficientData("A joint fit needs right/wrong scores, and also reward scores or battles.")
    result = calibrate_jointly(
        Responses.pool(static) if len(static) > 1 else next(iter(static.values())),
        _stacked(rewards, [(rows := part.upward).assign(score=_standard(rows["score"])) for part in rewards]),
        _stacked(battles, [part.rows for part in battles]),
        device=inputs.device,
        **settings.model_dump(include={"mode", "replicates", "seed"}),
    )
    return Output({"joint_abilities": result.abilities, "joint_items": result.items}, dict(result.diagnostics))


def _standard(scores: pd.Series) -> pd.Series:
    return (scores - scores.mean()) / (scores.std(ddof=0) or 1)


JOINT = Analysis("joint", 1, Settings, _fit, scopes=_scopes)
