import subprocess
import sys
from pathlib import Path

import pandas as pd

PAPER = Path(__file__).parents[1] / "resources" / "paper"


def test_the_script_writes_the_committed_tables(tmp_path):
    subprocess.run([sys.executable, PAPER / "stand_ins.py", tmp_path], check=True)
    for name, shape in {"jetta6": (101, 7), "jetta12-rans": (301, 13), "jetta12-ddes": (125, 13)}.items():
        written, committed = (pd.read_csv(folder / f"{name}-synthetic.csv") for folder in (tmp_path, PAPER))
        assert committed.shape == shape
        pd.testing.assert_frame_equal(written, committed)
