from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, accuracy, match, scorer
from inspect_ai.solver import solver


@solver
def scripted():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("mockllm/model", "yes" if (state.sample_id + state.epoch) % 4 else "no")
        return state

    return solve


@scorer(metrics=[accuracy()])
def partly():
    async def score(state, target):
        return Score(value="CPIN"[state.sample_id * state.epoch % 4])

    return score


@task
def quiz():
    samples = [Sample(f"Is {number} a number?", target="yes", id=number) for number in range(1, 14)]
    return Task(samples, solver=scripted(), scorer=[match(), partly()])
