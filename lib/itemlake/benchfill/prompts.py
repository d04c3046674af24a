"""What the writer, the judge and the panel are asked, and how their replies are read."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any


def _shown(item: Mapping[str, Any]) -> dict[str, Any]:
    return {"question": item["text"], "answer": item["key"], "difficulty": round(10 * item["position"], 1)}


def to_write(parent: Mapping[str, Any], references: Sequence[Mapping[str, Any]], target: float) -> str:
    brief = {"target": round(10 * target, 1), "parent": _shown(parent), "references": list(map(_shown, references))}
    return (
        "Write a new variant of the parent question, in the same format and on the same skill, at the target "
        "difficulty. Difficulty runs from 0 (easiest) to 10, and the references show what it means here. The variant "
        "must stand alone and have one short right answer. Reply with one JSON object, with the keys question and "
        f"answer.\n\n{json.dumps(brief, ensure_ascii=False)}"
    )


def written(reply: str) -> tuple[str, str] | None:
    """The question and its key, or None if the reply holds none."""
    for opening in re.finditer(r'\{\s*"', reply):
        try:
            item = json.JSONDecoder(strict=False).raw_decode(reply, opening.start())[0]
            text, key = item["question"].strip(), str(item["answer"]).strip()
        except (ValueError, KeyError, AttributeError):
            continue
        if text and key:
            return text, key
    return None


def to_judge(text: str, key: str) -> str:
    return (
        "Check this question by solving it. It is valid if it is clear and the given answer is its only right answer. "
        'End with the line "Answer: valid" or "Answer: invalid".\n\n'
        + json.dumps({"question": text, "answer": key}, ensure_ascii=False)
    )


def to_answer(text: str) -> str:
    return f'{text}\n\nEnd with the line "Answer: " and your final answer alone.'


def final_answer(reply: str) -> str:
    """What follows the last "Answer:", or else the last line, without case or decoration."""
    marked = re.split(r"answer\W{0,2}:[\s*]*", reply, flags=re.IGNORECASE)
    lines = marked[-1].strip().splitlines() or [""]
    return plain(lines[0] if len(marked) > 1 else lines[-1])


def plain(answer: str) -> str:
    unboxed = re.sub(r"\\boxed\{(.*)\}", r"\1", answer)
    return " ".join(unboxed.rstrip(" .*`$\"')").lstrip(" *`$\"'(").casefold().split())
