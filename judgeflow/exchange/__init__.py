"""Bringing traces, labels and recorded verdicts in from a user's files."""
