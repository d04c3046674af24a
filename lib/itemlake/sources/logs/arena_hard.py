"""Arena-Hard-Auto: two games on each question between a model and the baseline, with the sides swapped."""

from collections.abc import Iterator
from typing import Any

from itemlake.sources.base import Format, Source
from itemlake.sources.json_values import each_record
from itemlake.sources.logs.common import subtask_in
from itemlake.sources.records import Battle, Item, Note, Record

# The official score counts a strong verdict three times.
_VERDICTS = {
    "A>>B": ("a", 3),
    "A>B": ("a", 1),
    "A=B": ("tie", 1),
    "B=A": ("tie", 1),
    "B>A": ("b", 1),
    "B>>A": ("b", 3),
    "A<B": ("b", 1),
    "A<<B": ("b", 3),
    "B<A": ("a", 1),
    "B<<A": ("a", 3),
}


def _read(source: Source) -> Iterator[Record]:
    folders = [folder.name for folder in source.path.resolve().parents]
    benchmark = folders[folders.index("model_judgment") + 1] if "model_judgment" in folders else "arena-hard"

    def convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
        item, baseline = row.get("uid") or row["question_id"], row.get("baseline") or source.options.baseline
        if baseline is None:
            yield Note("The file does not name the baseline, so it is called `baseline`. --baseline NAME names it.")
        yield Item(benchmark, item, subtask_in(row))
        sides = baseline or "baseline", source.options.model or row["model"]
        for (model_a, model_b), game in zip((sides, sides[::-1]), row["games"], strict=False):
            verdict = (game or {}).get("score")
            winner, weight = _VERDICTS.get(str(verdict), (verdict, 1))
            yield Battle(line, benchmark, item, model_a, model_b, winner, row.get("judge"), weight)

    return each_record(source, convert)


ARENA_HARD = Format("arena-hard", lambda peek: {"model", "games"} <= peek.keys, _read, table="preferences")
