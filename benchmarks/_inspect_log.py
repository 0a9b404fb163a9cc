"""Writes logs with Inspect AI's mock model, and a Scout database of them. Run by `current_logs.py`."""

import asyncio

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import model_graded_fact
from inspect_ai.solver import generate
from inspect_scout import transcripts_db, transcripts_from


def saying(name, *texts):
    outputs = [ModelOutput.from_content(name, text).model_copy(update={"usage": ModelUsage()}) for text in texts]
    return get_model(name, custom_outputs=outputs)


async def index():
    async with transcripts_db("scout") as database:
        await database.insert(transcripts_from("eval"))


for kind in ("eval", "json"):
    grader = saying("mockllm/grader", "GRADE: C", "GRADE: I", "No idea.")
    samples = [Sample(input=f"What is {n} + {n}?", target=str(2 * n)) for n in (1, 2, 3)]
    task = Task(dataset=samples, solver=generate(), scorer=model_graded_fact(model=grader))
    eval(
        task, model=saying("mockllm/model", "2", "5", "6"), log_dir=kind, log_format=kind, max_samples=1, display="none"
    )
asyncio.run(index())
