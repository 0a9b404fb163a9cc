"""Numbers to act on, from stored verdicts: pass rates, comparisons, rankings and audits."""
