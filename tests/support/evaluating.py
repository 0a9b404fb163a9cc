"""An evaluator's verdicts against those that `grade` stores."""

from judgeflow import Project

_COLUMNS = ("version", "status", "outcome", "category", "evidence", "score", "error", "error_cause")


def same_as_grade(user, names, traces, **options):
    """The traces must be stored already, in the default dataset. Returns each grader's verdicts."""
    project, found = Project(user.folder), {}
    for name in names:
        project.grade(name)
        with project.evaluator(name, allow_untrusted=True, dataset="default", **options) as judge:
            found[name] = judge.many(traces)
    stored = {(row["grader"], row["trace_id"]): row for row in user.sql("from verdicts where is_current")}
    for name, verdicts in found.items():
        assert len(verdicts) == len(traces)
        for one in verdicts:
            row = stored[name, one.trace_id]
            assert {key: getattr(one, key) for key in _COLUMNS} == {key: row[key] for key in _COLUMNS}, (name, row)
            assert one.details == (row["details"] or {})
    return found
