"""The three checks of whether a trusted grader still deserves it."""
