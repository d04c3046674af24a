"""Telling whether a benchmark's items are still those that were calibrated, without keeping their texts."""

import hashlib
import unicodedata

import numpy as np
import pandas as pd

from itemlake.measure.core.tidy import some_names

# Saved files hold these hashes, so the same item must always give the same one.
_HASH_LENGTH = 12
# Readers cut a longer text, each at its own length.
_LETTERS_HASHED = 2000


def content_hashes(items: pd.DataFrame) -> np.ndarray | None:
    """Of each row's `text` and `key`, and empty where it has no text. None if none has."""
    if "text" not in items or items["text"].isna().all():
        return None
    keys = items["key"] if "key" in items else [None] * len(items)
    return np.array([_hash(text, key) for text, key in zip(items["text"], keys, strict=True)], dtype=object)


def _hash(text: object, key: object) -> str:
    if pd.isna(text):
        return ""
    # Spacing and the Unicode form change with the file that an item was saved in.
    parts = [" ".join(str(part).split())[:_LETTERS_HASHED] for part in (text, "" if pd.isna(key) else key)]
    plain = unicodedata.normalize("NFC", "\n".join(parts))
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:_HASH_LENGTH]


def changed_items(names: np.ndarray, hashes: np.ndarray | None, now: pd.DataFrame) -> list[str]:
    """A sentence if some items of the frame `now` have another text or key than `hashes` stand for."""
    if hashes is None or "item" not in now:
        return []
    now = now.drop_duplicates("item")
    present = content_hashes(now)
    if present is None:
        return []
    earlier = now["item"].astype(str).map(pd.Series(hashes, names)).fillna("").to_numpy()
    is_compared = (earlier != "") & (present != "")
    changed = now["item"].astype(str)[is_compared & (earlier != present)].tolist()
    if not changed:
        return []
    doubt = " Perhaps all are only laid out differently." if len(changed) == is_compared.sum() > 1 else ""
    return [
        f"{len(changed):,} items have another text or key than when they were calibrated: {some_names(changed)}.{doubt}"
    ]
