"""The marks that models put around their thinking. The patterns mean the same to Python and to DuckDB."""

_TAG = r"(?:seed:|mm:)?(?:think|thinking|thought|reasoning)"
OPENS = (
    rf"(?i:<{_TAG}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis|<\|channel>thought)"
)
CLOSES = (
    rf"(?i:</{_TAG}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>)"
)
EITHER = f"{OPENS}|{CLOSES}"
