"""The Message Batches API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

import anthropic
import httpx2

from judgeflow.errors import RunStopped
from judgeflow.providers import faults
from judgeflow.providers.anthropic_client import AnthropicClient, refused
from judgeflow.providers.base import JudgeRequest, Reply
from judgeflow.providers.calling import stop_without_keys
from judgeflow.providers.prices import BATCH_FACTOR
from judgeflow.schemas.records import Failure

_CLOCK_SKEW = timedelta(minutes=10)
_RETRIES_OF_A_READ = 5
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches(AnthropicClient):
    """Reads are retried by the SDK. A submission never is: it may have arrived."""

    @property
    def _reads(self) -> Any:
        return self.sdk.with_options(max_retries=_RETRIES_OF_A_READ).messages.batches

    def submit(self, requests: Mapping[str, JudgeRequest]) -> str:
        items: Any = [{"custom_id": name, "params": self.parameters(request)} for name, request in requests.items()]
        with _stopping():
            return self.sdk.messages.batches.create(requests=items).id

    def made_since(self, moment: datetime, size: int) -> list[str]:
        with _stopping():
            recent = takewhile(lambda batch: batch.created_at >= moment - _CLOCK_SKEW, self._reads.list(limit=100))
            return [batch.id for batch in recent if sum(batch.request_counts.model_dump().values()) == size]

    def has_ended(self, batch_id: str) -> bool:
        with _stopping():
            return bool(self._reads.retrieve(batch_id).processing_status == "ended")

    def results(self, batch_id: str) -> Iterator[tuple[str, Reply | Failure]]:
        with _stopping():
            if self._reads.retrieve(batch_id).archived_at:
                return  # the results were kept for 29 days
            for item in self._reads.results(batch_id):
                yield item.custom_id, self._result(item.result, batch_id)

    def _result(self, result: Any, batch_id: str) -> Reply | Failure:
        if result.type == "succeeded":
            return self.reply(result.message, batch_id, BATCH_FACTOR)
        if result.type != "errored":
            return Failure(result.type, f"The request was {result.type} in batch {batch_id}.", retryable=True)
        error = result.error.error
        try:
            return faults.from_status(_STATUSES.get(error.type, 500), error.message, str(error.to_dict()), {})
        except RunStopped as stop:  # the rest of the batch is paid for, and must still be read
            return Failure("stopped", str(stop), retryable=True)


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        try:
            yield
        except anthropic.APIStatusError as error:
            raise RunStopped("The Batches API refused.", quoting=refused(error).message) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError, AttributeError) as error:
            raise RunStopped("The Batches API gave no usable answer:", quoting=str(error)) from error
    except RunStopped as stop:
        raise stop_without_keys(stop) from None
