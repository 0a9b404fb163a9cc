"""What each state of trust means, for someone who has not read the manual."""

TRUST_IN_WORDS = {
    "trusted": "It agreed with people on labels that it was never tuned on.",
    "unvalidated": "It has not yet passed on held-out labels, so its verdicts could be wrong.",
    "insufficient": "There are too few labels to tell whether it agrees with people.",
    "rejected": "It disagrees with people too often to be relied on.",
    "lapsed": "It was trusted once, but that evidence no longer holds.",
}
