"""What sharing a project did, for the terminal."""

from judgeflow.errors import counted
from judgeflow.render.terminal import Block, bold, next_step, table
from judgeflow.schemas.results import ExamplesPinned, FilesPublished, StoreMoved, StoreReady


def pinned(result: ExamplesPinned) -> list[Block]:
    return [
        bold(f"Pinned the examples of {result.grader} in {', '.join(result.files)}."),
        f"Its version is still {result.version}.",
        f"Committing this puts trace text in git: {counted(len(result.trace_ids), 'trace')}, with their labels and "
        "notes. `forget` cannot reach git's history.",
    ]


def moved(result: StoreMoved) -> list[Block]:
    if result.source == result.store:
        return [bold(f"The store is already in {result.store}.")]
    return [
        bold(f"Moved the store to {result.store}, and checked its {counted(result.files, 'file')}."),
        f"The copy in {result.source} is closed to writes. judgeflow.yaml now points to the new one.",
        *(["`forget` cannot reach the old copy, so delete it once you need it no more."] if result.was_shared else []),
        "",
        table(("table", "rows"), [(name, f"{rows:,}") for name, rows in result.rows.items()], numeric=(1,)),
        *next_step("judgeflow status", "Commit judgeflow.yaml."),
    ]


def published(result: FilesPublished) -> list[Block]:
    return [
        bold(f"Published {counted(len(result.files), 'file')}: {', '.join(result.files)}."),
        f"Give a flow this as its project: {result.project}",
    ]


def ready(result: StoreReady) -> list[Block]:
    return [bold(f"The store in {result.store} is ready."), f"A DuckDB client can open {result.catalog}."]
