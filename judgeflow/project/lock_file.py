"""`judgeflow.lock` as it was read at one moment."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.schemas.lock import LOCK_FILE, LockedVersion, LockFile
from judgeflow.schemas.rows import CalibrationRow

_CALIBRATION_ID = re.compile(r'"(?:certificate|last_certificate)": "(\w+)"')


class LockReading:
    """Make it before the snapshot that it is compared with, or a certificate of just now would seem another store's."""

    def __init__(self, root: Path) -> None:
        self.path = root / LOCK_FILE
        self.text = read_text(self.path) if self.path.exists() else None

    @cached_property
    def _parsed(self) -> LockFile | None:
        try:
            return LockFile() if self.text is None else LockFile.model_validate_json(self.text)
        except ValidationError:
            return None

    @property
    def is_damaged(self) -> bool:
        return self._parsed is None

    @property
    def content(self) -> LockFile:
        """Empty if it is damaged."""
        return self._parsed or LockFile()

    def damage(self) -> JudgeflowError:
        return JudgeflowError(
            f"{self.path} is damaged, or from a newer judgeflow. Where the store is, `judgeflow status` writes it "
            "again, unless it names another store's certificates: then take one side of the merge, or delete it."
        )

    def names_other_certificates(self, calibrations: Collection[CalibrationRow]) -> bool:
        """Even if it is damaged, as by a merge conflict."""
        return not set(_CALIBRATION_ID.findall(self.text or "")) <= {row.calibration_id for row in calibrations}

    def of_another_store(self, name: str, calibrations: Collection[CalibrationRow]) -> dict[str, LockedVersion]:
        """The grader's entries, unless the store with these calibrations wrote them."""
        entries = self.content.graders.get(name, {})
        own = {row.calibration_id for row in calibrations if (row.grader, row.split) == (name, "test")}
        named = {one for entry in entries.values() for one in (entry.certificate, entry.last_certificate) if one}
        return {} if own and named <= own else entries
