"""Matching file paths against the globs that protect them."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase


def protecting(path: str, globs: Iterable[str]) -> str | None:
    """The glob that covers this path. It may match at any depth, and a folder covers what is in it."""
    parts = posixpath.normpath(path.replace("\\", "/")).split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    for glob in globs:
        bare = glob.removeprefix("./").removeprefix("**/").rstrip("/")
        whole_folder = bare.removesuffix("/**").removesuffix("/*")
        if any(fnmatchcase(tail, pattern) for tail in tails for pattern in (bare, f"{bare}/*", whole_folder)):
            return glob
    return None
