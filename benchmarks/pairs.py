"""How many labels settle the difference between two of NQ301's systems."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, median

from _needs import needed

from support.team.nq301_pairs import labels_and_coverage, pairs_of_systems

TRIES = 50

if __name__ == "__main__":
    systems = pairs_of_systems(Path(needed("JUDGEFLOW_TEST_DATA")))
    with ProcessPoolExecutor() as pool:
        labels, coverage = zip(*pool.map(partial(labels_and_coverage, tries=TRIES), systems), strict=True)
    print(f"{len(systems)} pairs of systems, to within 0.05: a median of {median(labels):.0f} labels.")
    print(f"Coverage: mean {fmean(coverage):.1%}, worst {min(coverage):.1%}.")
