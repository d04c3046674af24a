"""What the writer, the judge and the panel are asked, and how their replies are read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from itemlake.measure.audit import PlacedItem


@dataclass(frozen=True)
class Draft:
    text: str
    key: str


def to_write(parent: PlacedItem, references: Sequence[PlacedItem], target: float) -> str:
    brief = {
        "target": _out_of_ten(target),
        "parent": _shown(parent),
        "references": [_shown(reference) for reference in references],
    }
    return (
        "Write a new variant of the parent question, in the same format and on the same skill, at the target "
        "difficulty. Difficulty runs from 0 (easiest) to 10, and the references show what it means here. The variant "
        "must stand alone and have one short right answer. Reply with one JSON object, with the keys question and "
        f"answer.\n\n{json.dumps(brief, ensure_ascii=False)}"
    )


def _shown(item: PlacedItem) -> dict[str, str | float | None]:
    return {"question": item["text"], "answer": item["key"], "difficulty": _out_of_ten(item["position"])}


def _out_of_ten(position: float) -> float:
    return round(10 * position, 1)


def draft_in(reply: str) -> Draft | None:
    """From the first JSON object that has a question and an answer, whatever prose surrounds it."""
    # Models put line breaks inside strings, which strict JSON forbids.
    decoder = json.JSONDecoder(strict=False)
    for opening in re.finditer(r'\{\s*"', reply):
        try:
            fields, _ = decoder.raw_decode(reply, opening.start())
            draft = Draft(text=fields["question"].strip(), key=str(fields["answer"]).strip())
        except (ValueError, KeyError, AttributeError):
            continue
        if draft.text and draft.key:
            return draft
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
    pieces = re.split(r"answer\W{0,2}:[\s*]*", reply, flags=re.IGNORECASE)
    is_marked = len(pieces) > 1
    lines = pieces[-1].strip().splitlines() or [""]
    return plain(lines[0] if is_marked else lines[-1])


def plain(answer: str) -> str:
    """Without LaTeX's box, Markdown, quotation marks, a full stop, case or extra spaces."""
    unboxed = re.sub(r"\\boxed\{(.*)\}", r"\1", answer)
    bare = unboxed.rstrip(" .*`$\"')").lstrip(" *`$\"'(")
    return " ".join(bare.casefold().split())
