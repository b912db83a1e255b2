"""Every example in the README and docs. Long trainings and windows get flags that end them soon."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import zipfile
from contextlib import ExitStack
from pathlib import Path

import av
import make_reference
import pytest
import ray_lab
from support import (
    AIRSTRIKER,
    CHECKOUT,
    CLIMB,
    DOJO,
    PAGES,
    STREET_FIGHTER,
    blocks,
    examples,
    in_background,
    rows,
)

import retrorig
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.games.roms import atari_roms
from retrorig.training.loop import Trainer

BRIEF = "--workers 1 --max-episode-steps 10 --no-record-best --buffer-size 5000"
ADDED = {
    "train": f"{BRIEF} --steps 20",
    "resume": "--steps 42",
    "league": "--episodes 1 --workers 1 --max-episode-steps 2",
    "preview": "--hardware cpu",
    "sweep": f"{BRIEF} --steps 20 --seeds 1 --episodes 1",
    "eval": "--episodes 1 --workers 1 --max-episode-steps 5",
}
FOLLOWED = ("tutorial.md", "new-game.md")  # Each has a test of its own.
RUN_ELSEWHERE = {
    "make test": "It is this suite",
    "make install": "This suite needs it",
    "source .venv/bin/activate": "The reader's PATH stands for it",
    "retrorig ui runs/mine runs/other": "tests/ui",
    "retrorig ui": "tests/ui",
    "retrorig train --ui --out runs/seen": "tests/ui",
    CLIMB: "tests/authoring",
    "export RAY_AUTH_MODE=token": "tests/rollout",
    ray_lab.MAKE_TOKEN: "tests/rollout",
    ray_lab.START_HEAD: "tests/rollout",
    ray_lab.START_NODE: "tests/rollout",
}


@pytest.fixture(scope="module")
def reader_folder(tmp_path_factory):
    """What the manual takes a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    brief = {"workers": 3, "max_episode_steps": 20, "steps": 30, "buffer_size": 5000}
    run = retrorig.train(brief, out=str(folder / "runs/mine")).path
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
def reader(reader_folder, tmp_path, monkeypatch):
    shutil.copytree(reader_folder, tmp_path, dirs_exist_ok=True)
    shutil.copytree(os.environ["RETRORIG_HOME"], "home")
    monkeypatch.setenv("RETRORIG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")


@pytest.fixture
def window_closes(monkeypatch):
    from retrorig.ui.window import ClosedError, Window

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


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (*PAGES.values(), CHECKOUT / "tools/README.md"):
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
            ], (page.name, anchor)


def test_the_reference_and_the_loop_are_those_of_the_code():
    assert make_reference.PAGE.read_text() == make_reference.reference(), "Run `make reference`."
    loop = textwrap.dedent(inspect.getsource(Trainer.loop))
    assert textwrap.indent(loop, "    ") in PAGES["architecture.md"].read_text()
    assert loop.count("\n") <= 24


@pytest.mark.parametrize(
    ("page", "index"), [(page, n) for page in PAGES for n in range(len(blocks(page, "python")))]
)
def test_python_examples_run(page, index, reader):
    exec(blocks(page, "python")[index].replace("100_000", "32"), {"__name__": "example"})


def test_the_tutorial_ends_with_a_swapped_difficulty_and_a_video(reader, cli):
    with ExitStack() as background:
        for line in (line for line in examples("tutorial.md", "sh") if line not in RUN_ELSEWHERE):
            if line.endswith("&"):
                _, _, run, _, minutes, *_ = line.split()
                background.enter_context(in_background(retrorig.resume, run, minutes=minutes))
            elif line == "wait":
                background.close()
            elif not line.startswith("sleep"):
                run_line(line, cli, "--workers 2" * line.startswith("retrorig train"))
    pins = [event["state"] for event in rows("runs/first/events.jsonl") if event["event"] == "pin"]
    assert pins == ["level8"] * 2
    with av.open("fight.mp4") as video:
        assert len(list(video.decode(video=0))) > 30


def test_a_rom_that_stable_retro_lacks_becomes_a_run_with_a_reward(reader, cli):
    shutil.copy(next(rom for rom in atari_roms() if rom.stem == "galaxian"), "roms")
    for line in examples("new-game.md", "sh"):
        brief = "--workers 1 --steps 900 --buffer-size 5000" * line.startswith("retrorig train")
        cli(*shlex.split(line)[1:], *brief.split())
    episode = rows("runs/galaxian/episodes.jsonl")[0]
    assert (episode["ending"], episode["return"] > 0) == ("terminated", True)
    assert "There is a game" in cli(*shlex.split(examples("new-game.md", "sh")[0])[1:], status=2)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh") and p not in FOLLOWED])
def test_commands_run(page, reader, window_closes, cli):
    lines = [line for line in examples(page, "sh") if line not in RUN_ELSEWHERE]
    if page == "cluster.md":
        assert all("--ray" in line for line in lines)  # tests/rollout runs these.
        return
    with ExitStack() as stack:
        if page == "matchmaking.md":
            stack.enter_context(in_background(retrorig.resume, "runs/mine", minutes=2))
        elif page == "training.md":  # A reader makes this run here.
            shutil.rmtree("runs/mine")
        for line in lines:
            run_line(line, cli)


def run_line(line, cli, more=""):
    line, _, target = line.partition(" > ")
    program, *words = shlex.split(line)
    if program != "retrorig":
        assert line == "make demo"
        demo = ["make", "-o", "install", "demo", f"RUN={Path.cwd()}/demo", "MINUTES=0.001"]
        quick = [f"BIN={Path(sys.executable).parent}", "EPISODES=1", f"TRAIN_FLAGS={BRIEF}"]
        quick.append("CONSTANT_FLAGS=--workers 1 --max-episode-steps 2")
        subprocess.run([*demo, *quick], cwd=CHECKOUT, check=True)
    elif STREET_FIGHTER in words:
        said = cli(*words, status=2)
        assert "retrorig roms import" in said  # As far as it goes without the commercial ROM.
    else:
        words = ["--steps" if word == "--total-timesteps" else word for word in words]
        added = "" if words[0] == "sweep" and len(words) == 2 else ADDED.get(words[0], "")
        if words[:2] == ["replay", "video"]:
            added = "--seconds 1"
        if words[0] == "sweep" and added:
            words.remove("1e-3")  # tests/sweeps has a whole one.
        out = cli(*words, *added.split(), *more.split())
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
            assert retrorig.train("c.toml", workers=1, steps=3, buffer_size=5000).steps == 3


def test_the_api_page_lists_exactly_the_public_names():
    table = PAGES["api.md"].read_text().partition("\n## ")[0]
    named = set(re.findall(r"^\| `(\w+)", table, re.M)) | set(re.findall(r"`(\w+Error)`", table))
    assert named - {"ValueError"} == set(retrorig.__all__)
