"""Texts as a few numbers each: TF-IDF or a sentence-transformers model, reduced to its leading components."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, SetupError

TFIDF = "tfidf"


@dataclass(frozen=True)
class TextEncoder:
    """It learns from one column of texts, and can then encode texts that it has not met."""

    # The texts that it learned from, and the same encoded: (texts, dimensions).
    texts: list[str]
    known: np.ndarray
    vectorise: Callable[[list[str]], Any]
    # scikit-learn's fitted TruncatedSVD.
    reduction: Any

    @property
    def dimensions(self) -> int:
        return self.known.shape[1]

    @property
    def spread(self) -> float:
        """The root of the known texts' variance, summed over the dimensions."""
        return float(np.sqrt(self.reduction.explained_variance_.sum()))

    def encode(self, texts: pd.Series) -> np.ndarray:
        given = _filled(texts)
        return self.known if given == self.texts else self.reduction.transform(self.vectorise(given))


def learn_text(texts: pd.Series, text_model: str, most_dimensions: int, seed: int, passes: int) -> TextEncoder | None:
    """None if the texts cannot be told apart. More `passes` of the randomised SVD give more exact components."""
    # scikit-learn takes seconds to import, and most benchmarks come without text.
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    if text_model == TFIDF:
        words = TfidfVectorizer(min_df=2, max_df=0.95, sublinear_tf=True, max_features=20_000)
        vectorise = words.transform
        try:
            vectors = words.fit_transform(_filled(texts))
        except ValueError:  # no word is in some texts and not in others
            return None
    else:
        vectorise = partial(_embedded, text_model)
        vectors = vectorise(_filled(texts))
    dimensions = min(most_dimensions, min(vectors.shape) - 1)
    if dimensions < 1:
        return None
    reduction = TruncatedSVD(dimensions, n_iter=passes, random_state=seed)
    return TextEncoder(_filled(texts), reduction.fit_transform(vectors), vectorise, reduction)


def _filled(texts: pd.Series) -> list[str]:
    return texts.astype("string").fillna("").tolist()


def _embedded(name: str, texts: list[str]) -> np.ndarray:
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
