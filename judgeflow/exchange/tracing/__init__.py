"""Tracing tools, reached over the network: traces come from them, and verdicts go back."""
