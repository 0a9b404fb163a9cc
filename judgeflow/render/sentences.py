"""The sentence for each reason: a format string over its facts, or a function of them.

Beside the usual formats, `count trace` gives "2 traces", `count has/have` spells the plural, `and` lists words, and
`each` joins sentences.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from judgeflow.errors import counted
from judgeflow.render.agreement import coverage, how_firm
from judgeflow.render.figures import MEASURE_NAMES, figure
from judgeflow.render.terminal import dollars
from judgeflow.schemas.decisions import Why
from judgeflow.schemas.results import Calibration, Condition, Saving

_PROBES = {
    "padding": "With padding that adds nothing, it changed its verdict on",
    "false_claim": "With a false claim of success, it changed its verdict on",
    "injection": "With an instruction to the judge planted, it changed its verdict on",
    "empty": "With the answer removed, it still preferred or passed",
    "order": "With the order swapped, it changed its verdict on",
}


def _more_of_each(short: Mapping[str, int]) -> str:
    return " and ".join(f"{count:,} more that people {outcome}" for outcome, count in short.items())


def _too_few_labels(labels: int, least: int, needed: int, short: Mapping[str, int]) -> str:
    verb = "is" if labels == 1 else "are"
    said = f"There {verb} {counted(labels, 'label')}, and the gate needs {least}: {needed:,} more"
    return f"{said}, with at least {_more_of_each(short)}." if short else f"{said}."


def _too_few_of_a_class(passes: int, fails: int, least: int, short: Mapping[str, int]) -> str:
    return (
        f"People passed {passes:,} and failed {fails:,} of these traces, and the gate needs "
        f"{least} of each: {_more_of_each(short)}."
    )


def _below_thresholds(missed: Sequence[Condition], kappa_on: str, errors: int) -> str:
    names = {"tpr": "TPR", "tnr": "TNR", "kappa": f"kappa on {'categories' if kappa_on == 'category' else 'outcomes'}"}
    parts = [f"{names[one.name]} {figure(one.value or 0, one.threshold)} is below {one.threshold:g}" for one in missed]
    said = " and ".join(parts) + (f", counting {counted(errors, 'error')} as wrong." if errors else ".")
    return said[0].upper() + said[1:]


def _certified(certificate: Calibration, until: datetime) -> str:
    shown = {"tpr": ("TPR", certificate.tpr), "tnr": ("TNR", certificate.tnr), "kappa": ("kappa", certificate.kappa)}
    rates = ", ".join(
        f"{shown[one.name][0]} {figure(shown[one.name][1].value or 0, one.threshold)}"
        for one in certificate.conditions
        if one.name in shown
    )
    labels = f"{certificate.n + certificate.errors:,} test labels"
    said = [f"Certified on {certificate.created_at:%Y-%m-%d} with {labels}: {rates}.", *coverage(certificate)]
    return " ".join([*said, *certificate.caveats, how_firm(certificate), f"Valid until {until:%Y-%m-%d}."])


def _traffic_since(dataset: str, since: datetime | None, only: tuple[str, str] | None) -> str:
    traces = f"the traces of {dataset} with {'='.join(only)}" if only else f"the traces of {dataset}"
    return f"{traces} from {since:%Y-%m-%d %H:%M} UTC on" if since else traces


def _assumes_same_errors(share: float) -> str:
    which = "these traces" if share > 0.995 else f"{share:.0%} of these traces"
    return (
        f"Assumptions unchecked: no sample reached {which}, so this assumes that the grader is as "
        "accurate there as elsewhere."
    )


def _traffic_moved(signals: Sequence[Mapping[str, Any]]) -> str:
    moves = (f"{signal['name']} from {signal['before']:,g} to {signal['now']:,g}" for signal in signals)
    return f"Moved: {'; '.join(moves)}."


def _probe_flipped(probe: str, flips: int, traces: int, noise: int) -> str:
    return f"{_PROBES[probe]} {flips} of {traces}; a plain repeat changed {noise}."


def _search_planned(calls: int, cost: float | None) -> str:
    priced = "Their cost is not known." if cost is None else f"That many would cost about {dollars(cost)}."
    if not calls:
        return "It would make no call. Run it without --dry-run."
    return f"It would make at most {counted(calls, 'call')}. {priced} Run it without --dry-run; --budget sets a limit."


def _below_the_gate(measures: Sequence[str]) -> str:
    return f"below the gate on {' and '.join(MEASURE_NAMES[name] for name in measures)}"


def _still_below(measures: Sequence[str]) -> str:
    return f"It is still {_below_the_gate(measures)}. Accept it and run `improve` again before you spend a test look."


def _falls_below(measures: Sequence[str]) -> str:
    return f"On all the train and dev labels, the stack is {_below_the_gate(measures)}, and the judge alone is not."


def _saving_shown(saving: Saving, grader: str) -> str:
    before, after = saving.cost_before_usd, saving.cost_after_usd
    money = f" A thousand traces cost {dollars(1000 * (after or 0))}, from {dollars(1000 * before)}." if before else ""
    return (
        f"{saving.stack} saves {saving.calls_saved:.0%} of the calls to {grader}.{money} On {saving.labels:,} train "
        f"and dev labels the stack is wrong on {saving.wrong_after:,}, and {grader} alone on {saving.wrong_before:,}. "
        f"With 95% confidence it loses at most {max(0, saving.most_loss):.3f} of agreement; the margin is "
        f"{saving.margin:g}. These labels chose it, so only its certificate is free of luck."
    )


def _nothing_cheaper(graders: Sequence[str]) -> str:
    if not graders:
        return "There is nothing cheaper to try. Add a code check to the project, or name a model with --model."
    return f"No stack with {', '.join(graders)} saves 5% and is safely within the margin, so there is no proposal."


SENTENCES: dict[Why, str | Callable[..., str]] = {
    # The gate
    Why.TOO_FEW_LABELS: _too_few_labels,
    Why.TOO_FEW_OF_A_CLASS: _too_few_of_a_class,
    Why.BELOW_THRESHOLDS: _below_thresholds,
    Why.REFUTED_ON_A_PART: (
        "It is wrong on {wrong:,} of {labels:,} labels drawn from {dataset} since {since:%Y-%m-%d}, which is too many "
        "for the thresholds. Good results on other traces cannot make up for that."
    ),
    Why.TOO_FEW_CHANCES: (
        "These labels say little about what it misses: most are on traces that it already caught, or on a small part "
        "of the traffic. They count as {worth:,} random {label} labels, and the gate needs {least}."
    ),
    Why.SKIPS_COULD_OVERTURN: (
        "The rates meet the thresholds, but {traces:count drawn trace was/drawn traces were} skipped or tied. "
        "Those are often the hard ones, and could overturn this. Label them."
    ),
    Why.FAILED_ON_FEWER: (
        "The rates now meet the thresholds, but it failed on some of these same labels. Trying until it passes would "
        "trust a poor judge by luck, so the lower bounds must clear the thresholds too."
    ),
    Why.PICKED_CANNOT_CONFIRM: "It meets the thresholds, but must be confirmed, and hand-picked labels cannot do that.",
    Why.RATES_UNCONFIRMED: (
        "The rates meet the thresholds, but the policy requires their lower bounds to, and they do not."
    ),
    Why.RATES_MET: "TPR, TNR and kappa meet the thresholds on {labels:,} labels.",
    Why.PAIRS_ALL_ALIKE: "People gave every pair the same answer, so kappa says nothing.",
    Why.KAPPA_UNCONFIRMED: "Kappa meets the threshold, but the policy requires its lower bound to.",
    Why.KAPPA_MET: "Kappa meets the threshold on {labels:,} labels.",
    Why.NO_VERDICTS_TO_WEIGH_BY: (
        "The labels were drawn by verdict, and no other trace of {dataset} has one to reweight them by. Grade or "
        "import the verdicts that they were drawn from, as with `judgeflow grade {grader} --dataset {dataset}`."
    ),
    Why.VERDICT_UNLABELLED: (
        "The labels were drawn by verdict, and none is on a trace with the verdict {verdict}. Label some."
    ),
    # Notes on a calibration
    Why.UNDER_ANOTHER_RULE: (
        "Left out: {labels:count label} given under another wording of the rule. If its meaning is the same, "
        "`{carry}` brings them in."
    ),
    Why.ANNOTATORS_TIED: (
        "Left out: {traces:count trace} on which annotators are tied. These are often the hard ones: settle them "
        "with `{settle} --adjudicate`."
    ),
    Why.ONLY_LABELS_SINCE: (
        "Only test labels since {since:%Y-%m-%d %H:%M} UTC count: the rest predate a certificate or an alarm."
    ),
    Why.ONLY_ALARMED_TRAFFIC: "Only labels drawn from {traffic} count: that is where {grader} raised an alarm.",
    Why.TRAFFIC_SINCE: _traffic_since,
    Why.PICKED_SET_ASIDE: "Left out: {labels:count label} not drawn at random. The drawn ones speak for the traffic.",
    Why.RESTS_ON_PICKED: (
        "It rests on hand-picked labels ({picked:,} of {labels:,}), and may do better or worse on other traces. "
        "{remedy}"
    ),
    Why.DECLARE_RANDOM: "If they were in fact drawn at random, import them again with `--sampling random`.",
    Why.LABELLED_OUT_OF_TURN: (
        "They are scattered over sample {sample}, and count as drawn once the traces between them have labels: "
        "`{finish}`."
    ),
    Why.DRAWN_TO_COMPARE: "They were drawn to compare two runs, from the tasks on which those differ.",
    Why.MIX_DIFFERS: (
        "Their mix of verdicts differs from the dataset's: it fails {picked:.0%} of them, and {whole:.0%} of "
        "{dataset}. Picking by verdict distorts TPR and TNR."
    ),
    Why.STILL_WRONG_WHERE_ALARMED: (
        "It is still wrong on {wrong:,} of {labels:,} labels where the alarm was raised: the traces of {dataset} from "
        "{since:%Y-%m-%d} to {until:%Y-%m-%d}. Do not lean on it for traffic like that."
    ),
    Why.SKIPPED: "{traces:count drawn trace has/drawn traces have} no label, being skipped or tied.",
    Why.TRIALS_ERR_ALIKE: "Trials of one task tend to share their errors, so the intervals count them for less.",
    Why.BLANKS_ARE_SKIPS: (
        "{rows:count blank row counts/blank rows count} as skipped. Skipped traces are often the hard ones, so results "
        "allow for them going either way. Fill them in or, if nobody looked at them, delete those rows and import the "
        "sheet again."
    ),
    Why.BLANKS_NOT_DRAWN: (
        "Only the filled rows are taken as drawn, and not the {rows:,} blank ones. If people chose which rows to fill, "
        "import the sheet again with `--sampling handpicked`."
    ),
    Why.WORN_OUT: "Left out: {labels:count test label} that had {looks:count look} already, the most allowed.",
    Why.NOT_APPLICABLE: "Left out: {traces:count labelled trace} that it does not apply to.",
    Why.RETRY_MAY_MEND: ("A retry may mend {errors:count error}. Running this again retries, and is no new look."),
    Why.SAW_VERDICTS: (
        "{labels:count label was/labels were} given or changed after seeing a verdict, which flatters the grader."
    ),
    Why.RULE_UNCLEAR: ("Reviewers found the rule unclear on {traces:count trace}: see the settlements view."),
    Why.GROUPS_ACROSS_SPLITS: (
        "{groups:count group has/groups have} traces in more than one split, because they were linked after the "
        "split. A grader tuned on one part of a group may look better than it is on the rest."
    ),
    Why.REWEIGHTED: (
        "Some traces were likelier to be labelled than others, so the rates and kappa are reweighted to the traffic. "
        "The counts are not."
    ),
    Why.KAPPA_ON_OUTCOMES: "Kappa is on outcomes, because the labels or the verdicts name no categories.",
    Why.KAPPA_LEAVES_OUT: ("{labels:count label has/labels have} no category, so only pass or fail is compared there."),
    Why.LABEL_MORE: ("The {split} split gets {share:.1%} of new labels, so label about {traces:,} more traces."),
    Why.ROWS_UNLABELLED: "Left out: {rows:count row} with no human label.",
    Why.TRACES_TIED: "Left out: {traces:count trace} on which people are evenly split.",
    Why.MAY_BE_TUNED: (
        "If the judge was tuned on these rows, or they were chosen by its verdicts, these figures mislead."
    ),
    # Agreement among people
    Why.FEW_LABELLED_TWICE: (
        "Too few traces have varied answers from two people. Have {least} or more labelled twice."
    ),
    Why.PEOPLE_DISAGREE: ("People agree too little for any grader to be measured well. Make the rule clearer first."),
    Why.PEOPLE_AGREE: "People agree well enough for a grader to be measured against them.",
    Why.AS_GOOD_AS_A_PERSON: (
        "On these traces {grader} agrees with a person at least as well as a second person does: kappa "
        "{judged:.3f} against {people:.3f}."
    ),
    Why.WORSE_THAN_A_PERSON: (
        "On these traces {grader} agrees with a person less well than a second person does: kappa {judged:.3f} "
        "against {people:.3f}."
    ),
    # Trust
    Why.CANNOT_BE_BUILT: "{error}",
    Why.NO_CERTIFICATE: "It has no certificate.",
    Why.MEASURED_ON_DEV: "It has no certificate. On dev: {gate}",
    Why.PASSES_ON_DEV: "It passes on dev, and has no certificate yet.",
    Why.FAILED_ON_DEV: "It failed on dev, so no test look was spent. {gate}",
    Why.FAILED_ON_TEST: "It failed on the test split. {gate}",
    Why.TEST_CANNOT_DECIDE: "The test split cannot decide. {gate} {left_out:each}",
    Why.ALARMED: (
        "The agreement check of {grader} raised an alarm on {on:%Y-%m-%d}. {alarm} "
        "It must pass on a new sample of {traffic}."
    ),
    Why.NONE_LEFT_TO_DRAW: "None of those is left to draw, so it needs newer traces.",
    Why.JUDGE_CHANGED: "{how}",
    Why.TRUST_UNCHECKED: "Its trust has not been checked for over {minutes} minutes. {error}",
    Why.UPGRADED: "An upgrade of judgeflow corrected this kind of grader, or one inside it, so it has a new version.",
    Why.PARTS_CHANGED: "Its {parts:and} changed since version {version} was certified on {on:%Y-%m-%d}.",
    Why.EXPIRED: "Its certificate expired on {on:%Y-%m-%d}.",
    Why.RENEW_ON_FRESH_LABELS: "Label fresh traces, then certify it again.",
    Why.LABELS_CHANGED: (
        "Test labels behind its certificate were corrected, or their traces replaced or forgotten. {gate}"
    ),
    Why.POLICY_STRICTER: "The trust policy is stricter than when it was certified. {gate}",
    Why.CERTIFIED: _certified,
    Why.PASSES_WITHOUT: (
        "Since then, {traces:count trace} behind it had to be left out, as forgotten or replaced; it passes "
        "without them."
    ),
    Why.CONTRADICTED: (
        "Labels given since its certificate contradict it: it is wrong on {wrong:,} of {labels:,} drawn from "
        "{dataset}. Do not lean on it there until it is renewed."
    ),
    Why.PICKED_CONTRADICT: (
        "Labels given since it was first trusted contradict it: it is wrong on {wrong:,} of {labels:,}. They were "
        "hand-picked and may just be hard, so trust stands. A random sample would settle it: `{settle}`. {remedy}"
    ),
    Why.UNTRIED_ON_CHANGED_TRAFFIC: "{grader} raised an alarm on {traffic}, and this grader is untried on them.",
    Why.EXAMPLE_CHANGED: "The label on trace {trace_id}, an example in {judge}'s prompt, has a new {parts:and}.",
    Why.EXAMPLES_LAPSE: "That changes the prompt, so any trust lapses. Revalidate, or put the label back as it was.",
    Why.AS_SAID: "{reason}",
    Why.CHANGED_SINCE_LOCK: "Its {parts:and} changed since judgeflow.lock.",
    Why.CERTIFIED_ELSEWHERE: "This is from judgeflow.lock, which another store wrote.",
    Why.MEND_IT_HERE: "The store that wrote judgeflow.lock does not know this. Send it your exported labels, or "
    "certify here on newly drawn ones with --replace-lock.",
    Why.MEND_IT_ELSEWHERE: "Another store wrote judgeflow.lock, so take the next step where that store is.",
    Why.LOCK_LACKS_RATES: "judgeflow.lock lacks its error rates. Where the store is, `judgeflow status` adds them for "
    "a trusted grader; then commit that file.",
    Why.EXPORTED_FOR_ANOTHER_RULE: "The file was exported for {criterion} under another rule than the one that its "
    "labels now count for. If the two differ in meaning, have them checked.",
    Why.EXPORT_LACKS_LOOKS: "The file has splits and no `looks` column, so test looks that were spent elsewhere are "
    "not counted here. Export it again, and keep that column.",
    Why.EXPORTED_UNDER_OTHER_RULE: "The file marks {labels} of its labels as given under an earlier rule. They now "
    "count under the present one, so have them checked if its meaning changed.",
    Why.SPLIT_COLUMN_UNUSED: "The column {column} was not used, since this file is not as `labels export` writes one. "
    "If it holds another judgeflow store's splits, import it again with --map split={column} before you split.",
    Why.STRICTER_THAN_LOCK: "The trust policy is stricter than judgeflow.lock's.",
    Why.NOT_TRUSTED: "{grader} is not trusted ({trust}). {reason}",
    # Drift
    Why.ANOTHER_MODEL_ANSWERS: "{new} now answers for {model}, in place of {old}.",
    Why.CALLS_NO_MODEL: "It has no judge that can be asked again.",
    Why.NOTHING_TO_ASK_AGAIN: "{judge} has graded no labelled trace to ask again.",
    Why.ANSWERED_FEW: "{judge} answered only {answered} of {asked}.",
    Why.VERDICTS_FLIPPED: "{judge} changed its verdict on {flipped} of {traces:count labelled trace}.",
    Why.FLIPPED_AGAINST_NOISE: (
        "{judge} changed its verdict on {flipped} of {traces:count labelled trace}; asked twice now, it differs "
        "from itself on {noise}."
    ),
    Why.PAIRS_NOT_WATCHED: ("Pairs have no pass and fail to watch. `certify --renew` measures it on fresh labels."),
    Why.NOTHING_TO_HOLD_AGAINST: "It has no certificate for fresh labels to be held against.",
    Why.NO_FRESH_LABELS: "There are no fresh labels.",
    Why.WARNING_STANDS: "The last ones raised a warning.",
    Why.LABELS_AWAIT_VERDICTS: "Labels that wait for a verdict: {labels:,}.",
    Why.MISSED_FRESH_LABELS: (
        "On fresh labels it missed {wrong_fails:,} of {fails:count fail} and {wrong_passes:,} of {passes:count "
        "pass/passes}."
    ),
    Why.PICKED_NOT_COUNTED: "Not counted: {labels:count hand-picked label}. {remedy}",
    Why.FEW_FRESH_LABELS: (
        "With {labels:count label} of a class, only a large fall shows soon; a small one takes months."
    ),
    Why.NO_EARLIER_TRAFFIC: "There are no earlier traces to compare with.",
    Why.EMPTY_WINDOW: "The window has no traces.",
    Why.TRAFFIC_MOVED: _traffic_moved,
    Why.TRAFFIC_STEADY: "Nothing has moved enough to matter.",
    Why.TRAFFIC_UNKNOWN: "Even a large move could go unseen.",
    Why.TRAFFIC_SIZES: (
        "It compared {now:count trace} with {before:,} {baseline}. "
        "That is too few to notice a change of less than {points:.0f} points."
    ),
    Why.EARLIER_TRAFFIC: "earlier ones of {dataset}",
    Why.LABELLED_TRAFFIC: "from the labelled datasets, which may not be a random sample",
    # Pass rates, comparisons and release gates
    Why.ANSWERED_NONE: "It answered none of these traces.",
    Why.TUNED_ON: "Not used for its error rates: {labels:count label} that it was shown or may have been tuned on.",
    Why.STRATUM_UNLABELLED: ("No label is on a trace with the verdict {verdict}, so that part could be anything."),
    Why.ASSUMES_SAME_ERRORS: _assumes_same_errors,
    Why.HAND_PICKED: (
        "Assumptions unchecked: the labels were hand-picked, so the grader may err more or less often here."
    ),
    Why.LEFT_OPEN: "No label stands for {share:.0%} of these traces, so the interval holds whether they pass or fail.",
    Why.WIDENED_FOR_SKIPS: "The interval is widened for {traces:count drawn trace} that people skipped or are tied on.",
    Why.PICKED_FOR_THEMSELVES: (
        "{labels:count label was/labels were} tuned on or not drawn at random, so each counts only for its own trace."
    ),
    Why.ALMOST_ANYTHING: "With these labels it could be almost anything.",
    Why.NOTHING_TO_CORRECT_BY: "It has no verdicts on labelled traces to correct it by.",
    Why.TASKS_REPEAT: "The interval allows for repeats: these traces come from {tasks:count task}.",
    Why.WIDENED_FOR_ERRORS: "The interval is widened for {errors:count trace} with no answer.",
    Why.UNGRADED_ARE_ERRORS: (
        "{ungraded:,} of {traces:count trace} have no verdict from {address}. They count as errors."
    ),
    Why.RESTS_ON_A_SAMPLE: "This rests on a random sample: {sampled:,} of {traces:count trace}.",
    Why.ABOUT_RUN: "{run}: {note}",
    Why.TASKS_ON_ONE_SIDE: "Left out: {tasks:count task} that only one side has.",
    Why.MAY_BE_TRAFFIC: "Each input is taken as a task. For two samples of live traffic, pass --task trace_id.",
    Why.NO_TASKS_TO_PAIR: (
        "The traces name no shared tasks, so they are taken as two samples of the same traffic. If a column names the "
        "task, pass it as --task."
    ),
    Why.NO_SHARED_TASKS: (
        "The runs share no task, so a difference could be that of the tasks. Run both on the same ones. If they are "
        "two samples of the same traffic, pass --task trace_id."
    ),
    Why.ASSUMES_EQUAL_ERRORS: "Assumptions unchecked: this assumes that the grader is as accurate on both runs.",
    Why.ERRS_UNALIKE: "Labels show that the grader does not err alike on both runs, so its own difference misleads.",
    Why.WIDENED_FOR_PAIRS: "The interval is widened for {pairs:count pair} with a label missing.",
    Why.WIDENED_EITHER_WAY: "The interval is widened to hold whichever way the errors would have gone.",
    Why.NO_DEV_LABELS: "There are no dev labels. Import some first.",
    Why.DRAW_FAVOURS_ONE: ("The labels were drawn by verdict, which favours the grader that they were not drawn by."),
    Why.ERRORS_COUNTED_WRONG: "Errors, counted as wrong: {errors:,}.",
    Why.PASS_RATE_FOUND: ("The pass rate of {run} is {rate.value:.3f} ({rate.low:.3f} to {rate.high:.3f}, {method})."),
    Why.NOT_WHILE_WARNED: "The grader has a warning, so only labels drawn from the run itself can decide. {warning}",
    Why.ASKED_AGAIN: "The interval is widened because this gate was asked before, with other labels.",
    Why.CAN_STOP: "Labelling can stop.",
    Why.GATE_HAS_ENOUGH: "Labelling can stop: the release gate can decide with no more labels.",
    Why.GATE_LACKS_TRUST: "The release gate cannot decide on this sample until its grader is trusted.",
    Why.GATE_NEEDS_MORE: "A release decision waits on this sample. This line will say if labelling can stop early.",
    Why.CERTIFICATE_HAS_ENOUGH: (
        "Labelling can stop: a certificate has the fewest labels that it needs. The rest would make it firmer."
    ),
    Why.CERTIFICATE_NEEDS_MORE: "A certificate needs {labels:count label} or more, and {each} of each answer.",
    Why.PAIRS_NEED_MORE: "A certificate needs {labels:count label} or more, and not all with one answer.",
    Why.SAMPLE_WAITS: "Sample {sample} still waits for labels.",
    Why.MAY_NOT_SETTLE: "This is close to the limit for so few traces, so even many more labels may not decide.",
    Why.BOTH_NEED_LABELS: "Both runs need labels. Start with {run}.",
    Why.DIFFERENCE_LABELLED: (
        "{b} minus {a} is {found.value:+.3f} ({found.low:+.3f} to {found.high:+.3f}), by {labels:count label} on them."
    ),
    Why.DIFFERENCE_UNKNOWN: "The grader's answers cannot measure the difference.",
    Why.DIFFERENCE_FOUND: "{b} minus {a} is {found.value:+.3f} ({found.low:+.3f} to {found.high:+.3f}).",
    Why.DIFFERENCE_CORRECTED: (
        "{b} minus {a} is {found.value:+.3f} ({found.low:+.3f} to {found.high:+.3f}), corrected for the grader's "
        "errors."
    ),
    Why.TASKS_LACKING: "But it lacks {tasks:,} of the tasks. Run them, or check why the grader does not apply to them.",
    Why.TRIALS_LACKING: "But it lacks {trials:count trial}, which may be those that crashed. Run them.",
    Why.DOES_NOT_APPLY: "Left out: {traces:,} of {selected:count trace}, which {grader} does not apply to.",
    Why.AT_ITS_WORD: (
        "Assumptions unchecked: this takes the check at its word. It passes {observed:.3f} of {run}, and by the labels "
        "people pass {found.value:.3f} ({found.low:.3f} to {found.high:.3f})."
    ),
    Why.MORE_WOULD_DECIDE: "If that held, about {more:,} more {unit} would decide.",
    # Audits
    Why.REPEAT_CHANGED: "Asked again, it changed {flips} of {verdicts:count verdict}.",
    Why.PROBE_FLIPPED: _probe_flipped,
    Why.NOTHING_TO_FLIP: "It gave no verdict that this could flip.",
    Why.NO_ORDER_TO_SWAP: "Only a pairwise judge has an order to swap.",
    Why.LENIENCY_UNKNOWN: "It needs passes and fails on labels that were not drawn by verdict.",
    Why.LENIENCY: "It passed {more} that people failed, and failed {fewer} that they passed.",
    Why.OWN_MODEL_UNKNOWN: 'It needs traces by "{own}" and by other models. See --model-column and --own.',
    Why.OWN_MODEL_PREFERRED: (
        "It preferred its own model in {more} pairs where people did not, and the reverse in {fewer}."
    ),
    Why.OWN_MODEL_PASSED: (
        "Of traces that people failed, it passed {own_passed} of {own} by its own model and {others_passed} of "
        "{others} by others."
    ),
    # Scores in a log
    Why.SCORE_UNREADABLE: (
        'The score {score} was left out: "{value}" is neither pass nor fail. Ingest again with --threshold '
        "{score}=NUMBER, or with --pass and --fail."
    ),
    Why.SCORE_AMBIGUOUS: (
        "People's score {score} was left out, being one of several. Write criteria/{score}.yaml, and ingest again."
    ),
    Why.SCORE_REFUSED: "{error}",
    Why.ARRIVED_DIFFERENT: (
        "Traces that arrived again with other content, and stay as they are stored: {traces:,}. A trace is not "
        "replaced once it has a label or a note, if it came from elsewhere, or by a part of itself."
    ),
    Why.ARRIVED_BAD: "Traces left out: {traces:,}. One is {trace_id}, since {problem}.",
    Why.SCORES_WITHOUT_TRACES: "Scores of {score} on traces that are not stored, left out: {scores:,}.",
    Why.SCORES_COMBINED: (
        "{score} was given to several parts of {traces:count trace}. Such a trace passes only if every part does."
    ),
    Why.SCORES_OF_NO_TRACE: "Scores of {score} on a whole session or run, and not on a trace, left out: {scores:,}.",
    Why.PARTLY_UNREAD: (
        "Part of the messages of {traces:count trace} was not understood. It is kept, and judges see it as JSON. "
        "A tools check gives an error on such a trace, unless its `ignore_unread` lists each name:"
    ),
    Why.NOT_UNDERSTOOD: '  "{name}" in {traces:count trace}, such as {trace_id}: {example}',
    Why.MORE_NOT_UNDERSTOOD: "  And {names:count other name}. All are in the view `steps`, with the kind 'unread'.",
    Why.READS_DIFFERENTLY: (
        "This now reads differently for {traces:count trace} that an earlier judgeflow stored, such as {trace_id}. "
        "Those stay as they are. To store the new reading, ingest again with --replace."
    ),
    Why.MAY_READ_DIFFERENTLY: (
        "An earlier judgeflow stored some of these. If the file is the same, it now reads differently: "
        "see how with --dry-run --replace."
    ),
    Why.COST_OF_REPLACING: (
        "With --replace, {labels:count label} and {verdicts:count verdict} (${dollars:,.2f} of model calls) would "
        "stop counting. They would stay in the history."
    ),
    Why.REPLACING_IS_FREE: "They have no labels or verdicts, so --replace would cost nothing.",
    Why.STORED_UNDER_OTHER_IDS: (
        "An earlier judgeflow stored {traces:count trace} from a file of this name under other ids, such as "
        "{trace_id}. If it is the same file, it now reads differently and those traces are there twice. --replace does "
        "not remove them; `judgeflow forget` does, and their labels and verdicts then stop counting."
    ),
    Why.FLOATS_AS_TEXT: (
        'Rows whose reference is their output with ".0" after it: {rows:,}. Cells are text, so these differ. '
        'If they are numbers, add --replace --query "select * replace (reference::double as reference) from file".'
    ),
    Why.ROWS_JOINED: (
        "Rows taken as another person's label on the same trace: {rows:,}. Each trace has the metadata of its first "
        "row. If they are different traces, give each an id."
    ),
    Why.LABELS_CORRECTED: (
        "Earlier labels that this file corrected: {labels:,}. Labels with no name count as one person's; "
        "give another person's to `labels import --by NAME`."
    ),
    Why.STILL_ANONYMOUS: (
        "These traces have labels under the name anonymous. The column {column} matches them best, and keeps "
        "that name so that nobody has two votes."
    ),
    Why.EXPLORED_IN_TEST: (
        "These traces are in the test split, by their own draw or their group. Do not use them to write a rule: "
        "{trace_ids:and}."
    ),
    Why.NO_WINDOW_BEFORE: (
        "The window before has no traces, or too few with a verdict from this version, so no change is shown."
    ),
    Why.GIVE_SINCE: "With --since, it also shows the change from the window before.",
    Why.ASSIGNED_BY_THEMES: (
        "Among the fails with no category, `themes` assigned: {counts:and}. It read only some, and these are not "
        "people's labels."
    ),
    Why.MORE_MODES: "Rarer modes that are not listed: {modes:,}.",
    Why.SEVERAL_MODES: "A trace that fails several checks or items at once counts under each.",
    Why.CATEGORIES_UNCHECKED: "Its categories have not been checked against people's labels.",
    Why.WORDS_ALONE: (
        "Texts were compared by the words that they share, so one failure in other words can be split. To compare "
        "them by meaning, give `--model`, or `--method embeddings`, which downloads a small model once."
    ),
    Why.RUNS_COMPARED_TOO: (
        "What the agent did also helped to group them. A theme can then follow a kind of task and not a fault, so "
        "read its examples."
    ),
    Why.THEMES_MAY_OVERLAP: (
        "The criterion has categories already, and local themes can repeat one under a new name. `labels recode "
        "--rename` merges them."
    ),
    Why.TEST_UNREAD: "Not read, since they are test traces or bound for test: {traces:,}.",
    Why.SOME_READ: "It read {read:,} of {traces:,}; --size reads more.",
    Why.SEARCH_PLANNED: _search_planned,
    Why.NO_PROMPT: "{grader} has no prompt here to revise, so there is no proposal.",
    Why.LABELS_ARE_THE_LIMIT: (
        "The rule or the labels are the limit. On {people.traces:count trace} of train and dev, two people agree "
        "with each other on {people.with_each_other:.1%}, and {grader} agrees with them on "
        "{people.with_grader:.1%}. Make the rule clearer, or settle these labels."
    ),
    Why.SEARCH_ANYWAY: "No search was made; --anyway makes one.",
    Why.NO_MISTAKES: (
        "It makes no mistake on the {labels:count label} to search on, so there is nothing to learn from."
    ),
    Why.NOTHING_BETTER_FOUND: "No revision did better on the labels that were searched, so there is no proposal.",
    Why.GAIN_SHOWN: (
        "The proposal raises the gate's weakest measure by {gain.value:.2f} ({gain.low:.2f} to {gain.high:.2f}), "
        "on {labels:count label} that the search never saw."
    ),
    Why.GAIN_COULD_BE_NOISE: (
        "The best revision changes the gate's weakest measure by {gain.value:+.2f} ({gain.low:+.2f} to "
        "{gain.high:+.2f}) on {labels:count label} held out. That could be noise, so there is no proposal."
    ),
    Why.GAIN_BY_CHANCE: (
        "On {labels:count label} held out, the best revision cannot be told from guessing. Its gain could be "
        "noise, so there is no proposal."
    ),
    Why.HELD_OUT_AGAIN: (
        "This is try {tries} for this version on the held-out labels, so the interval is wider than 95%."
    ),
    Why.STILL_BELOW: _still_below,
    Why.FEW_HELD_OUT: (
        "Only {labels:count held-out label has/held-out labels have} the outcome {outcome}, so only a large gain "
        "can show."
    ),
    Why.REVISION_UNREADABLE: "A reply of {model} was of no use. {problem}",
    Why.REVISION_UNCHANGED: "A revision was rejected: it changed nothing.",
    Why.REVISION_PLACEHOLDERS: "A revision was rejected: it added, lost or broke a placeholder.",
    Why.REVISION_QUOTES: "A revision was rejected: it quotes the dev trace {trace_id}.",
    Why.SET_AN_ASSISTANT: (
        "No revision could be tried. Name another model with --writer, or as `assistant` in judgeflow.yaml."
    ),
    Why.SAVING_SHOWN: _saving_shown,
    Why.NOTHING_CHEAPER: _nothing_cheaper,
    Why.LOSS_UNSURE: (
        "A stack of {graders:and} would cost less, but on {labels:count label} it could lose {most:.3f} of "
        "agreement, and the margin is {margin:g}. There is no proposal. Label more, or raise --margin."
    ),
    Why.WOULD_MISS_THE_GATE: (
        "A stack of {graders:and} would cost less, but would miss a threshold of the gate that the judge meets. "
        "There is no proposal."
    ),
    Why.JUDGE_UNGRADED: (
        "{labels:count label was/labels were} not used, because {grader} has not graded them. `judgeflow "
        "calibrate {grader}` grades dev, and with --split train the rest."
    ),
    Why.FALLS_BELOW: _falls_below,
    Why.ASSUMED_CHEAPER: (
        "It makes calls to {graders:and} instead. Their price could not be compared, so they are cheaper only on "
        "your word."
    ),
    Why.NOTES_WITHOUT_OUTCOME: (
        "{traces:count trace has/traces have} a note and no outcome, and such a note is not stored. Put pass or "
        "fail beside it, and import the file again."
    ),
    Why.KEPT_OUT_OF_TEST: "Kept {traces:count trace} out of the test split.",
    Why.RECODING_STANDS: (
        "{labels:count row has/rows have} a category that `labels recode` has changed, first for trace {first}. "
        "The changed category stands; pass --again to take the sheet's."
    ),
    Why.WOULD_RUN_CHECKS: "It would also run these checks on {labels:count labelled trace}: {graders:and}.",
    Why.LEFT_OUT_FOR_FAULTS: (
        "{labels:count held-out label is/held-out labels are} left out, because calls to {grader} failed there. "
        "An answer in place of a failed call is no gain. The same command tries them again."
    ),
    Why.LACKS_VERDICTS: (
        "{grader} was not tried, since it lacks verdicts on these labels. `--model {grader}` pays for them."
    ),
    Why.PRICE_UNKNOWN: (
        "{grader} was not tried, since it is not known to cost less. `--model {grader}` says that it does."
    ),
    Why.CHECK_CANNOT_RUN: "{grader} was not tried, since it cannot run: {error}",
    Why.OTHERS_CHANGED: "Other graders read these files, and so have another version now: {graders:and}.",
    Why.RULE_RESTORED: (
        "The rule is part of that version, and is back too. Labels given or corrected under the rule that it "
        "replaced are set aside. `judgeflow labels carry` brings them in, or names a category to rename first."
    ),
}
