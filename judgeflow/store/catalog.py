"""The catalog: a DuckDB file of views alone, which any client can open."""

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from judgeflow.digest import digest
from judgeflow.sql import literal, rows
from judgeflow.store import views
from judgeflow.store.atomic import replace_file
from judgeflow.store.store import Store

_CATALOG, _STAMP = "judgeflow.duckdb", "catalog-stamp"
_FETCHED_UNASKED_BYTES = 256 * 2**20


def catalog_stamp(store: Store) -> str | None:
    """What it was last written from."""
    stamp = store.path / _STAMP
    return stamp.read_text(errors="replace") if stamp.exists() and (store.path / _CATALOG).exists() else None


def set_catalog_stamp(store: Store, stamp: str) -> None:
    replace_file(store.path / _STAMP, stamp)


def fetch_for_catalog(store: Store) -> Path:
    """However large the store is. Returns where the catalog will be."""
    store.folder.refresh()
    store.folder.make_path()
    store.folder.fetch_all(math.inf)
    return store.path / _CATALOG


def write_catalog(store: Store, current: Sequence[object]) -> None:
    """It is replaced by renaming, which works while a client holds the old one open.

    It reads files on this machine alone, so there is none while much of a shared store has not been fetched.
    """
    files = views.present_files(store.folder)
    if not store.folder.fetch_all(_FETCHED_UNASKED_BYTES):
        (store.path / _CATALOG).unlink(missing_ok=True)
        return
    for table, names in files.items():
        store.folder.log(table).paths(names)  # in case a commit came in between
    sources = views.source_views(store.folder, files, current)
    with store.scratch() as scratch:
        draft = scratch / _CATALOG
        try:
            # Defining every view takes four times as long as changing a few in a copy.
            shutil.copyfile(store.path / _CATALOG, draft)
            _define(store, draft, sources)
        except (FileNotFoundError, duckdb.Error):  # there is none, or it is broken, or from another release
            draft = scratch / f"new-{_CATALOG}"
            _define(store, draft, sources)
        draft.replace(store.path / _CATALOG)


def _define(store: Store, draft: Path, sources: Mapping[str, str]) -> None:
    digests = {name: digest(query) for name, query in sources.items()}
    # Named after the views' definitions, so that a catalog with other views lacks it.
    record, is_new = f"files.digests_{digest(views.script(dict.fromkeys(sources, '')))}", not draft.exists()
    with store.folder.connection() as connection:
        # This storage version is the one that DuckDB 1.x clients can open too.
        connection.execute(f"ATTACH {literal(draft)} AS judgeflow (STORAGE_VERSION 'v1.0.0'); USE judgeflow")
        if is_new:
            connection.execute(views.script(sources))
        else:
            before = json.loads(rows(connection, f"FROM judgeflow.{record}")[0]["digests"])
            changed = [name for name in sources if before[name] != digests[name]]
            connection.execute(
                ";".join(
                    ["BEGIN", *(f"CREATE OR REPLACE VIEW {name} AS {sources[name]}" for name in changed), "COMMIT"]
                )
            )
        connection.execute(f"CREATE OR REPLACE VIEW {record} AS SELECT {literal(json.dumps(digests))} AS digests")
        connection.execute("CHECKPOINT judgeflow; USE memory; DETACH judgeflow")
