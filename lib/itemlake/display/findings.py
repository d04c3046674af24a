"""What a set of result tables says, in plain sentences. A finding whose backtest has failed says so."""

from collections.abc import Collection

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.catalogue import SENTENCES
from itemlake.display.declarations import Finding
from itemlake.wording import failure_notice

TABLES_READ = tuple(sentences.table for sentences in SENTENCES)


def findings(tables: Tables) -> list[Finding]:
    found: list[Finding] = []
    for sentences in SENTENCES:
        is_said_elsewhere = sentences.unless is not None and has(tables, sentences.unless)
        if has(tables, sentences.table) and not is_said_elsewhere:
            # Sentences look rows up by their labels, so no two rows may share one.
            table = tables[sentences.table].reset_index(drop=True)
            doubts = _failures(tables, sentences.rests_on)
            said = list(sentences.say(table))
            if said and doubts:
                said[0] = Finding("warning", " ".join([said[0].text, *doubts]))
            found.extend(said)
    return found


def _failures(tables: Tables, claims: Collection[str]) -> list[str]:
    if not has(tables, "backtests"):
        return []
    records: pd.DataFrame = tables["backtests"]
    failed = records[records["claim"].isin(claims) & records["holds"].eq(False)]
    return [failure_notice(row.split, row.note) for row in failed.itertuples()]
