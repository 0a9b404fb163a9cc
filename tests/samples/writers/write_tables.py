"""One small table, as datasets 5.0.1 and pandas 3.1.2 save it. Run it with both installed."""

import shutil
from pathlib import Path

import pandas as pd
from datasets import ClassLabel, Dataset, DatasetDict, List

FOLDER = Path(__file__).parents[1] / "tables"
COLUMNS = {"id": ["a", "b", "c"], "output": ["x", "y", "z"], "human": ["pass", "fail", None]}

shutil.rmtree(FOLDER, ignore_errors=True)
FOLDER.mkdir()
frame = pd.DataFrame(COLUMNS)
for orient in ("columns", "split", "index", "table"):
    frame.to_json(FOLDER / f"pandas-{orient}.json", orient=orient)
frame.set_index("id").to_json(FOLDER / "pandas-indexed.json")
frame.to_feather(FOLDER / "pandas.feather")

names = ClassLabel(names=["pass", "fail"])
dataset = Dataset.from_dict(COLUMNS | {"human": [0, 1, -1], "votes": [[0, 1], [1], []]})
dataset = dataset.cast_column("human", names).cast_column("votes", List(names))
dataset.to_parquet(FOLDER / "datasets.parquet")
DatasetDict(train=dataset.select([0, 1]), test=dataset.select([2])).save_to_disk(FOLDER / "datasets-saved")
