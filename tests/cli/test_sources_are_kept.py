import pytest
from typer.testing import CliRunner

from ridgefuse.cli.app import app


@pytest.mark.parametrize(
    "command",
    [
        "fit out/validation.csv --output y --out out",
        "predict model.h5 out/validation.csv -o out/../out/validation.csv",
        "propagate model.h5 -o model.h5",
        "calibrate runs.csv --measurements out/summary.csv --parameters a --output y --out out",
    ],
)
def test_no_command_writes_over_a_file_that_it_reads(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "would overwrite" in str(CliRunner().invoke(app, command).exception)
