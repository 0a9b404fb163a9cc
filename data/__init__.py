"""Project templates, synthetic demo data and the price table."""

from pathlib import Path

PRICES = Path(__file__).with_name("prices.yaml")
TEMPLATES = Path(__file__).with_name("templates")
