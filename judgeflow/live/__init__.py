"""Grading inside another program: an application, a trainer or a test run."""
