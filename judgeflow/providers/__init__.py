"""Calling a model: the SDKs, retries, pacing, budgets and prices."""
