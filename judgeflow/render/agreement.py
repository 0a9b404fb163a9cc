"""The sentences and rows of a calibration, shared by the terminal and Markdown."""

from collections import defaultdict

from judgeflow.errors import counted
from judgeflow.render.figures import figure
from judgeflow.schemas.results import Agreement, Calibration, Condition, Coverage, Estimate

MATRIX_HEADER = ("", "grader: pass", "grader: fail")
RATES_HEADER = ("", "value", "95% interval", "gate", "")
CATEGORIES_HEADER = ("people said", "traces", "grader agreed", "grader said instead")


def answer(result: Agreement, name: str) -> str:
    """The result in plain words: what the grader would let through, and what it would wrongly stop."""
    if not result.n:
        lacking = f"it answered none of {counted(result.errors, 'labelled trace')}" if result.errors else "no labels"
        return f"There is nothing to measure {name} on: {lacking}."
    tp, fn, fp, tn = (count or 0 for count in (result.tp, result.fn, result.fp, result.tn))
    if result.pairwise:
        sentences = [
            f"Of {counted(result.n, 'pair')}, {name} disagrees with people on {_share(result.wrong, result.n)}."
        ]
    elif fp + tn:
        sentences = [
            f"Of {counted(fp + tn, 'trace')} that people failed, {name} would wave through {_share(fp, fp + tn)}."
        ]
    else:
        sentences = [
            f"There is no answer on a trace that people failed, so what {name} would wave through is not known."
        ]
    if tp + fn:
        sentences.append(f"Of {tp + fn:,} that they passed, it would wrongly fail {_share(fn, tp + fn)}.")
    if result.reweighted and result.tpr.value is not None and result.tnr.value is not None:
        sentences.append(
            f"Reweighted to the traffic, that is {1 - result.tnr.value:.1%} and {1 - result.tpr.value:.1%}."
        )
    if result.errors:
        sentences.append(f"It gave no answer on {result.errors:,} more ({causes(result.errors_by_cause)}).")
    return " ".join(sentences)


def spread(estimate: Estimate, sign: str = "", digits: int = 3) -> str:
    if estimate.value is None:
        return "undefined"
    return "{0:{3}} ({1:{3}} to {2:{3}})".format(estimate.value, estimate.low, estimate.high, f"{sign}.{digits}f")


def causes(errors_by_cause: dict[str, int]) -> str:
    return ", ".join(f"{cause.replace('_', ' ')}: {count:,}" for cause, count in errors_by_cause.items())


def scope(result: Calibration) -> str:
    where = "all splits" if result.split == "all" else f"{result.split} split"
    labels = counted(result.n + result.errors, "label")
    if not result.calibration_id:
        return f"{result.grader} against {result.criterion}, {labels}"
    return f"{result.grader}@{result.version}, criterion {result.criterion}, {where}, {labels}"


def tables(result: Agreement) -> list[tuple[tuple[str, ...], list[tuple[str, ...]]]]:
    return [
        *([(MATRIX_HEADER, matrix_rows(result))] if result.n and not result.pairwise else []),
        *([(RATES_HEADER, rate_rows(result))] if result.n else []),
        *([(CATEGORIES_HEADER, category_rows(result))] if result.categories else []),
    ]


def threshold(result: Calibration) -> list[str]:
    if not (best := result.suggested_threshold):
        return []
    return [f"On dev, `threshold: {best.value:g}` does best, with TPR {figure(best.tpr)} and TNR {figure(best.tnr)}."]


def matrix_rows(result: Agreement) -> list[tuple[str, ...]]:
    return [
        ("people: pass", f"TP {result.tp:,}", f"FN {result.fn:,}"),
        ("people: fail", f"FP {result.fp:,}", f"TN {result.tn:,}"),
    ]


def rate_rows(result: Agreement) -> list[tuple[str, ...]]:
    shown = {"tpr": result.tpr, "tnr": result.tnr, "kappa": result.kappa}
    gates = {
        c.name: (*_figures(shown[c.name], c.threshold), f"≥ {c.threshold:g}", _met(c, shown[c.name]))
        for c in result.conditions
        if c.name in shown
    }
    if pairs := result.pairwise:
        return [
            ("kappa, on 1, 2 and tie", *gates["kappa"]),
            ("agreement", *_figures(pairs.agreement), "", ""),
            ("accuracy, mean of orders", *_figures(result.accuracy), "", ""),
            ("order consistency", *_figures(pairs.order_consistency), "", ""),
            ("first shown wins", *_figures(pairs.first_shown_wins), "", ""),
        ]
    kappa_on = "categories" if result.kappa.on == "category" else "outcomes"
    return [
        ("TPR (good traces passed)", *gates["tpr"]),
        ("TNR (bad traces caught)", *gates["tnr"]),
        (f"kappa, on {kappa_on}", *gates["kappa"]),
        ("precision", *_figures(result.precision), "", ""),
        ("accuracy", *_figures(result.accuracy), "", ""),
    ]


def category_rows(result: Agreement) -> list[tuple[str, ...]]:
    said: dict[str, dict[str, int]] = defaultdict(dict)
    for cell in result.categories:
        said[cell.human or "(none)"][cell.grader or "(no category)"] = cell.count
    return [
        (
            human,
            f"{sum(given.values()):,}",
            f"{given.get(human, 0):,}",
            ", ".join(f"{name} {count:,}" for name, count in given.items() if name != human),
        )
        for human, given in sorted(said.items(), key=lambda entry: (-sum(entry[1].values()), entry[0]))
    ]


def gate(result: Agreement) -> str:
    word = {"pass": "passed", "fail": "failed", "insufficient": "insufficient"}[result.gate]
    return f"Gate {word}. {result.gate_reason}"


def evidence(result: Calibration) -> str:
    if result.gate == "pass" and result.split == "test":
        return how_firm(result)
    bounds = "the interval of kappa" if result.pairwise else "the intervals of TPR and TNR"
    if result.evidence == "confirmed":
        return f"Evidence: confirmed. Even the lower ends of {bounds} clear the thresholds."
    if result.evidence == "refuted":
        return "Evidence: refuted. Even the upper end of an interval is below its threshold; more labels will not help."
    said = "Evidence: inconclusive. On these labels, the truth could lie on either side of the thresholds."
    return f"{said} {_to_confirm(result)}" if result.gate != "fail" else said


def how_firm(result: Calibration) -> str:
    """Of a certificate that passed."""
    if result.evidence == "confirmed":
        return "Trust is confirmed: the labels show that it truly meets the thresholds."
    return f"Trust is provisional: its true rates may be below the thresholds. {_to_confirm(result)}"


def _to_confirm(result: Calibration) -> str:
    how = " (`sample --for-certificate`)" if result.split == "test" else ""
    if result.hand_picked:
        return f"It takes labels drawn at random{how} to confirm it."
    wanted = [counted(count, f"more {name} label") for name, count in result.labels_to_confirm.items() if count]
    if wanted and None not in result.labels_to_confirm.values():
        return f"At these rates, a random sample with about {' and '.join(wanted)} would confirm it{how}."
    if result.skipped:
        return "Labels on the skipped traces could confirm it."
    if None in result.labels_to_confirm.values():
        return f"A rate is so near its threshold that only a better grader, or very many labels{how}, could confirm it."
    return f"More labels, drawn at random{how}, could confirm it."


def coverage(result: Calibration) -> list[str]:
    def days(one: Coverage) -> str:
        return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (one.since, one.until)))

    named = [f"{one.dataset} ({days(one)}{f', only {one.only}' if one.only else ''})" for one in result.covers]
    return [f"It covers {', '.join(named)}."] if named else []


def looks(result: Calibration) -> list[str]:
    if result.looks is None:
        return []
    repeat = " Nothing has changed, so this is the stored result and no new look." if result.repeated else ""
    return [f"Test looks used: {result.looks} of {result.max_looks}.{repeat}"]


def _met(condition: Condition, shown: Estimate) -> str:
    if condition.value is None:
        return ""
    word = "met" if condition.met else "missed"
    if condition.value == shown.value:
        return word
    return f"{word}: {figure(condition.value, condition.threshold)} with errors and gaps counted as wrong"


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.{1 if whole >= 100 else 0}%})" if part else "none"


def _figures(estimate: Estimate, threshold: float | None = None) -> tuple[str, str]:
    if estimate.value is None:
        return "undefined", ""
    return figure(estimate.value, threshold), f"{estimate.low:.3f} to {estimate.high:.3f}"
