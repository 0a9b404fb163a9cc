"""Measuring graders against labels, and deciding which can be trusted."""
