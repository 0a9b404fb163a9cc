"""Where a store is: in a project's own folder, or shared in a bucket or another folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from judgeflow.errors import JudgeflowError
from judgeflow.schemas.names import DEFAULT_PUBLISHED

STORE_FOLDER = ".judgeflow"
_BUCKET_SCHEMES = ("s3", "gs", "az")
_EXAMPLE = "such as s3://BUCKET/PREFIX, gs://BUCKET/PREFIX, az://CONTAINER/PREFIX or the path of a shared folder"


@dataclass(frozen=True)
class Location:
    """`folder` is None for a bucket."""

    url: str
    folder: Path | None = None

    @classmethod
    def of(cls, text: str, root: Path) -> "Location":
        """A relative path is from `root`."""
        text = text.strip()
        if not is_url(text):
            if not text or re.match(r"[A-Za-z][A-Za-z0-9]+:", text):
                raise JudgeflowError(f'"{text}" cannot name a store. Give a URL or a path, {_EXAMPLE}.')
            return cls._of_folder(root / Path(text).expanduser())
        scheme, _, rest = text.partition("://")
        if re.search(r"[@?]", rest) and scheme.lower() != "file":
            # Without quoting it, since it may hold a secret.
            raise JudgeflowError("A store's URL cannot hold keys or settings. Put them in environment variables.")
        if scheme.lower() == "file":
            return cls._of_folder(root / unquote(urlsplit(text).path))
        parts = [part for part in rest.split("/") if part]
        is_plain = all(re.fullmatch(r"[\w.=+-]+", part, re.ASCII) and part.strip(".") for part in parts)
        if scheme.lower() not in _BUCKET_SCHEMES or not parts or not is_plain:
            raise JudgeflowError(
                f'"{text}" cannot name a store. Give one {_EXAMPLE}. A prefix takes letters, digits and . = + - _.'
            )
        return cls(f"{scheme.lower()}://{'/'.join(parts)}")

    @classmethod
    def _of_folder(cls, folder: Path) -> "Location":
        # A project's own may be a link, which its name must survive.
        folder = folder.parent.resolve() / folder.name if folder.name == STORE_FOLDER else folder.resolve()
        return cls(folder.as_uri(), folder)

    @property
    def is_shared(self) -> bool:
        return self.folder is None or self.folder.name != STORE_FOLDER

    def __str__(self) -> str:
        return str(self.folder or self.url)


def is_url(text: str) -> bool:
    return "://" in text


def published_name(address: str) -> str:
    """The NAME of `URL#NAME`."""
    return address.partition("#")[2] or DEFAULT_PUBLISHED


def check_location(path: Path) -> None:
    if odd := re.search(r"[\[\]^|*?]|%[0-9A-Fa-f]{2}", str(path)):
        raise JudgeflowError(
            f'{path.parent}: Delta Lake tables cannot live under a path with "{odd[0]}" in it. Rename the folder.'
        )
