"""Random histories of a team's labelling, with a known truth, through judgeflow's own rules and its public API."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

from support.team.history import HABITS, KINDS, play
from support.team.project_desk import ProjectDesk
from support.team.scores import Certificates, Gates, Intervals
from support.team.values_desk import ValuesDesk

HISTORIES, THROUGH_THE_API = map(int, sys.argv[1:] or (2000, 30))


def on_values(seed):
    return play(seed, ValuesDesk())


def answers_alike(seed):
    with tempfile.TemporaryDirectory() as folder:
        return play(seed, ProjectDesk(folder)).answers == on_values(seed).answers


def row(name, records, kind=None):
    found = Intervals.of(records, kind)
    shares = (f"{share:.1%}" for share in (found.coverage, found.marked, found.refused))
    print(f"| {name} | {found.asked:,} | {found.width:.3f} |", " | ".join(shares), "|")


def print_decisions(gates, certificates):
    print(f"Of {gates.asked:,} gates, {gates.untrusted:.1%} lacked a trusted judge. Of the rest:")
    print(f"  {gates.undecided:.1%} could not tell.")
    print(
        f"  Runs beyond their limit: {gates.wrong_passes:.1%} passed, {gates.unmarked_wrong_passes:.1%} with no mark."
    )
    print(f"  Runs within it: {gates.right_passes:.1%} passed.")
    confirmed, wrongly = certificates.confirmed, certificates.wrongly_confirmed
    print(f"Of {certificates.asked:,} certificates, {confirmed:,} were confirmed, {wrongly:,} of them wrongly.")


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        records = []
        for record in pool.map(on_values, range(HISTORIES)):
            records.append(record)
            if not len(records) % 100:
                print(f"{len(records):,} of {HISTORIES:,} histories", file=sys.stderr)
        print("| Intervals | Asked | Mean width, unmarked | Coverage, unmarked | Marked | Refused |")
        row("All", records)
        for kind in KINDS:
            row(kind, records, kind)
        for habit in HABITS:
            row(habit, [record for record in records if habit in record.habits])
        print_decisions(Gates.of(records), Certificates.of(records))
        unlike = [seed for seed, is_alike in enumerate(pool.map(answers_alike, range(THROUGH_THE_API))) if not is_alike]
        print(f"Of {THROUGH_THE_API} histories through the public API, these gave other answers: {unlike or 'none'}")
