"""Names that everything agrees on."""

DEFAULT_CRITERION = "overall"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"
DEFAULT_PUBLISHED = "main"
