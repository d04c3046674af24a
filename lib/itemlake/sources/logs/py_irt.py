"""py-irt: a line for each model, mapping items to scores, or to counts of successes and trials."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from itemlake.sources.json_values import JsonObject, each_record
from itemlake.sources.names import benchmark_from_name
from itemlake.sources.reader import Format, Peek, Source
from itemlake.sources.records import Metric, Record, Response


def _recognises(peek: Peek) -> bool:
    # A long line of responses can push subject_id out of sight.
    return peek.is_json and ({"subject_id", "responses"} <= peek.keys or peek.keys == {"responses"})


def _read(source: Source) -> Iterator[Record]:
    benchmark = benchmark_from_name(source.path)
    lines_of_model: Counter[Any] = Counter()

    def convert(line: int, row: JsonObject) -> Iterator[Record]:
        model = row["subject_id"]
        # A model that comes again adds observations, so each of its lines is a trial.
        lines_of_model[model] += 1
        trial = lines_of_model[model]
        for item, score in row["responses"].items():
            attempts = None
            if isinstance(score, dict):
                attempts = score["trials"] or None
                score = score["successes"] / attempts if attempts else None
            yield Response(line, benchmark, item, model, score, trial=trial, attempts=attempts)

    if source.options.scale is None:
        yield Metric("score", minimum=0, maximum=1)
    yield from each_record(source, convert)


PY_IRT = Format("py-irt", _recognises, _read)
