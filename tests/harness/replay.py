"""An Inspect task, and a mock model that gives the answers of one row of scores.

As a file of tasks, it reads the scores from the JSON file that REPLAYED names.
"""

import json
import os
from collections import Counter
from pathlib import Path

import anyio
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.scorer import includes, match

# For a test to look at, and to set: how often each item was asked, and what to do in place of answering one.
ASKED = Counter()
MISHAPS = {}
AT_ONCE = {"now": 0, "most": 0}


def scores():
    return json.loads(Path(os.environ["REPLAYED"]).read_text())


@modelapi(name="replay")
class Replay(ModelAPI):
    """The model `replay/opposite` gets wrong what the others get right."""

    def __init__(self, model_name, base_url=None, api_key=None, config=GenerateConfig(), **_):  # noqa: B008
        super().__init__(model_name, base_url, api_key, [], config)
        self._scores = scores()

    async def generate(self, input, tools, tool_choice, config):
        item = input[-1].text.removeprefix("Solve ")
        is_right = bool(self._scores[item]) != (self.model_name == "opposite")
        ASKED[item] += 1
        mishap = MISHAPS.pop(len(ASKED), None)
        AT_ONCE["now"] += 1
        AT_ONCE["most"] = max(AT_ONCE.values())
        try:
            # Wrong answers take longer, so results do not come back in the order drawn.
            await anyio.sleep(0.002 if is_right else 0.03)
            if mishap:
                await mishap()
        finally:
            AT_ONCE["now"] -= 1
        output = ModelOutput.from_content(self.model_name, "yes" if is_right else "no")
        output.usage = ModelUsage(input_tokens=5, output_tokens=1, total_tokens=6)
        return output


@task
def bench():
    return Task([Sample(f"Solve {item}", target="yes", id=item) for item in scores()], scorer=[match(), includes()])
