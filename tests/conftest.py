import gc
import os
import shutil

import pytest
from hypothesis import settings
from support import AIRSTRIKER

from retrorig.cli.main import main
from retrorig.games import roms
from retrorig.roster import choosing

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports make no garbage, and no later search for it need walk through them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_runtest_setup(item):
    import torch

    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """A store with three Atari ROMs, so that no test touches the user's own."""
    os.environ["RETRORIG_HOME"] = str(tmp_path_factory.mktemp("home"))
    wanted = [path for path in roms.atari_roms() if path.stem in ("pong", "boxing", "breakout")]
    assert [outcome.status for outcome in roms.import_roms(wanted)] == ["imported"] * 3


@pytest.fixture(scope="session", autouse=True)
def _sparing():
    """A report is most of a tiny run's time, and a hang need not spin for long to be one."""
    import torch  # At the top, the process that only deals out the tests would wait for it too.

    torch.set_num_threads(1)  # Tiny networks only lose by more, and badly on a busy machine.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retrorig.training.train.make_clips", lambda *_: None)
        patch.setattr("retrorig.training.train.make_baselines", lambda *_: None)
        patch.setattr("retrorig.training.train.write_report", lambda *_: None)
        # A fighter's run with no states named would meet 24 fights. See the fixture `roster`.
        patch.setattr("retrorig.training.preset.for_training", choosing.with_chosen_states)
        patch.setattr("retrorig.evaluation.evaluate.for_trivial_player", choosing.for_evaluation)
        patch.setattr("retrorig.pool.isolated._HANG_SECONDS", 1.0)
        patch.setattr("retrorig.doctor.examine._COMPARED_FRAMES", 200)
        yield


@pytest.fixture
def reports(monkeypatch):
    """Runs in this process end with their videos and their report, as users' do."""
    from retrorig.report.baselines import make_baselines
    from retrorig.report.clips import make_clips
    from retrorig.report.making import write_report

    monkeypatch.setattr("retrorig.training.train.make_baselines", make_baselines)
    monkeypatch.setattr("retrorig.training.train.make_clips", make_clips)
    monkeypatch.setattr("retrorig.training.train.write_report", write_report)


@pytest.fixture
def roster(monkeypatch):
    """With no states named, a fighter meets every opponent at every level, as for users."""
    monkeypatch.setattr("retrorig.training.preset.for_training", choosing.for_training)
    monkeypatch.setattr(
        "retrorig.evaluation.evaluate.for_trivial_player", choosing.for_trivial_player
    )


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("RETRORIG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def integration(tmp_path):
    """A custom integration: Airstriker's files under another name."""
    return shutil.copytree(AIRSTRIKER, tmp_path / "my games" / "Mine-Genesis")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, checks its status, and returns what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out if status == 0 else printed.err + printed.out

    return run
