"""py-irt: a line for each model, mapping items to scores."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from itemlake.sources.base import Format, Peek, Source, benchmark_from_name
from itemlake.sources.json_values import each_record
from itemlake.sources.records import Metric, Record, Response


def _read(source: Source) -> Iterator[Record]:
    benchmark, lines = benchmark_from_name(source.path), Counter[Any]()

    def convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
        model = row["subject_id"]
        # A repeated subject adds observations.
        lines[model] += 1
        for item, score in row["responses"].items():
            attempts = None
            if isinstance(score, dict):
                attempts = score["trials"] or None
                score = score["successes"] / attempts if attempts else None
            yield Response(line, benchmark, item, model, score, trial=lines[model], attempts=attempts)

    if source.options.scale is None:
        yield Metric("score", 0, 1)
    yield from each_record(source, convert)


def _recognises(peek: Peek) -> bool:
    # A long line of responses can push subject_id out of sight.
    return peek.is_json and ({"subject_id", "responses"} <= peek.keys or peek.keys == {"responses"})


PY_IRT = Format("py-irt", _recognises, _read)
