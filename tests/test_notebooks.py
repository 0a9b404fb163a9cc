"""Results in a notebook, and methods inside its event loop."""

import asyncio
import os
import re
import signal
import threading
from urllib.request import urlopen

import pytest

from judgeflow import JudgeflowError, Project
from support.model_server import verdict
from support.reference import DOCS


def test_results_are_short_tables_and_frames_and_text_stays_text(certified, api):
    project, markup = Project(certified.folder), "<script>alert(1)</script> [bold]$x$"
    api.answer = lambda request: verdict("pass") | {"evidence": f"Line [2] {markup} " + "long " * 300}
    result = project.calibrate("j")
    assert len(result.disagreements) > 10 and len(repr(result)) < 1600 and "Next: " in repr(result)
    page = result._repr_html_()
    assert "<script" not in page and "&lt;script&gt;" in page and page.count("<circle") == 4
    [row] = result.to_arrow().to_pylist()
    assert (row["tpr"], row["tnr_high"], row["annotators_alpha"]) == (1, result.tnr.high, None)
    assert result.to_arrow("disagreements")["trace_id"].to_pylist() == [one.trace_id for one in result.disagreements]
    assert result.to_arrow("slices").column_names[:4] == ["value", "n", "errors", "tpr"]
    with pytest.raises(JudgeflowError, match='Did you mean "slices"'):
        result.to_arrow("slice")
    rows = project.sql("select range as n from range(5000)")
    assert (rows[7], len(rows.to_arrow()), rows._repr_html_().count("<tr>")) == ({"n": 7}, 5000, 11)
    assert "5,000" in repr(rows) and "200" not in repr(rows)
    assert project.status().to_arrow()["trust"].to_pylist() == ["trusted"]
    assert project.split().to_arrow()["split"].to_pylist() == ["train", "dev", "test"]
    assert repr(result.tpr).startswith("Estimate(value=1.0, low=")


def test_what_has_an_event_loop_of_its_own_works_inside_another(user):
    user.write("graders/f.py", f"async def answer(request): return {verdict('pass')}")
    user.write("graders/j.yaml", "{kind: judge, provider: python, model: 'f.py:answer'}")
    project, answers = Project(user.folder), []

    def visit(ready):
        try:
            answers.append(urlopen(re.sub(r"/\?.*", "/static/review.css", ready.url)).status)
        except OSError as error:
            answers.append(error.code)
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    async def cell():
        project.review(port=0, on_ready=lambda ready: threading.Thread(target=visit, args=[ready]).start())
        return project.doctor("j")

    assert (asyncio.run(cell()).status, len(answers)) == ("ok", 1)


@pytest.mark.service
def test_the_notebook_of_the_manual(tmp_path, monkeypatch):
    if not (libraries := os.environ.get("JUDGEFLOW_TEST_MLFLOW")):
        pytest.skip("JUDGEFLOW_TEST_MLFLOW does not name the libraries that include pandas")
    import nbclient
    import nbformat

    for name, value in {"PYTHONPATH": libraries, "TMPDIR": tmp_path, "IPYTHONDIR": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    notebook = nbclient.execute(nbformat.read(DOCS / "notebook.ipynb", 4), cwd=str(tmp_path), timeout=300)
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    assert len(shown) == 8 and all("text/html" in one and len(one["text/plain"]) < 2500 for one in shown)
    assert sum("<svg" in one["text/html"] for one in shown) == 2
    (tmp_path / "shown.html").write_text("<hr>".join(one["text/html"] for one in shown))
