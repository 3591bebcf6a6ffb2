import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

import ridgefuse
from ridgefuse.cli.app import app
from ridgefuse.errors import RidgefuseError
from ridgefuse.space.sampling import sample_cube

INPUTS = ["Span [mm]", "b", "alloy"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def runs(rows):
        a, b = sample_cube("lhs", rows, 2, 0).T
        x = pd.DataFrame(dict(zip(INPUTS, [a, b, np.resize(["steel", "=1+1"], rows)], strict=True)))
        return x, pd.Series((a - 0.3) ** 2 + b**2, name="cd"), pd.Series(a + b, name="<script>")

    x, drag, load = runs(20)
    ridgefuse.fit(x, drag, low_fidelity=[runs(24)[:2]], effort="quick").save(folder / "cd.h5")
    ridgefuse.fit(x, load, method="linear").save(folder / "load.h5")
    return folder / "cd.h5", folder / "load.h5"


def run(out, *arguments):
    result = CliRunner().invoke(
        app, ["suggest", *map(str, arguments), "-o", str(out)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return pd.read_csv(out)


def test_the_plain_command_writes_inputs_and_predictions(models, tmp_path):
    batch = run(tmp_path / "next.csv", models[0], "-n", 6)
    assert list(batch) == [*INPUTS, "cd_mean", "cd_std"]
    assert len(batch) == 6
    assert set(batch.alloy) <= {"steel", "'=1+1"}


def test_goal_bounds_limits_and_costs_reach_the_batch(models, tmp_path):
    options = ["--minimise", "CD", "--bounds", "span=-0.2:", "--bounds", "alloy=steel", "--costs", "1,1"]
    batch = run(tmp_path / "next.csv", *models, "-n", 2, *options, "--limit", "<script> <= -0.5")
    np.testing.assert_allclose(batch.iloc[0, :2].astype(float), [-0.1, -0.4], atol=0.15)
    assert (batch.alloy == "steel").all() and (batch["Span [mm]"] >= -0.2).all()
    assert (batch.fidelity_level == 1).all() and (batch.within_limits_probability >= 0.5).all()


@pytest.mark.parametrize("option", ["--pending", "--failed"])
def test_an_earlier_batch_can_be_passed_back(models, tmp_path, option):
    first = run(tmp_path / "first.csv", models[0])
    second = run(tmp_path / "second.csv", models[0], option, tmp_path / "first.csv")
    places = [batch[INPUTS].assign(alloy=batch.alloy == "steel").astype(float) for batch in (first, second)]
    assert cdist(*places).min() > 0.07
    with pytest.raises(RidgefuseError, match="would overwrite"):
        run(tmp_path / "first.csv", models[0], option, tmp_path / "first.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--minimise", "cd", "--maximise", "cd"], "two goals"),
        (["--bounds", "b"], "NAME=LOW:HIGH"),
        (["--bounds", "b=0,5:1"], "'0,5' is not a number"),
        (["--bounds", "alloy=tin"], "category 'tin'"),
        (["--limit", "cd=3"], "COL<=VALUE"),
        (["--costs", "1;2"], "not a number"),
        (["--integers", "ribs"], "no input 'ribs'"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(models, tmp_path, options, message):
    with pytest.raises(RidgefuseError, match=message):
        run(tmp_path / "next.csv", models[0], *options)
    assert not list(tmp_path.iterdir())
