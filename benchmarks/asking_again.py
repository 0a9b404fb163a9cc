"""How often asking again as labels arrive lets through a run, or a judge, that should not pass."""

from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

from support.team.asking_again import certificates, ever_passes

TRIES = 500

if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(f"A run at its limit passed {fmean(pool.map(ever_passes, range(TRIES))):.1%} of the time.")
        found = [own for own in pool.map(certificates, range(TRIES)) if own]
    first = fmean(own[0].gate == "pass" for own in found)
    ever = fmean(any(one.gate == "pass" for one in own) for own in found)
    confirmed = fmean(any(one.evidence == "confirmed" for one in own) for own in found)
    print(f"A judge with a TNR of 0.80: trusted at first {first:.1%}, ever {ever:.1%}, ever confirmed {confirmed:.1%}.")
