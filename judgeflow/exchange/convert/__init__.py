"""Turning the graders of OpenAI's Evals API into grader files."""
