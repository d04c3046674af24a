"""What a frame of responses knows of its runs: the setups' settings, when each ran, and which responses went wrong.

The readers and the lake write it, and the statistics read it. It travels in the frame's `attrs` as one text, because
pandas copies `attrs` at every step.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import pandas as pd

SCORED = "scored"
ERRORED = "errored"
TIMED_OUT = "timed out"
TRUNCATED = "truncated"
INVALIDATED = "invalidated"
GONE_WRONG = (ERRORED, TIMED_OUT, TRUNCATED, INVALIDATED)
# The columns that say what a response used.
AMOUNTS = ("cost", "input_tokens", "output_tokens", "seconds")

# What a judge, a condition or a setup is called when the files do not name it.
UNNAMED = "default"

# The setting that marks a run whose items were chosen as it went. Its setup's name spells it out.
ITEMS_CHOSEN = "items_chosen"
ADAPTIVE = "adaptive"
UNTIL_DECIDED = "until-decided"

# What an interval or a verdict is about.
MORE_ITEMS = "more items like these"
THESE_ITEMS = "these items"

# A setup's settings, by dotted name.
Settings: TypeAlias = Mapping[str, str]

_ATTRIBUTE = "provenance"
# `temperature=0.2 #1f2e3d4c/a5b6c7`: the hash of the whole run's settings, and then that of one task's own.
_FROM_A_LOG = re.compile(r"(?P<run>.*#[0-9a-f]{8})(/[0-9a-f]{6})?")
_MOST_SHOWN = 3


class RunTime(NamedTuple):
    benchmark: str
    model: str
    condition: str
    setup: str
    # Since 1970.
    seconds: float


class LeftOut(NamedTuple):
    """A count of responses that went wrong and are not among the frame's rows."""

    benchmark: str
    metric: str
    model: str
    condition: str
    setup: str
    status: str
    responses: int


class Subset(NamedTuple):
    """A run that was told to do only this many of its benchmark's items."""

    benchmark: str
    model: str
    condition: str
    setup: str
    items: int


class OwnEstimate(NamedTuple):
    """What a run whose items were chosen as it went says of itself. A row of `run_estimates`."""

    benchmark: str
    metric: str
    model: str
    items_chosen: str
    n_items: int
    estimate: float
    low: float
    high: float
    verdict: str | None

    def __str__(self) -> str:
        what = "scores" if self.items_chosen == ADAPTIVE else f"is {self.verdict} against its baseline, by"
        return f"{self.model} {what} {self.estimate:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Provenance:
    # By setup.
    settings: Mapping[str, Settings] = field(default_factory=dict)
    times: Sequence[RunTime] = ()
    left_out: Sequence[LeftOut] = ()
    # How the user asked that a model's several setups be used, and what was said when they were chosen.
    rule: str = "primary"
    prefer: Sequence[str] = ()
    notes: Sequence[str] = ()
    subsets: Sequence[Subset] = ()
    estimates: Sequence[OwnEstimate] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Provenance":
        stored = json.loads(frame.attrs.get(_ATTRIBUTE, "{}"))
        stored["times"] = [RunTime(*row) for row in stored.get("times", ())]
        stored["left_out"] = [LeftOut(*row) for row in stored.get("left_out", ())]
        stored["subsets"] = [Subset(*row) for row in stored.get("subsets", ())]
        stored["estimates"] = [OwnEstimate(*row) for row in stored.get("estimates", ())]
        return cls(**stored)

    @classmethod
    def joined(cls, frames: Sequence[pd.DataFrame]) -> "Provenance":
        """Of frames that are to be stacked, which would lose it. The rule is the first one's."""
        parts = [cls.of(frame) for frame in frames]
        return replace(
            parts[0],
            settings={setup: settings for part in parts for setup, settings in part.settings.items()},
            times=[row for part in parts for row in part.times],
            left_out=[row for part in parts for row in part.left_out],
            notes=[note for part in parts for note in part.notes],
            subsets=[row for part in parts for row in part.subsets],
            estimates=[row for part in parts for row in part.estimates],
        )

    def renamed(self, names: Mapping[str, str]) -> "Provenance":
        """Of only these models, under their new names."""
        return replace(
            self,
            times=[row._replace(model=names[row.model]) for row in self.times if row.model in names],
            left_out=[row._replace(model=names[row.model]) for row in self.left_out if row.model in names],
            subsets=[row._replace(model=names[row.model]) for row in self.subsets if row.model in names],
            estimates=[row._replace(model=names[row.model]) for row in self.estimates if row.model in names],
        )

    def onto(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The same rows, carrying this."""
        marked = frame.copy(deep=False)
        marked.attrs[_ATTRIBUTE] = json.dumps(vars(self), ensure_ascii=False)
        return marked


def is_from_a_log(setup: str) -> bool:
    """Such a setup takes in all the settings, so the condition beside it adds nothing."""
    return _FROM_A_LOG.fullmatch(setup) is not None


def chose_its_items(setup: object) -> bool:
    """Then the plain mean of its scores is no score, and no test of a fixed sample holds for them."""
    return str(setup).startswith(f"{ITEMS_CHOSEN}=")


def whole_run(setup: str) -> str:
    """What the setups of one run's tasks have in common."""
    parts = _FROM_A_LOG.fullmatch(setup)
    return parts["run"] if parts else setup


def differing(several: Sequence[Settings]) -> list[str]:
    """The names of the settings that are not the same in all, the outermost first."""
    names = {name for settings in several for name in settings}
    varied = [name for name in names if len({settings.get(name) for settings in several}) > 1]
    return sorted(varied, key=lambda name: (name.count("."), name))


def described(settings: Settings, names: Iterable[str]) -> str:
    """`temperature=0.2, top_p unset`. Past the first few, the settings are only counted."""
    phrases = []
    for name in names:
        short = name.rpartition(".")[2]
        phrases.append(f"{short}={settings[name]}" if name in settings else f"{short} unset")
    phrases = list(dict.fromkeys(phrases))
    text = ", ".join(phrases[:_MOST_SHOWN])
    return text if len(phrases) <= _MOST_SHOWN else f"{text} and {len(phrases) - _MOST_SHOWN} more"
