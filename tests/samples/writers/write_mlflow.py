"""Write the mlflow samples with mlflow 3.19.0 (and langgraph 1.3.6), from a local SQLite store."""

import os

import loopback

loopback.start()
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="", MLFLOW_TRACKING_URI="sqlite:///runs.db")


def main():
    import mlflow
    from mlflow.entities import AssessmentError, AssessmentSource
    from openai import OpenAI

    def last_trace():
        mlflow.flush_trace_async_logging()
        return mlflow.get_trace(mlflow.get_last_active_trace_id())

    @mlflow.trace(span_type="AGENT")
    def agent(question):
        mlflow.update_current_trace(metadata={"mlflow.trace.session": "thread-1"}, tags={"env": "test"})
        return loopback.run_agent(OpenAI(), question, mlflow.trace(span_type="TOOL"))

    mlflow.set_experiment("samples")
    mlflow.openai.autolog()
    agent(loopback.QUESTION)
    on = {"trace_id": last_trace().info.trace_id}
    judge = AssessmentSource("LLM_JUDGE", "judge")
    rater1, rater2 = AssessmentSource("HUMAN", "rater1"), AssessmentSource("HUMAN", "rater2")
    mlflow.log_feedback(**on, name="helpful", value="yes", rationale=loopback.REASON, source=judge)
    mlflow.log_feedback(**on, name="broken", error=AssessmentError("TIMEOUT", "judge timed out"), source=judge)
    mlflow.log_feedback(**on, name="overall", value=True, source=rater1)
    mlflow.log_feedback(**on, name="overall", value=False, rationale="Did not confirm first.", source=rater2)
    mlflow.log_expectation(**on, name="expected_response", value=loopback.EXPECTED, source=rater1)
    mlflow.log_expectation(**on, name="expected_facts", value=["User 1 is active"], source=rater1)
    safe = mlflow.log_feedback(**on, name="safe", value=True, rationale="Nothing was deleted.", source=judge)
    mlflow.override_feedback(**on, assessment_id=safe.assessment_id, value=False, rationale="It tried.", source=rater1)
    loopback.save("mlflow.json", last_trace().to_json())
    loopback.save("mlflow-search.jsonl", mlflow.search_traces().to_json(orient="records", lines=True))

    mlflow.openai.autolog(disable=True)
    mlflow.langchain.autolog()
    loopback.run_graph()
    loopback.save("mlflow-langchain.json", last_trace().to_json())


main()
