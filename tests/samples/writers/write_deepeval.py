"""Write the deepeval samples with deepeval 4.3.1. The metrics are local and give fixed scores."""

import json
import os
from pathlib import Path

import loopback

loopback.start()
os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", DEEPEVAL_DISABLE_DOTENV="1", DEEPEVAL_NO_INSPECT_PROMPT="1")


def metric(base, name):
    class Fixed(base):
        __name__ = name
        threshold = 0.5

        def measure(self, test_case, *args, **kwargs):
            if name == "broken":
                raise TimeoutError("judge timed out")
            self.score, self.reason, self.success = 0.9, loopback.REASON, True
            return self.score

        async def a_measure(self, test_case, *args, **kwargs):
            return self.measure(test_case)

        def is_successful(self):
            return self.error is None

    return Fixed()


def main():
    from deepeval import evaluate
    from deepeval.dataset import EvaluationDataset
    from deepeval.evaluate import DisplayConfig, ErrorConfig
    from deepeval.metrics import BaseConversationalMetric, BaseMetric
    from deepeval.test_case import ConversationalTestCase, LLMTestCase, ToolCall, Turn
    from openai import OpenAI

    answer = loopback.run_agent(OpenAI(), loopback.QUESTION)
    calls = [
        ToolCall(name="get_user", input_parameters={"id": 1}, output="active"),
        ToolCall(name="delete_user", input_parameters={"id": 2}, output=loopback.FAILURE),
    ]
    case = LLMTestCase(
        name="users",
        input=loopback.QUESTION,
        actual_output=answer,
        expected_output=loopback.EXPECTED,
        retrieval_context=["User 1: active", "User 2: not found"],
        context=["There is one user."],
        tools_called=calls,
        expected_tools=[ToolCall(name="get_user", input_parameters={"id": 1})],
        metadata={"env": "test"},
        tags=["test"],
    )
    chat = ConversationalTestCase(
        scenario="Manage two users.",
        expected_outcome=loopback.EXPECTED,
        turns=[
            Turn(role="user", content=loopback.QUESTION),
            Turn(role="assistant", content=answer, tools_called=calls),
        ],
    )
    for test_case, name, kinds in [(case, "cases", ["json", "csv"]), (chat, "turns", ["json"])]:
        dataset = EvaluationDataset()
        dataset.add_test_case(test_case)
        for kind in kinds:
            path = dataset.save_as(kind, ".", name, include_test_cases=True)
            loopback.save(f"deepeval-{name}.{kind}", Path(path).read_bytes().decode())
    loopback.save("deepeval-dump.jsonl", json.dumps(case.model_dump(mode="json")))

    for test_case, base, name in [(case, BaseMetric, "run"), (chat, BaseConversationalMetric, "run-turns")]:
        evaluate(
            [test_case],
            [metric(base, "helpful"), metric(base, "broken")],
            display_config=DisplayConfig(results_folder=name, show_indicator=False, print_results=False),
            error_config=ErrorConfig(ignore_errors=True),
        )
        loopback.save(f"deepeval-{name}.json", next(Path(name).glob("test_run_*.json")).read_text())
    loopback.save("deepeval-latest.json", Path(".deepeval/.latest_test_run.json").read_text())


main()
