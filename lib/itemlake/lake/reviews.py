"""The verdicts that stand. The view `current_reviews` says which those are, for SQL and the analyses alike."""

import hashlib
import re
from collections.abc import Mapping

import pandas as pd

from itemlake.lake.queries.sql import query
from itemlake.lake.snapshots import Moment
from itemlake.lake.store import Store
from itemlake.tables import tables


def current_reviews(store: Store, versions: Mapping[str, int]) -> pd.DataFrame:
    """With each item's `subtask`."""
    if "reviews" not in versions:
        return pd.DataFrame(columns=[*tables()["reviews"].columns, "subtask"])
    return query(store, "FROM current_reviews", moment=Moment(ingested=versions)).to_pandas()


def text_hash(text: str) -> str:
    """As that view works it out. Spacing changes with the file that an item was saved in."""
    return hashlib.md5(re.sub(r"[ \t\r\n]", "", text).encode(), usedforsecurity=False).hexdigest()
