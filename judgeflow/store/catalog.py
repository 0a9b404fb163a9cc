"""The catalog: a DuckDB file of views alone, which any client can open."""

from collections.abc import Sequence

from judgeflow.sql import literal, open_duckdb
from judgeflow.store import views
from judgeflow.store.atomic import replace_file
from judgeflow.store.store import Store

_CATALOG, _STAMP = "judgeflow.duckdb", "catalog-stamp"


def catalog_stamp(store: Store) -> str | None:
    """What it was last written from."""
    stamp = store.path / _STAMP
    return stamp.read_text(errors="replace") if stamp.exists() and (store.path / _CATALOG).exists() else None


def set_catalog_stamp(store: Store, stamp: str) -> None:
    replace_file(store.path / _STAMP, stamp)


def write_catalog(store: Store, current: Sequence[object]) -> None:
    """It is replaced by renaming, which works while a client holds the old one open."""
    with store.scratch() as scratch:
        draft = scratch / _CATALOG
        with open_duckdb() as connection:
            # This storage version is the one that DuckDB 1.x clients can open too.
            connection.execute(f"ATTACH {literal(draft)} (STORAGE_VERSION 'v1.0.0'); USE judgeflow")
            connection.execute(views.script(views.source_views(views.present_files(store.folder), current)))
            connection.execute("CHECKPOINT")  # closing would do it too, and say nothing of a full disk
        draft.replace(store.path / _CATALOG)
