"""What commands return. `--json` prints these models, and the Python API returns them."""

from judgeflow.schemas.results.analysis import *
from judgeflow.schemas.results.base import *
from judgeflow.schemas.results.data import *
from judgeflow.schemas.results.demo import *
from judgeflow.schemas.results.grading import *
from judgeflow.schemas.results.improving import *
from judgeflow.schemas.results.sharing import *
from judgeflow.schemas.results.trust import *
from judgeflow.schemas.results.watching import *
