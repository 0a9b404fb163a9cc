"""The HTML report: one file that can be mailed."""

from pathlib import Path

BASE_STYLE = Path(__file__).parent / "base.css"
