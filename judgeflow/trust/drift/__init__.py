"""Keeping trust true: samples, drift checks, changes and notices."""
