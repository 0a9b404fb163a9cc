"""A bucket on S3, Google Cloud Storage or Azure. Its keys and endpoint come from the environment."""

import os
import random
import re
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import certifi
import obstore
from obstore import exceptions
from obstore.store import from_url

from judgeflow.errors import CannotWrite, JudgeflowError, Unreachable, shorten
from judgeflow.progress import warn
from judgeflow.store.atomic import replacing
from judgeflow.store.bucket import Bucket, StoredObject, Tagged

Returned = TypeVar("Returned")

# The client gives most failures one type, so the status and the server's code are taken from its message.
_STATUS, _CODE = re.compile(r"status code: (\d{3})"), re.compile(r"<Code>(\w+)</Code>")
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_MAY_PASS = (408, 409, 429)
_NOT_IMPLEMENTED = 501
_LONGEST_PAUSE = 2.0
_PATIENCE_ONCE_REACHED = 4


class ObjectBucket(Bucket):
    """A request is tried for `patience` seconds, or four times as long once the server has answered."""

    def __init__(self, url: str, prefix: str, patience: float) -> None:
        self._url, self._patience = url, patience
        self._was_reached = self._has_given_up = self._is_away = False
        try:
            self._store = from_url(f"{url}/{prefix}", client_options=_client_options(), retry_config={"max_retries": 0})
        except (exceptions.BaseError, ValueError) as error:
            raise JudgeflowError(f"{url} cannot be opened: {_said(error)}. Check the environment.") from error

    def read(self, key: str) -> bytes:
        return self._request(lambda: bytes(obstore.get(self._store, key).bytes()))

    def download(self, key: str, path: Path) -> None:
        def stream() -> None:
            with replacing(path) as draft, draft.open("wb") as file:
                file.writelines(obstore.get(self._store, key).stream())

        self._request(stream)

    def write(self, key: str, content: bytes | Path) -> None:
        # In one request: the parts of an upload that was killed would be beyond the reach of an erasure.
        self._request(lambda: obstore.put(self._store, key, content, use_multipart=False), writes=True)

    def listing(self, prefix: str) -> dict[str, StoredObject]:
        found = self._request(lambda: obstore.list(self._store, prefix).collect())
        return {
            one["path"].removeprefix(f"{prefix}/"): StoredObject(one["size"], one["last_modified"]) for one in found
        }

    def delete(self, keys: Collection[str]) -> None:
        try:
            if keys:
                self._request(lambda: obstore.delete(self._store, list(keys)), writes=True)
        except FileNotFoundError:  # S3 takes a missing key for deleted, and the others stop at it
            for key in keys if len(keys) > 1 else ():
                self.delete([key])

    def read_tagged(self, key: str, known: Tagged | None = None) -> Tagged | None:
        def get() -> Tagged:
            found = obstore.get(self._store, key, options={"if_none_match": known.tag["e_tag"]} if known else {})
            tag = _tag(found.meta)
            return Tagged(bytes(found.bytes()), tag)

        try:
            return self._request(get)
        except exceptions.NotModifiedError:
            return known
        except FileNotFoundError:
            return None

    def swap(self, key: str, content: bytes, old: Tagged | None) -> Tagged | None:
        mode: Any = old.tag if old else "create"
        try:
            written = self._request(lambda: obstore.put(self._store, key, content, mode=mode), writes=True)
        except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
            return None
        return Tagged(content, _tag(written))

    def try_out(self) -> datetime:
        self.write("trial", b"")
        stale = Tagged(b"", {"e_tag": f'"{"0" * 32}"', "version": "1"})
        with ThreadPoolExecutor() as pool:
            swaps = [pool.submit(self.swap, "trial", b"", old) for old in (None, stale)]
            written = self._request(lambda: obstore.head(self._store, "trial"))
        if any(swap.result() for swap in swaps):
            raise self._without_conditions()
        return written["last_modified"] + timedelta(seconds=0.5)

    def stop_waiting(self) -> None:
        self._has_given_up = True

    def _request(self, send: Callable[[], Returned], *, writes: bool = False) -> Returned:
        started, pause = time.monotonic(), 0.05
        while True:
            try:
                answer = send()
            except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
                raise self._refusal(error, writes=writes) from error
            except exceptions.GenericError as error:
                if not _may_pass(error):
                    raise self._refusal(error, writes=writes) from error
                self._wait(error, time.monotonic() - started, pause)
                pause = min(_LONGEST_PAUSE, 2 * pause)
            except FileNotFoundError as error:
                if writes and _CODE.findall(str(error)) == ["NoSuchBucket"]:
                    raise self._refusal(error, writes=writes) from error
                raise
            else:
                self._was_reached, self._has_given_up, self._is_away = True, False, False
                return answer

    def _wait(self, error: Exception, waited: float, pause: float) -> None:
        self.outages += 1
        patience = self._patience * (_PATIENCE_ONCE_REACHED if self._was_reached else 1)
        if self._has_given_up or waited >= patience:
            self._has_given_up = True
            raise Unreachable(
                f"{self._url} does not answer ({_said(error)}). Check the connection and the endpoint."
            ) from error
        if waited >= 1 and not self._is_away:
            self._is_away = True
            warn(f"{self._url} does not answer ({_said(error)}). Trying again for {patience:g} seconds.")
        time.sleep(random.uniform(pause / 2, pause))

    def _refusal(self, error: Exception, *, writes: bool) -> JudgeflowError:
        if _STATUS.findall(str(error))[:1] == [str(_NOT_IMPLEMENTED)]:
            return self._without_conditions()
        check = "Check that the bucket exists, and the keys, region and endpoint in the environment."
        if writes:
            return CannotWrite(f"{self._url} cannot be written to ({_said(error)}). This needs write access. {check}")
        return JudgeflowError(f"{self._url} cannot be read ({_said(error)}). {check}")

    def _without_conditions(self) -> JudgeflowError:
        return JudgeflowError(
            f"The server of {self._url} does not enforce conditional writes (If-Match and If-None-Match), so two "
            "writers could lose each other's work. Nothing was stored. Use one that does, and no proxy that drops them."
        )


def _client_options() -> Any:
    options = {"allow_http": True, "connect_timeout": "5s", "read_timeout": "60s", "timeout": "1h"}
    # Even for plain HTTP it must have some certificates, and a small container image may have none.
    is_plain = any(os.environ.get(name, "").startswith("http://") for name in _ENDPOINTS)
    return options | ({"root_certificate": certifi.contents()} if is_plain else {})


def _tag(found: Any) -> dict[str, str]:
    return {part: found[part] for part in ("e_tag", "version") if found[part]}


def _may_pass(error: Exception) -> bool:
    statuses = [int(status) for status in _STATUS.findall(str(error))]
    return not statuses or statuses[0] in _MAY_PASS or (statuses[0] >= 500 and statuses[0] != _NOT_IMPLEMENTED)


def _said(error: Exception) -> str:
    """Never the server's whole answer, which can quote a key."""
    if codes := _CODE.findall(str(error)) or _STATUS.findall(str(error)):
        return f"the server says {codes[0]}"
    return shorten(str(error).partition("\n")[0].rpartition(" - ")[2], 200)
