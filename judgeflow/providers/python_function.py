"""A user's function in place of a model."""

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from judgeflow.project.sources import Sources
from judgeflow.project.user_code import UserFunction, describe
from judgeflow.providers.awaiting import awaited
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Call, Failure


class PythonProvider(Provider):
    """The function takes a `JudgeRequest`, and returns the reply as a dict or as JSON text."""

    is_billed = False

    def __init__(self, config: JudgeConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._function = UserFunction(config.model, sources, config.depends_on)

    def identity(self) -> object:
        return self._function.identity

    @property
    def can_listen(self) -> bool:
        return True

    def load(self) -> Callable[[Any], object]:
        return self._function.load()

    @contextmanager
    def open(self) -> Iterator[Ask]:
        function = self.load()

        def ask(request: JudgeRequest) -> Reply | Failure:
            try:
                reply = result_of(function, request)
                text = reply if isinstance(reply, str) else json.dumps(reply)
            except (Exception, SystemExit) as error:
                # The function may call a service of its own, so the next run tries again.
                return Failure("exception", describe(error), retryable=True)
            return Reply(text, Call())

        yield ask


def result_of(function: Callable[[Any], object], given: object) -> object:
    result = function(given)
    return awaited(result) if inspect.iscoroutine(result) else result
