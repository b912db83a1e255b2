"""Every example in the README and docs. Long trainings and windows get flags that end them soon."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import ray_lab
from support import AIRSTRIKER, CHECKOUT, CLIMB, DOJO, PAGES, STREET_FIGHTER, blocks, examples

import retrorig
from retrorig.config.run import read_config
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.runs import Run

BRIEF = "--workers 2 --max-episode-steps 20 --no-record-best --memory-steps 5000"
ADDED = {
    "train": f"{BRIEF} --steps 60",
    "resume": "--steps 120",
    "league": "--episodes 1 --workers 2 --max-episode-steps 5",
    "eval": "--episodes 1 --workers 2 --max-episode-steps 5",
}
RUN_ELSEWHERE = {
    "make test": "It is this suite",
    CLIMB: "tests/workbench",
    "export RAY_AUTH_MODE=token": "tests/cluster",
    ray_lab.MAKE_TOKEN: "tests/cluster",
    ray_lab.START_HEAD: "tests/cluster",
    ray_lab.START_NODE: "tests/cluster",
}


@pytest.fixture(scope="module")
def reader_folder(tmp_path_factory):
    """What the manual takes a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    brief = {"workers": 3, "max_episode_steps": 120, "steps": 120, "memory_steps": 5000}
    run = retrorig.train(brief | {"out": str(folder / "runs/mine"), "record_every": 3}).path
    shutil.copytree(run, folder / "runs/other")
    with retrorig.WorkerPool(retrorig.EnvSpec(), 1, record=folder) as pool:
        pool.reset()
        for _ in range(110):
            pool.step([0])
    next(folder.glob("*.bk2")).rename(folder / "fight.bk2")
    (folder / "my.toml").write_text(blocks("training.md", "toml")[0])
    (folder / "roms").mkdir()
    for path in (folder / "game.zip", folder / "roms/sf2.zip"):  # Airstriker stands in for both.
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(AIRSTRIKER / "rom.md", "game.md")
    return folder


@pytest.fixture
def reader(reader_folder, tmp_path, monkeypatch, empty_home):
    shutil.copytree(reader_folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")


@pytest.fixture
def window_closes(monkeypatch):
    from retrorig.workbench.window import ClosedError, Window

    show, frames = Window.show, []

    def briefly(window, *picture):
        frames.append(window)
        if frames.count(window) > 20:
            raise ClosedError
        return show(window, *picture)

    monkeypatch.setattr(Window, "show", briefly)


def test_every_block_is_of_a_kind_that_is_run():
    fences = [re.findall(r"^ *```(\w*)$", path.read_text(), re.M) for path in PAGES.values()]
    assert {kind for page in fences for kind in page[::2]} == {"python", "sh", "toml"}


@pytest.mark.parametrize(
    ("page", "index"), [(page, n) for page in PAGES for n in range(len(blocks(page, "python")))]
)
def test_python_examples_run(page, index, reader):
    exec(blocks(page, "python")[index], {"__name__": "example"})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page, reader, window_closes, cli):
    lines = [line for line in examples(page, "sh") if line not in RUN_ELSEWHERE]
    if page == "cluster.md":
        assert all("--ray" in line for line in lines)  # tests/cluster runs these.
    elif page == "matchmaking.md":
        with subprocess.Popen(["retrorig", "resume", "runs/mine", "--minutes", "2"]) as trainer:
            while trainer.poll() is None and not Run(Path("runs/mine")).in_progress:
                time.sleep(0.1)
            try:
                for line in lines:
                    run_line(line, cli)
            finally:
                trainer.send_signal(signal.SIGTERM)
    else:
        if page == "training.md":  # A reader comes from the README, and makes this run here.
            cli("roms", "import", "--atari")
            shutil.rmtree("runs/mine")
        for line in lines:
            run_line(line, cli)


def run_line(line, cli):
    line, _, target = line.partition(" > ")
    program, *words = shlex.split(line)
    if program != "retrorig":
        assert line == "make demo"
        demo = ["make", "-o", "install", "demo", f"RUN={Path.cwd()}/demo", "MINUTES=0.001"]
        quick = [f"BIN={Path(sys.executable).parent}", "EPISODES=1", f"TRAIN_FLAGS={BRIEF}"]
        subprocess.run([*demo, *quick], cwd=CHECKOUT, check=True)
    elif STREET_FIGHTER in words:
        said = cli(*words, status=2)
        assert "retrorig roms import" in said  # As far as it goes without the commercial ROM.
    else:
        out = cli(*words, *ADDED.get(words[0], "").split())
        if target:
            Path(target).write_text(out)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_files_are_read(page):
    for text in blocks(page, "toml"):
        if "[fight" in text or "[train]" in text:
            folder = Path(STREET_FIGHTER if "extends" in text else DOJO.name)
            folder.mkdir(exist_ok=True)
            (folder / "profile.toml").write_text(text)
            profile = read_profile(find_game(f"./{folder}"))
            assert profile.fight or profile.train
        else:
            Path("c.toml").write_text(text)
            brief = {"workers": 1, "steps": 3, "memory_steps": 5000, "record_best": False}
            assert retrorig.train(read_config(Path("c.toml"), brief)).steps == 3


def test_the_api_page_lists_exactly_the_public_names():
    table = PAGES["api.md"].read_text().partition("\n## ")[0]
    named = set(re.findall(r"^\| `(\w+)", table, re.M)) | set(re.findall(r"`(\w+Error)`", table))
    assert named - {"ValueError"} == set(retrorig.__all__)
