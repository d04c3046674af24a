"""What a set of result tables says, in plain sentences."""

from itemlake.display import Tables, has
from itemlake.display.catalogue import SENTENCES
from itemlake.display.declarations import Finding

TABLES_READ = tuple(sentences.table for sentences in SENTENCES)


def findings(tables: Tables) -> list[Finding]:
    found: list[Finding] = []
    for sentences in SENTENCES:
        if has(tables, sentences.table):
            # Sentences look rows up by their labels, so no two rows may share one.
            table = tables[sentences.table].reset_index(drop=True)
            found.extend(sentences.say(table))
    return found
