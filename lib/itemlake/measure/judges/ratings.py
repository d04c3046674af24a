"""Ratings of answers by several judges. An answer is one model's response to one item."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.selection import Selection, selected
from itemlake.measure.core.tidy import coded, crossed, numbers, representatives, require_columns, require_one_benchmark

# The fewest answers on which a judge is compared with another.
LEAST_SHARED = 10
_HUMAN = re.compile(r"humans?(?![a-z])", re.IGNORECASE)
_MOST_JUDGES = 100
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Ratings:
    # The names that the codes below stand for.
    judges: np.ndarray
    models: np.ndarray
    items: np.ndarray
    # For each answer.
    model: np.ndarray
    item: np.ndarray
    features: pd.DataFrame
    # For each rating.
    answer: np.ndarray
    judge: np.ndarray
    score: np.ndarray

    @classmethod
    def from_frame(cls, rows: pd.DataFrame, features: Sequence[str]) -> "Ratings":
        judge, judges = coded(rows["judge"])
        model, models = coded(rows["model"])
        item, items = coded(rows["item"])
        # Another trial is another answer. Another condition is the same answer, judged again.
        keys = [model, item]
        if "trial" in rows:
            keys.append(coded(rows["trial"])[0])
        answer = crossed(*keys)
        examples = representatives(answer)
        if len(judges) > _MOST_JUDGES or len(examples) * len(judges) > _MOST_CELLS:
            raise InsufficientData(
                f"This takes at most {_MOST_JUDGES} judges, and {_MOST_CELLS:,} answers times judges."
            )
        by_rating = pd.DataFrame({name: numbers(rows[name]) for name in features}, index=answer)
        return cls(
            judges=judges,
            models=models,
            items=items,
            model=model[examples],
            item=item[examples],
            features=by_rating.groupby(level=0).mean(),
            answer=answer,
            judge=judge,
            score=rows["score"].to_numpy(),
        )

    @property
    def n_answers(self) -> int:
        return len(self.model)

    @property
    def n_judges(self) -> int:
        return len(self.judges)

    def _summed(self, values: np.ndarray | None) -> np.ndarray:
        cells = self.answer * self.n_judges + self.judge
        return np.bincount(cells, values, self.n_answers * self.n_judges).reshape(self.n_answers, self.n_judges)

    @cached_property
    def counts(self) -> np.ndarray:
        """(answers, judges)."""
        return self._summed(None)

    @cached_property
    def means(self) -> np.ndarray:
        """(answers, judges), with NaN where the judge did not rate the answer."""
        return self._summed(self.score) / np.where(self.counts > 0, self.counts, np.nan)

    @cached_property
    def repeat_variance(self) -> np.ndarray:
        """For each judge, between its own ratings of one answer. NaN if it rated none twice."""
        squares = np.bincount(self.judge, (self.score - self.means[self.answer, self.judge]) ** 2)
        freedom = (self.counts - 1).clip(0).sum(0)
        return squares / np.where(freedom > 0, freedom, np.nan)

    @property
    def shared(self) -> np.ndarray:
        """For each judge, its count of answers that another also rated."""
        seen = self.counts > 0
        return seen[seen.sum(1) > 1].sum(0)

    def mean_of(self, judges: np.ndarray) -> np.ndarray:
        """Each answer's mean rating by the judges in a mask. NaN where none of them rated it."""
        return pd.DataFrame(self.means[:, judges]).mean(axis=1).to_numpy()

    def standard_features(self) -> pd.DataFrame:
        """In standard deviations about the mean, which stands in for a missing value."""
        return ((self.features - self.features.mean()) / self.features.std(ddof=0)).fillna(0)


def chosen_ratings(frame: pd.DataFrame, features: Sequence[str] = ()) -> Selection:
    require_columns(frame, ["model", "item", "judge", "score", *features])
    require_one_benchmark(frame)
    # A condition is the judge's prompt, unless setups show that the answers themselves differ.
    has_setups = "setup" in frame and frame["setup"].nunique() > 1
    return selected(frame, subjects=[] if has_setups else ["condition"])


def find_humans(judges: np.ndarray, named: Collection[str] | None, left_out: Collection[str] = ()) -> np.ndarray:
    """A mask of the judges."""
    if named is None:
        return np.array([bool(_HUMAN.match(judge)) for judge in judges])
    names = [named] if isinstance(named, str) else [str(name) for name in named]
    unknown = sorted(set(names) - {*judges, *left_out})
    if unknown:
        raise BadInput(f"No judge is called {unknown[0]!r}. The judges are: {', '.join(judges[:20])}.")
    return np.isin(judges, names)


def comparable_ratings(rows: pd.DataFrame, features: Sequence[str]) -> tuple[Ratings, list[str]]:
    """The ratings of the judges who share enough answers to be compared, and the names of the others."""
    ratings = Ratings.from_frame(rows, features)
    left_out: list[str] = []
    # Leaving one judge out may leave another with too few shared answers.
    rare = ratings.shared < LEAST_SHARED
    while rare.any():
        if (~rare).sum() < 2:
            raise InsufficientData(f"Rating judges needs two or more who rated {LEAST_SHARED} of the same answers.")
        left_out.extend(ratings.judges[rare])
        rows = rows[~rare[ratings.judge]]
        ratings = Ratings.from_frame(rows, features)
        rare = ratings.shared < LEAST_SHARED
    _require_connected(ratings)
    _require_variation(ratings)
    return ratings, left_out


def _require_connected(ratings: Ratings) -> None:
    # In floats, so that the product is a fast one.
    seen = (ratings.counts > 0).astype(np.float32)
    n_groups, groups = connected_components(seen.T @ seen)
    if n_groups > 1:
        first = ratings.judges[0]
        stranger = ratings.judges[groups.argmax()]
        raise InsufficientData(
            f"No chain of shared answers joins the judges {first!r} and {stranger!r}, so a judge's severity cannot be "
            f"told from its answers' quality. Have both rate the same {LEAST_SHARED} answers or more, or rate each "
            "group apart."
        )


def _require_variation(ratings: Ratings) -> None:
    if not np.nanstd(ratings.means) > 1e-12:
        raise InsufficientData("Every rating is the same.")
    for name in ratings.features:
        if not ratings.features[name].std() > 0:
            raise InsufficientData(f"The feature {name} does not vary between answers.")
