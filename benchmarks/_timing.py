"""Whole processes, timed side by side."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from statistics import median

REPEATS = int(os.environ.get("REPEATS", 3))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode


@dataclass
class Timed:
    seconds: float
    gigabytes: float
    cpu_seconds: float = 0


def timed(*command, cwd=None, codes=(0,)):
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in codes, said
    return Timed(time.perf_counter() - started, usage.ru_maxrss / 2**20, usage.ru_utime + usage.ru_stime)


def python(code, cwd=None):
    return timed(sys.executable, "-c", code, cwd=cwd)


def judgeflow(folder, *arguments):
    return timed(sys.executable, "-m", "judgeflow", *arguments, cwd=folder)


def medians(rounds):
    """Each round maps names to timings. Memory is the most that any took."""
    return {
        name: Timed(
            median(r[name].seconds for r in rounds),
            max(r[name].gigabytes for r in rounds),
            median(r[name].cpu_seconds for r in rounds),
        )
        for name in rounds[0]
    }


def row(work, measured, ratio, target, *, at_least=False):
    met = ratio >= target if at_least else ratio <= target
    print(
        (
            f"| {work} | {measured} | {ratio:,.2f} | {'≥' if at_least else '≤'} {target:.3g} | "
            f"{'met' if met else '**missed**'} |"
        ),
        flush=True,
    )


def against(work, ours, floor, target):
    row(work, f"{ours.seconds:.2f} s against {floor.seconds:.2f} s", ours.seconds / floor.seconds, target)
