"""A whole team on a real SeaweedFS: laptops, `serve`, a Prefect work pool, Dask workers and CI."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support.reference import DOCS
from support.sharing import clone, git, settle
from support.user import User, planted, wait_for

pytestmark = pytest.mark.service
PAGE = (DOCS / "team.md").read_text(encoding="utf-8")


@pytest.fixture
def machine(tmp_path_factory):
    """The environment of one with a home and temporary files of its own."""

    def environment(**more):
        home = str(tmp_path_factory.mktemp("home"))
        return {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": home, **more}

    return environment


def git_clone(origin, environment):
    git(origin, "clone", ".", f"{environment['HOME']}/checkout")
    return User(f"{environment['HOME']}/checkout")


def commit(user):
    git(user, "init")
    git(user, "add", ".")
    git(user, "commit", "-m", "The project")


def shown(language):
    [text] = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    return text


def test_two_clones_and_serve_work_at_once_and_a_third_gates(user, seaweed, api, machine):
    jobs = "[{run: grade, grader: j, interval: 5s}, {run: calibrate, grader: j, interval: 7s}]"
    settle(user, seaweed.new_url(), f"report: null\nschedules: {jobs}").add_judge()
    outcomes = {f"t{i:03}": "pass" if i % 5 < 3 else "fail" for i in range(240)}
    for part in (0, 1):
        own = dict(list(outcomes.items())[part::2])
        user.jsonl(f"{part}.jsonl", [planted(*pair) for pair in own.items()])
        user.csv(f"{part}.csv", [("trace_id", "outcome"), *own.items()])
    commit(user)
    homes = [machine() for _ in range(4)]
    *laptops, server, ci = (git_clone(user, home) for home in homes)
    user.ingest([planted(f"early{i}", "pass") for i in range(20)])

    def run(who, home, command):
        with who.start(command, env=home) as process:
            said = process.communicate()
        assert process.returncode == 0, said

    def work(part):
        for command in (f"ingest {part}.jsonl", f"labels import {part}.csv", "split", "grade j", "certify j"):
            run(laptops[part], homes[part], command)

    log = server.folder / "serve.log"
    with log.open("w") as output, server.start("serve --port 0", env=homes[2], stdout=output, stderr=output) as served:
        try:
            wait_for(lambda: api.requests or served.poll() is not None, 240)
            with ThreadPoolExecutor() as pool:
                list(pool.map(work, (0, 1)))
            wait_for(lambda: user.sql("from calibrations where split = 'dev' and n > 0"))
        finally:
            served.terminate()
    assert served.returncode == 0, log.read_text()
    queries = ("from splits order by all", "select looks, n from calibrations where split = 'test' order by created_at")
    seen = [[one.sql(query) for query in queries] for one in (*laptops, server)]
    assert seen[0] == seen[1] == seen[2] and len(seen[0][0]) == 240
    assert [row["looks"] for row in seen[0][1]] in ([1], [1, 2])  # 2 if labels came between the two certificates
    assert len(api.requests) == 260 == user.column("select count(*) from calls")[0]
    run(ci, homes[3], "gate runs default --min-rate 0.4")


@pytest.mark.xdist_group("prefect")
def test_the_deployment_shown_runs_on_a_process_work_pool(certified, seaweed, api, machine, prefect):
    certified.run("store move", seaweed.new_url())
    project = certified.json("store publish")["project"]
    reader = clone(certified, certified.folder.parent / "reader")
    shutil.rmtree(certified.folder)
    environment = machine(PREFECT_API_URL=prefect.url, DO_NOT_TRACK="1", PREFECT_WORKER_QUERY_SECONDS="1")
    script = shown("python").replace("s3://evals/support-agent#main", project).replace('"qa"', '"j"')
    script += "from prefect.deployments import run_deployment\nrun_deployment('judgeflow-grade/nightly', timeout=0)"

    def python(*arguments):
        return {"args": [sys.executable, *arguments], "env": environment, "cwd": environment["HOME"]}

    subprocess.run(**python("-m", "prefect", "work-pool", "create", "evals", "--type", "process"), check=True)
    subprocess.run(**python("-c", script), check=True)
    subprocess.run(
        **python("-m", "prefect", "worker", "start", "--pool", "evals", "--run-once"), check=True, timeout=300
    )
    assert "COMPLETED" in [run["state_type"] for run in prefect.latest("flow_runs") if run["work_pool_name"]]
    assert reader.column("select count(*) from verdicts") == [120]


@pytest.mark.xdist_group("prefect")
def test_two_dask_workers_grade_from_the_bucket_alone(user, seaweed, api, machine, prefect):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    if not shutil.which("bwrap"):
        pytest.skip("it needs bubblewrap")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        settle(user, seaweed.new_url(), f"dask_scheduler: {cluster.scheduler_address}").add_judge()
        user.ingest([planted(f"t{i}", "pass" if i % 3 else "fail") for i in range(90)])
        without_the_checkout = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", user.folder, "--die-with-parent"]
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        worker += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--no-nanny"]
        homes = [machine(DO_NOT_TRACK="1") for _ in range(2)]
        workers = [subprocess.Popen([*without_the_checkout, *worker], env=home, cwd=home["HOME"]) for home in homes]
        try:
            cluster.wait_for_workers(2, timeout=120)
            with user.start("grade j --budget 5", env=prefect.env) as graded:
                said = graded.communicate()
        finally:
            for one in workers:
                one.kill()
                one.wait()
    assert graded.returncode == 0, said
    assert all(list(Path(home["HOME"]).glob("judgeflow/*/cache/*/tables/verdicts/*")) for home in homes)
    assert (user.column("select count(*) from verdicts where outcome = 'pass'"), len(api.requests)) == ([60], 90)


@pytest.mark.parametrize("has_bucket", [False, True])
def test_the_steps_of_the_workflow_shown(certified, seaweed, machine, has_bucket):
    certified.run("store move", seaweed.new_url()) if has_bucket else None
    certified.write("graders/qa.yaml", certified.read("graders/j.yaml") + "examples: 4\n")
    (certified.folder / "graders" / "j.yaml").unlink()
    certified.run("certify qa")
    certified.run("examples pin qa")
    certified.write(".github/workflows/evals.yml", shown("yaml .github/workflows/evals.yml").encode())
    commit(certified)
    for number, (passes, code) in enumerate([(200, 0), (60, 1)]):
        home = machine(GITHUB_STEP_SUMMARY="summary.md", GITHUB_RUN_ID="7", GITHUB_RUN_ATTEMPT=str(number))
        home["PATH"] = f"{Path(sys.executable).parent}:{home['PATH']}"
        runner = git_clone(certified, home)
        runs = [planted(f"{number}-{i}", "pass" if i < passes else "fail") for i in range(200)]
        runner.jsonl("planted.jsonl", runs)
        runner.write("run_agent.py", "print(open('planted.jsonl').read(), end='')")
        [job] = YAML().load(runner.read(".github/workflows/evals.yml"))["jobs"].values()
        steps = [step["run"] for step in job["steps"] if "run" in step and "pip install" not in step["run"]]
        done = subprocess.run(["bash", "-ec", "\n".join(steps)], cwd=runner.folder, env=home, capture_output=True)
        assert done.returncode == code, done
        assert "pass rate of at least" in runner.read("summary.md")


def test_the_workflow_shown_passes_actionlint():
    if not (program := os.environ.get("JUDGEFLOW_TEST_ACTIONLINT")):
        pytest.skip("JUDGEFLOW_TEST_ACTIONLINT does not name actionlint")
    subprocess.run([program, "-"], input=shown("yaml .github/workflows/evals.yml"), text=True, check=True)
