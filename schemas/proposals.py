"""What accepting a proposal does. The store keeps it until then."""

from pydantic import BaseModel

from judgeflow.schemas.config import Criterion


class FileEdit(BaseModel, defer_build=True):
    before: str | None
    after: str


class Taxonomy(BaseModel, defer_build=True):
    """`criterion` was made from the rule whose hash is `made_from`. Its definitions quote the `quoted` traces."""

    name: str
    criterion: Criterion
    made_from: str
    quoted: list[str]
    assigned: dict[str, str]  # the category of each trace
    assigned_by: str


class Edit(BaseModel, defer_build=True):
    """`files` are by their path in the project. `rests_on` has the version of each grader that was measured."""

    files: dict[str, FileEdit]
    rests_on: dict[str, str] = {}
    grader: str | None = None
    note: str = ""
    taxonomy: Taxonomy | None = None
