"""The app's addresses. They hold names and ids, so that one means the same tomorrow and to a colleague."""

from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from judgeflow.labels.queues import Wanted


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")}, safe=",@:")
    return f"{path}?{query}" if query else path


def queue_address(wanted: Wanted, path: str = "/label", **more: object) -> str:
    """A condition is SQL, so an address only says that the one given at start-up applies."""
    return address(
        path,
        criterion=",".join(wanted.criteria),
        notes=None if wanted.criteria else 1,
        sample=wanted.sample,
        dataset=wanted.dataset,
        selection=wanted.where and 1,
        picked=wanted.picked,
        **more,
    )


def number_in(query: QueryParams, name: str) -> int | None:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) <= 9 else None
