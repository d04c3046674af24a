"""What a set of result tables says, in plain sentences. A finding whose backtest has failed says so."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.catalogue import SENTENCES
from itemlake.display.declarations import Finding
from itemlake.wording import failure_notice

TABLES_READ = tuple(name for sentences in SENTENCES for name in (sentences.table, *sentences.also))


def findings(tables: Tables) -> list[Finding]:
    found: list[Finding] = []
    for sentences in SENTENCES:
        names = (sentences.table, *sentences.also)
        if all(has(tables, name) for name in names) and not sentences.unless(tables):
            # Sentences look rows up by their labels, so no two rows may share one.
            read = [tables[name].reset_index(drop=True) for name in names]
            said = [replace(finding, topic=sentences.topic) for finding in sentences.say(*read)]
            doubts = _failures(tables, sentences.rests_on)
            if said and doubts:
                said[0] = replace(said[0], level="warning", text=" ".join([said[0].text, *doubts]))
            found.extend(said)
    return found


def _failures(tables: Tables, claims: Collection[str]) -> list[str]:
    if not has(tables, "backtests"):
        return []
    records: pd.DataFrame = tables["backtests"]
    failed = records[records["claim"].isin(claims) & records["holds"].eq(False)]
    return [failure_notice(row.split, row.note) for row in failed.itertuples()]
