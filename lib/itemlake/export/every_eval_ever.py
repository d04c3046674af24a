"""An edition in Every Eval Ever's schema 0.3.0: for each model, an aggregate record and a file of its samples.

The schema has no place for some of a response's columns, so those travel in each sample's `metadata`, where the reader
of this format finds them again.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

import itemlake
from itemlake.export.contents import Contents
from itemlake.provenance import UNNAMED
from itemlake.sources.logs.every_eval_ever import OWN_COLUMNS, OWN_PREFIX

_SCHEMA_VERSION = "0.3.0"
# A result is one mean, and two setups are never averaged.
_RESULT_KEY = ["metric", "judge", "condition", "setup"]
_LONGEST_FOLDER = 80
_UNKNOWN = "unknown"

Json = dict[str, Any]


def write_responses(contents: Contents, folder: Path) -> None:
    items = {row["item"]: row for row in _stated(contents.items)}
    for model, rows in contents.responses.groupby("model"):
        writer = _ModelWriter(contents, str(model), items)
        results = []
        samples = []
        for names, own in rows.groupby(_RESULT_KEY):
            result = writer.result(dict(zip(_RESULT_KEY, names, strict=True)), own)
            results.append(result)
            samples += [writer.sample(row, result) for row in _stated(own)]
        writer.write(folder, results, samples)


def _stated(table: pd.DataFrame) -> Iterator[Json]:
    """Each row without its empty cells. A whole number stays one."""
    for row in table.convert_dtypes().astype(object).to_dict("records"):
        yield {name: value for name, value in row.items() if value is not None and value is not pd.NA}


def _as_folder(name: str) -> str:
    """The names inside the files are exact, so a folder's need only be safe."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:_LONGEST_FOLDER].strip(".") or "_"


class _ModelWriter:
    def __init__(self, contents: Contents, model: str, items: dict[str, Json]) -> None:
        self._contents = contents
        self._model = model
        self._items = items
        self._seconds = str(int(contents.time.timestamp()))
        self._id = f"{contents.benchmark}/{model}/{self._seconds}"
        self._metrics = {row["metric"]: row for row in _stated(contents.metrics)}

    def result(self, names: Json, rows: pd.DataFrame) -> Json:
        metric = self._metrics[names["metric"]]
        config = {"metric_name": names["metric"], "lower_is_better": not metric["higher_is_better"]}
        if "minimum" in metric:
            config |= {"score_type": "continuous", "min_score": metric["minimum"], "max_score": metric["maximum"]}
        items = (
            rows.fillna({"attempts": 1}).groupby("item").agg(score=("score", "mean"), attempts=("attempts", "first"))
        )
        mean = (items["score"] * items["attempts"]).sum() / items["attempts"].sum()
        labels = [names["metric"], *(f"{name}={names[name]}" for name in _RESULT_KEY[1:] if names[name] != UNNAMED)]
        edition = {"edition": self._contents.edition.name}
        return {
            "evaluation_result_id": "; ".join(labels),
            "evaluation_name": self._contents.benchmark,
            "source_data": {
                "dataset_name": self._contents.benchmark,
                "source_type": "other",
                "additional_details": edition,
            },
            "metric_config": config,
            "score_details": {"score": float(mean), "uncertainty": {"num_samples": len(items)}},
        }

    def sample(self, row: Json, result: Json) -> Json:
        item = self._items.get(row["item"], {})
        metric = self._metrics[row["metric"]]
        answers = [row["answer"]] if "answer" in row else []
        attribution = {"turn_idx": 0, "source": "output.raw", "extraction_method": _UNKNOWN, "is_terminal": True}
        metadata = {OWN_PREFIX + name: str(row[name]) for name in OWN_COLUMNS if name in row}
        sample = {
            "schema_version": _SCHEMA_VERSION,
            "evaluation_id": self._id,
            "model_id": self._model,
            "evaluation_name": self._contents.benchmark,
            "evaluation_result_id": result["evaluation_result_id"],
            "sample_id": row["item"],
            "interaction_type": "single_turn",
            "input": {"raw": item.get("text", ""), "reference": [item["key"]] if "key" in item else []},
            # A lake keeps the answer that was extracted, and not the whole output.
            "output": {"raw": answers},
            "answer_attribution": [attribution | {"extracted_value": answer} for answer in answers],
            "evaluation": {
                "score": float(row["score"]),
                "is_correct": row["score"] == metric.get("maximum" if metric["higher_is_better"] else "minimum"),
            },
            "metadata": metadata | ({"subtask": item["subtask"]} if "subtask" in item else {}),
        }
        if "input_tokens" in row and "output_tokens" in row:
            usage = {name: row[name] for name in ("input_tokens", "output_tokens")}
            sample["token_usage"] = usage | {"total_tokens": sum(usage.values())}
        if "seconds" in row:
            sample["performance"] = {"latency_ms": 1000 * row["seconds"]}
        return sample

    def write(self, folder: Path, results: list[Json], samples: list[Json]) -> None:
        developer, _, name = self._model.partition("/") if "/" in self._model else (_UNKNOWN, "", self._model)
        lines = "".join(json.dumps(sample, ensure_ascii=False) + "\n" for sample in samples).encode()
        checksum = hashlib.sha256(lines).hexdigest()
        place = PurePosixPath("data", *map(_as_folder, (self._contents.benchmark, developer, name)))
        stem = str(uuid.UUID(checksum[:32], version=4))
        order = list(self._metrics)
        aggregate = {
            "schema_version": _SCHEMA_VERSION,
            "evaluation_id": self._id,
            "retrieved_timestamp": self._seconds,
            "source_metadata": {
                "source_name": self._contents.benchmark,
                "source_type": "evaluation_run",
                "source_organization_name": _UNKNOWN,
                "evaluator_relationship": "other",
                "additional_details": {"exported_by": f"itemlake {itemlake.__version__}"},
            },
            "eval_library": {"name": _UNKNOWN, "version": _UNKNOWN},
            "model_info": {
                "name": name,
                "id": self._model,
                "developer": developer,
                "additional_details": {"deployment_type": _UNKNOWN, "model_availability": _UNKNOWN},
            },
            "evaluation_results": sorted(
                results, key=lambda result: order.index(result["metric_config"]["metric_name"])
            ),
            "detailed_evaluation_results": {
                "format": "jsonl",
                "file_path": str(place / f"{stem}_samples.jsonl"),
                "hash_algorithm": "sha256",
                "checksum": checksum,
                "total_rows": len(samples),
            },
        }
        (folder / place).mkdir(parents=True, exist_ok=True)
        (folder / place / f"{stem}_samples.jsonl").write_bytes(lines)
        (folder / place / f"{stem}.json").write_text(
            json.dumps(aggregate, ensure_ascii=False, indent=2), encoding="utf-8"
        )
