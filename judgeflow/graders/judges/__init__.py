"""Graders that ask a model, with their prompts and reply schemas."""
