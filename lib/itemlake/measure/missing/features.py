"""Model and item metadata as numbers. Each attribute becomes a named block of columns."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, SetupError

TFIDF = "tfidf"
_MOST_LEVELS, _LEAST_PER_LEVEL = 30, 2
_TEXT_DIMENSIONS = 12


@dataclass(frozen=True)
class Features:
    values: np.ndarray
    # The attribute behind each column.
    sources: list[str]

    def adding(self, name: str, values: np.ndarray) -> "Features":
        return Features(np.column_stack([self.values, _standardised(values)]), [*self.sources, name])


def describe(table: pd.DataFrame, text_model: str = TFIDF, seed: int = 0) -> Features:
    blocks = {
        str(name): _text(column, text_model, seed) if name == "text" else _attribute(column)
        for name, column in table.items()
        if column.notna().any()
    }
    sources = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    return Features(np.column_stack([np.zeros((len(table), 0)), *blocks.values()]), sources)


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = np.nanstd(values)
    return np.nan_to_num((values - np.nanmean(values)) / spread).clip(-4, 4) if spread > 0 else np.zeros(len(values))


def _attribute(column: pd.Series) -> np.ndarray:
    text = column.astype("string")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if column.notna().sum() != np.isfinite(numbers).sum():
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        numbers = (dates - dates.min()).dt.days.to_numpy(dtype=float) if dates.notna().any() else numbers
    if column.name in ("subtask", "family", "lineage", "key") or column.notna().sum() != np.isfinite(numbers).sum():
        return _levels(text)
    # Sizes span orders of magnitude.
    if np.nanmin(numbers) > 0 and np.nanmax(numbers) > 30 * np.nanmin(numbers):
        numbers = np.log(numbers)
    unknown = np.isnan(numbers)
    return np.column_stack([_standardised(numbers), *([unknown - unknown.mean()] if unknown.any() else [])])


def _levels(text: pd.Series) -> np.ndarray:
    """One column for each common value. A value may be a list, such as tags, joined by semicolons."""
    values = text.reset_index(drop=True).str.split(";").explode().dropna()
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[(counts >= _LEAST_PER_LEVEL) & (counts < len(text))].index[:_MOST_LEVELS]
    block = np.zeros((len(text), len(common)))
    for position, level in enumerate(common):
        block[values.index[values == level], position] = 1
    return 2 * (block - block.mean(0))


def _text(column: pd.Series, text_model: str, seed: int) -> np.ndarray:
    from sklearn.decomposition import TruncatedSVD

    texts = column.fillna("").astype(str).tolist()
    vectors = _tfidf(texts) if text_model == TFIDF else embedded(texts, text_model)
    dimensions = min(_TEXT_DIMENSIONS, min(vectors.shape) - 1)
    if dimensions < 1:
        return np.zeros((len(texts), 0))
    reduced = TruncatedSVD(dimensions, random_state=seed).fit_transform(vectors)
    return np.column_stack([_standardised(one) for one in reduced.T]) / 2


def _tfidf(texts: list[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer

    try:
        return TfidfVectorizer(min_df=2, max_df=0.95, sublinear_tf=True, max_features=20_000).fit_transform(texts)
    except ValueError:  # no word is in some texts and not in others
        return np.zeros((len(texts), 0))


def embedded(texts: list[str], name: str) -> np.ndarray:
    return np.asarray(_text_model(name).encode(texts, normalize_embeddings=True, show_progress_bar=False))


@cache
def _text_model(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise SetupError('Text embeddings need an extra. In the checkout: pip install ".[embeddings]"') from None
    try:
        return SentenceTransformer(name, device="cpu")
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot load the text model {name!r}: {str(error).splitlines()[0]}") from None
