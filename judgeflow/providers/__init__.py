"""Asking a model: transcripts, prompts, reply schemas and providers."""
