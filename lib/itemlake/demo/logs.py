"""Simulated lm-evaluation-harness logs of a small arithmetic quiz with four faulty items, for the tutorial."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.errors import BadInput

_TASK = "simulated_quiz"
_TIME = "2026-01-01T00-00-00.000000"
_FAMILIES = ("alder", "birch", "cedar")
_N_MODELS = 36
_N_ITEMS = 200
_LETTERS = np.array(list("ABCD"))
_WRONGLY_KEYED = [17, 64, 128]
_WITHOUT_A_RIGHT_OPTION = 99


@dataclass(frozen=True)
class _Quiz:
    texts: list[str]
    # (items,): the places among the options of the right answer and of the key.
    right: np.ndarray
    keys: np.ndarray
    difficulty: np.ndarray


def write_logs(folder: Path, seed: int = 0) -> int:
    """A folder for each model, and models.csv. Returns the number of responses."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"--logs {folder}: name a new or an empty folder.")
    random = np.random.default_rng(seed)
    quiz = _quiz(random)
    abilities = np.linspace(-0.8, 2.2, _N_MODELS) + random.normal(0, 0.3, _N_MODELS)
    families = np.resize(_FAMILIES, _N_MODELS)
    names = [f"sim/{family}-{1 + number // len(_FAMILIES)}" for number, family in enumerate(families)]
    for name, ability in zip(names, abilities, strict=True):
        knows = random.random(_N_ITEMS) < expit(1.5 * (ability - quiz.difficulty))
        answers = np.where(knows, quiz.right, random.integers(len(_LETTERS), size=_N_ITEMS))
        _write_run(folder / name.removeprefix("sim/"), name, quiz, answers)
    released = pd.date_range("2023-01-01", periods=_N_MODELS, freq="MS").date
    pd.DataFrame({"model": names, "family": families, "released": released}).to_csv(folder / "models.csv", index=False)
    return _N_MODELS * _N_ITEMS


def _quiz(random: np.random.Generator) -> _Quiz:
    factors = random.integers(11, 100, (_N_ITEMS, 2))
    right = random.integers(len(_LETTERS), size=_N_ITEMS)
    options = factors.prod(1)[:, None] + 10 * (np.arange(len(_LETTERS)) - right[:, None])
    keys = right.copy()
    faulty = [*_WRONGLY_KEYED, _WITHOUT_A_RIGHT_OPTION]
    keys[faulty] = (right[faulty] + 1) % len(_LETTERS)
    options[_WITHOUT_A_RIGHT_OPTION] += 1
    difficulty = random.normal(size=_N_ITEMS)
    difficulty[faulty] = -0.5
    texts = []
    for (first, second), own in zip(factors, options, strict=True):
        lines = [f"{letter}. {option}" for letter, option in zip(_LETTERS, own, strict=True)]
        texts.append("\n".join([f"What is {first} × {second}?", *lines]))
    return _Quiz(texts, right, keys, difficulty)


def _write_run(folder: Path, model: str, quiz: _Quiz, answers: np.ndarray) -> None:
    scores = (answers == quiz.keys).astype(float)
    samples = [
        {
            "doc_id": number,
            "doc": {"question": text},
            "target": _LETTERS[quiz.keys[number]],
            "arguments": {"gen_args_0": {"arg_0": text, "arg_1": {"until": ["\n"]}}},
            "resps": [[_LETTERS[answers[number]]]],
            "filtered_resps": [_LETTERS[answers[number]]],
            "filter": "none",
            "metrics": ["exact_match"],
            "exact_match": scores[number],
        }
        for number, text in enumerate(quiz.texts)
    ]
    results: dict[str, object] = {"results": {_TASK: {"exact_match,none": scores.mean()}}, "model_name": model}
    results["config"] = {"model": "hf", "model_args": f"pretrained={model}"}
    folder.mkdir(parents=True)
    (folder / f"results_{_TIME}.json").write_text(json.dumps(results))
    (folder / f"samples_{_TASK}_{_TIME}.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples))
