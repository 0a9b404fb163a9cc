"""One rounding for a rate, wherever it is shown."""

MEASURE_NAMES = {"tpr": "TPR", "tnr": "TNR", "kappa": "kappa"}


def figure(value: float, threshold: float | None = None) -> str:
    """To three places, or to more if it is below its threshold and would not look it."""
    places = 3
    while threshold is not None and value < threshold <= round(value, places):
        places += 1
    return f"{value:.{places}f}"
