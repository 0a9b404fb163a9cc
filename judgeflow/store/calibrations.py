"""Reading calibrations without the labels that each one used, which are most of their size."""

from judgeflow.schemas.rows import CalibrationRow, Item
from judgeflow.store.snapshot import Snapshot


def read_calibrations(snapshot: Snapshot) -> list[CalibrationRow]:
    """Oldest first, each with an empty `used`."""
    query = "SELECT * EXCLUDE (used) FROM stored.calibrations ORDER BY created_at"
    return [CalibrationRow(**row, used=[]) for row in snapshot.rows(query)] if snapshot.has(CalibrationRow) else []


def passed_certificates(snapshot: Snapshot) -> list[CalibrationRow]:
    """Oldest first."""
    return [row for row in snapshot.once(read_calibrations) if (row.split, row.gate) == ("test", "pass")]


def items_used(snapshot: Snapshot, calibration_id: str) -> list[Item]:
    [calibration] = snapshot.read(CalibrationRow, calibration_id=calibration_id)
    return calibration.used
