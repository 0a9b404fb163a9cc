"""The efforts that each Claude model takes, from Anthropic's effort page."""

from judgeflow.project.sources import Sources
from judgeflow.schemas.judges import JudgeConfig

_ALL = ("low", "medium", "high", "xhigh", "max")
_FEWER = {
    "haiku-4-5": (),
    "sonnet-4-5": (),
    "opus-4-5": ("low", "medium", "high"),
    "opus-4-6": ("low", "medium", "high", "max"),
    "sonnet-4-6": ("low", "medium", "high", "max"),
}


def check_effort(config: JudgeConfig, sources: Sources) -> None:
    taken = next((efforts for model, efforts in _FEWER.items() if model in config.model), _ALL)
    if config.effort and config.effort not in taken:
        advice = f"Choose from: {', '.join(taken)}." if taken else "It takes none, so remove `effort`."
        raise sources.error(f'{config.model} has no effort "{config.effort}". {advice}')
