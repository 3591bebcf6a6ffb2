from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ridgefuse.tables.reader import read_table
from ridgefuse.tables.table import Table


@pytest.fixture
def read_text(tmp_path):
    def read(text, name="runs.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_table(tmp_path / name)

    return read


@pytest.fixture
def table_of():
    def build(columns):
        frame = pd.DataFrame(columns)
        return Table(frame, Path("runs.csv"), np.arange(len(frame)) + 2)

    return build
