"""Why judgeflow decided as it did, and what to do next. `render` words these values, and no code reads the words."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

from judgeflow.schemas.names import DEFAULT_CRITERION


class Action(Enum):
    STATUS = auto()
    INGEST = auto()
    SPLIT = auto()
    IMPORT_LABELS = auto()
    CARRY_LABELS = auto()
    SAMPLE = auto()
    REVIEW = auto()
    GRADE = auto()
    IMPORT_VERDICTS = auto()
    IMPORT_REVISION = auto()
    CALIBRATE = auto()
    CERTIFY = auto()
    RENEW = auto()
    REVALIDATE = auto()
    SHOW = auto()
    LIST_ERRORS = auto()
    DRIFT = auto()
    THEMES = auto()
    IMPROVE = auto()
    ACCEPT = auto()


@dataclass(frozen=True)
class Draw:
    """The options of a `sample` command. `runs` are two to compare, and `by` and `task` are columns."""

    size: int = 100
    since: datetime | None = None
    until: datetime | None = None
    only: tuple[str, str] | None = None
    by_verdict: bool = False
    for_certificate: bool = False
    runs: tuple[str, ...] = ()
    by: str | None = None
    task: str | None = None


@dataclass(frozen=True)
class NextStep:
    """`grader` is as a user would type it. `subject` is the dataset, sample, trace or version that the action needs."""

    action: Action
    grader: str = ""
    subject: str = ""
    criterion: str = DEFAULT_CRITERION
    draw: Draw = Draw()


class Why(Enum):
    # The gate
    TOO_FEW_LABELS = auto()
    TOO_FEW_OF_A_CLASS = auto()
    BELOW_THRESHOLDS = auto()
    REFUTED_ON_A_PART = auto()
    TOO_FEW_CHANCES = auto()
    SKIPS_COULD_OVERTURN = auto()
    FAILED_ON_FEWER = auto()
    PICKED_CANNOT_CONFIRM = auto()
    RATES_UNCONFIRMED = auto()
    RATES_MET = auto()
    PAIRS_ALL_ALIKE = auto()
    KAPPA_UNCONFIRMED = auto()
    KAPPA_MET = auto()
    NO_VERDICTS_TO_WEIGH_BY = auto()
    VERDICT_UNLABELLED = auto()

    # Notes on a calibration
    UNDER_ANOTHER_RULE = auto()
    ANNOTATORS_TIED = auto()
    ONLY_LABELS_SINCE = auto()
    ONLY_ALARMED_TRAFFIC = auto()
    TRAFFIC_SINCE = auto()
    WORN_OUT = auto()
    PICKED_SET_ASIDE = auto()
    RESTS_ON_PICKED = auto()
    MIX_DIFFERS = auto()
    STILL_WRONG_WHERE_ALARMED = auto()
    SKIPPED = auto()
    TRIALS_ERR_ALIKE = auto()
    BLANKS_ARE_SKIPS = auto()
    BLANKS_NOT_DRAWN = auto()
    DECLARE_RANDOM = auto()
    LABELLED_OUT_OF_TURN = auto()
    DRAWN_TO_COMPARE = auto()
    NOT_APPLICABLE = auto()
    RETRY_MAY_MEND = auto()
    SAW_VERDICTS = auto()
    RULE_UNCLEAR = auto()
    GROUPS_ACROSS_SPLITS = auto()
    REWEIGHTED = auto()
    KAPPA_ON_OUTCOMES = auto()
    KAPPA_LEAVES_OUT = auto()
    LABEL_MORE = auto()
    ROWS_UNLABELLED = auto()
    TRACES_TIED = auto()
    MAY_BE_TUNED = auto()

    # Agreement among people
    FEW_LABELLED_TWICE = auto()
    PEOPLE_DISAGREE = auto()
    PEOPLE_AGREE = auto()
    AS_GOOD_AS_A_PERSON = auto()
    WORSE_THAN_A_PERSON = auto()

    # Trust
    CANNOT_BE_BUILT = auto()
    NO_CERTIFICATE = auto()
    MEASURED_ON_DEV = auto()
    PASSES_ON_DEV = auto()
    FAILED_ON_DEV = auto()
    FAILED_ON_TEST = auto()
    TEST_CANNOT_DECIDE = auto()
    ALARMED = auto()
    NONE_LEFT_TO_DRAW = auto()
    JUDGE_CHANGED = auto()
    TRUST_UNCHECKED = auto()
    PARTS_CHANGED = auto()
    UPGRADED = auto()
    EXPIRED = auto()
    RENEW_ON_FRESH_LABELS = auto()
    LABELS_CHANGED = auto()
    POLICY_STRICTER = auto()
    CERTIFIED = auto()
    PASSES_WITHOUT = auto()
    CONTRADICTED = auto()
    PICKED_CONTRADICT = auto()
    UNTRIED_ON_CHANGED_TRAFFIC = auto()
    EXAMPLE_CHANGED = auto()
    EXAMPLES_LAPSE = auto()
    AS_SAID = auto()
    CHANGED_SINCE_LOCK = auto()
    CERTIFIED_ELSEWHERE = auto()
    MEND_IT_HERE = auto()
    MEND_IT_ELSEWHERE = auto()
    EXPORTED_FOR_ANOTHER_RULE = auto()
    EXPORT_LACKS_LOOKS = auto()
    LOCK_LACKS_RATES = auto()
    EXPORTED_UNDER_OTHER_RULE = auto()
    SPLIT_COLUMN_UNUSED = auto()
    STRICTER_THAN_LOCK = auto()
    NOT_TRUSTED = auto()

    # Drift
    ANOTHER_MODEL_ANSWERS = auto()
    CALLS_NO_MODEL = auto()
    NOTHING_TO_ASK_AGAIN = auto()
    ANSWERED_FEW = auto()
    VERDICTS_FLIPPED = auto()
    FLIPPED_AGAINST_NOISE = auto()
    PAIRS_NOT_WATCHED = auto()
    NOTHING_TO_HOLD_AGAINST = auto()
    NO_FRESH_LABELS = auto()
    WARNING_STANDS = auto()
    LABELS_AWAIT_VERDICTS = auto()
    MISSED_FRESH_LABELS = auto()
    PICKED_NOT_COUNTED = auto()
    FEW_FRESH_LABELS = auto()
    NO_EARLIER_TRAFFIC = auto()
    EMPTY_WINDOW = auto()
    TRAFFIC_MOVED = auto()
    TRAFFIC_STEADY = auto()
    TRAFFIC_UNKNOWN = auto()
    TRAFFIC_SIZES = auto()
    EARLIER_TRAFFIC = auto()
    LABELLED_TRAFFIC = auto()

    # Pass rates, comparisons and release gates
    ANSWERED_NONE = auto()
    TUNED_ON = auto()
    STRATUM_UNLABELLED = auto()
    ASSUMES_SAME_ERRORS = auto()
    HAND_PICKED = auto()
    LEFT_OPEN = auto()
    WIDENED_FOR_SKIPS = auto()
    PICKED_FOR_THEMSELVES = auto()
    ALMOST_ANYTHING = auto()
    NOTHING_TO_CORRECT_BY = auto()
    TASKS_REPEAT = auto()
    WIDENED_FOR_ERRORS = auto()
    UNGRADED_ARE_ERRORS = auto()
    RESTS_ON_A_SAMPLE = auto()
    ABOUT_RUN = auto()
    TASKS_ON_ONE_SIDE = auto()
    MAY_BE_TRAFFIC = auto()
    NO_TASKS_TO_PAIR = auto()
    NO_SHARED_TASKS = auto()
    ASSUMES_EQUAL_ERRORS = auto()
    ERRS_UNALIKE = auto()
    WIDENED_FOR_PAIRS = auto()
    WIDENED_EITHER_WAY = auto()
    NO_DEV_LABELS = auto()
    DRAW_FAVOURS_ONE = auto()
    ERRORS_COUNTED_WRONG = auto()
    PASS_RATE_FOUND = auto()
    NOT_WHILE_WARNED = auto()
    ASKED_AGAIN = auto()
    CAN_STOP = auto()
    GATE_HAS_ENOUGH = auto()
    GATE_NEEDS_MORE = auto()
    GATE_LACKS_TRUST = auto()
    CERTIFICATE_HAS_ENOUGH = auto()
    CERTIFICATE_NEEDS_MORE = auto()
    SAMPLE_WAITS = auto()
    MAY_NOT_SETTLE = auto()
    BOTH_NEED_LABELS = auto()
    DIFFERENCE_LABELLED = auto()
    DIFFERENCE_UNKNOWN = auto()
    DIFFERENCE_FOUND = auto()
    DIFFERENCE_CORRECTED = auto()
    TASKS_LACKING = auto()
    TRIALS_LACKING = auto()
    DOES_NOT_APPLY = auto()
    AT_ITS_WORD = auto()
    MORE_WOULD_DECIDE = auto()

    # Audits
    REPEAT_CHANGED = auto()
    PROBE_FLIPPED = auto()
    NOTHING_TO_FLIP = auto()
    NO_ORDER_TO_SWAP = auto()
    LENIENCY_UNKNOWN = auto()
    LENIENCY = auto()
    OWN_MODEL_UNKNOWN = auto()
    OWN_MODEL_PREFERRED = auto()
    OWN_MODEL_PASSED = auto()

    # Failures, themes, versions and proposals
    EXPLORED_IN_TEST = auto()
    NO_WINDOW_BEFORE = auto()
    GIVE_SINCE = auto()
    ASSIGNED_BY_THEMES = auto()
    FALLS_BELOW = auto()
    ASSUMED_CHEAPER = auto()
    NOTES_WITHOUT_OUTCOME = auto()
    KEPT_OUT_OF_TEST = auto()
    RECODING_STANDS = auto()
    WOULD_RUN_CHECKS = auto()
    LEFT_OUT_FOR_FAULTS = auto()
    MORE_MODES = auto()
    SEVERAL_MODES = auto()
    CATEGORIES_UNCHECKED = auto()
    WORDS_ALONE = auto()
    RUNS_COMPARED_TOO = auto()
    THEMES_MAY_OVERLAP = auto()
    TEST_UNREAD = auto()
    SOME_READ = auto()
    SEARCH_PLANNED = auto()
    NO_PROMPT = auto()
    LABELS_ARE_THE_LIMIT = auto()
    SEARCH_ANYWAY = auto()
    NO_MISTAKES = auto()
    NOTHING_BETTER_FOUND = auto()
    GAIN_SHOWN = auto()
    GAIN_COULD_BE_NOISE = auto()
    GAIN_BY_CHANCE = auto()
    HELD_OUT_AGAIN = auto()
    STILL_BELOW = auto()
    FEW_HELD_OUT = auto()
    REVISION_UNREADABLE = auto()
    REVISION_UNCHANGED = auto()
    REVISION_PLACEHOLDERS = auto()
    REVISION_QUOTES = auto()
    SET_AN_ASSISTANT = auto()
    SAVING_SHOWN = auto()
    NOTHING_CHEAPER = auto()
    LOSS_UNSURE = auto()
    WOULD_MISS_THE_GATE = auto()
    JUDGE_UNGRADED = auto()
    LACKS_VERDICTS = auto()
    PRICE_UNKNOWN = auto()
    CHECK_CANNOT_RUN = auto()
    OTHERS_CHANGED = auto()
    RULE_RESTORED = auto()

    # Scores in a log
    SCORE_UNREADABLE = auto()
    SCORE_AMBIGUOUS = auto()
    SCORE_REFUSED = auto()
    ARRIVED_DIFFERENT = auto()
    ARRIVED_BAD = auto()
    SCORES_WITHOUT_TRACES = auto()
    SCORES_COMBINED = auto()
    SCORES_OF_NO_TRACE = auto()
    PARTLY_UNREAD = auto()
    NOT_UNDERSTOOD = auto()
    MORE_NOT_UNDERSTOOD = auto()
    READS_DIFFERENTLY = auto()
    MAY_READ_DIFFERENTLY = auto()
    COST_OF_REPLACING = auto()
    REPLACING_IS_FREE = auto()
    STORED_UNDER_OTHER_IDS = auto()
    FLOATS_AS_TEXT = auto()
    ROWS_JOINED = auto()
    LABELS_CORRECTED = auto()
    STILL_ANONYMOUS = auto()


@dataclass(frozen=True, init=False)
class Reason:
    """A cause, with the facts that its sentence needs. A note is one too."""

    why: Why
    facts: Mapping[str, Any]

    def __init__(self, why: Why, **facts: Any) -> None:
        object.__setattr__(self, "why", why)
        object.__setattr__(self, "facts", facts)
