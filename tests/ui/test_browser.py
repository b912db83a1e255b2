"""The page in a real browser, on real runs and emulators."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import av
import psutil
import pytest
from playwright.sync_api import expect
from support import DOJO, ends_soon, payload_of, rows, with_ram

import retrorig
from retrorig.emulator.input_log import split_pads
from retrorig.games.consoles import CONSOLES
from retrorig.replays.bk2 import read_replay

pytestmark = pytest.mark.xdist_group("browser")
pad = CONSOLES["Genesis"].mask
MARKUP = "<img src=x onerror=fault()> & 'é'"
TINY = ["--workers", 1, "--steps", 12, "--max-episode-steps", 10]
A_GAMEPAD = """
globalThis.pad = { axes: [0, 0], buttons: [] };
navigator.getGamepads = () => [null, pad];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  globalThis.heard ||= this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.01);
  start.call(this, when);
};
"""


@contextmanager
def serving(*arguments):
    """Gives the address that a command prints first, and its process."""
    command = [sys.executable, "-m", "retrorig", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[1], psutil.Process(process.pid)
        finally:
            process.terminate()


def eventually(is_so):
    by = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < by
        time.sleep(0.05)


def opened(browser, url):
    page = browser.new_page()
    page.goto(url)
    return page


def start(page, holding=(), **choices):
    for menu, value in choices.items():
        page.select_option(f"#{menu}", value)
    page.click("#start")
    expect(page.locator("#curtain")).to_contain_text("Ready")
    for key in holding:
        page.keyboard.down(key)
    page.keyboard.press("Enter")
    expect(page.locator("#curtain")).not_to_contain_text("Ready")


def run_shown(cli, page, holder, out, *more):
    """Run the command that the page gives, briefly, and return the states that it trained on."""
    command = shlex.split(page.locator(f"{holder} code").first.inner_text())
    cli(*command[1:], *TINY, "--out", out, *more)
    return {row["state"] for row in rows(f"{out}/episodes.jsonl")}


def test_a_run_is_seen_steered_and_stopped_through_reloads_tabs_and_a_lost_connection(
    browser, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    Path(f"{MARKUP}.state").write_bytes(payload_of(DOJO / "level1.state"))
    flags = "--workers 2 --minutes 9 --max-episode-steps 15 --log-every-steps 40 --no-record-best"
    flags += " --wrappers support:Leisurely --out r --ui --states"
    with serving("train", *flags.split(), f"{MARKUP}.state", "level1") as (url, trainer):
        page = opened(browser, url)
        picture = page.locator(".worker img").last
        expect(picture).to_have_js_property("naturalWidth", 256)
        expect(picture).not_to_have_attribute("src", picture.get_attribute("src"))
        expect(page.locator(".worker").first).to_contain_text(MARKUP)
        page.select_option("#view", "network")
        expect(picture).not_to_have_js_property("naturalWidth", 256)

        other = opened(browser, url)
        page.get_by_label("Level of worker 1").select_option("8")
        expect(other.locator(".worker.pinned")).to_contain_text("level 8")
        played = lambda: {(row["worker"], row["state"]) for row in rows("r/episodes.jsonl")}  # noqa: E731
        eventually(lambda: (1, "level8") in played())
        assert played() <= {(0, MARKUP), (1, "level1"), (1, "level8")}
        other.click("text=Play")
        other.select_option("#agent", "r")
        other.click("#start")
        expect(other.locator("#curtain")).to_contain_text("--trust-code")
        other.close()

        page.reload()
        expect(page.locator("#events")).to_contain_text("worker 1 was pinned to level8")
        expect(page.locator("#matchups")).to_contain_text(MARKUP)
        expect(page.locator("#curves .scatterlayer path").first).to_be_attached()
        expect(page.locator("#figures")).to_contain_text("Time left")
        browser.set_offline(True)
        expect(page.locator("#connection")).to_contain_text("is lost")
        browser.set_offline(False)
        expect(page.locator("#connection")).to_be_hidden()
        page.click("text=Release all")
        expect(page.locator(".worker.pinned")).to_have_count(0)

        helpers = trainer.children(recursive=True)
        page.click("#stop")
        expect(page.locator("#run-state")).to_contain_text("stopped from the page")
        assert trainer.wait(120) == 0
        assert all(ends_soon(one.pid) for one in helpers)
    assert retrorig.load_policy("r").agent.steps == rows("r/metrics.jsonl")[-1]["step"]


def test_a_run_in_progress_is_fought_and_a_page_says_that_it_was_killed(browser):
    flags = "--workers 1 --minutes 9 --learning-starts 100000 --checkpoint-every-steps 1000000"
    with serving("train", *flags.split(), "--out", "r", "--ui") as (url, trainer):
        live, fight = opened(browser, url), opened(browser, f"{url}#play")
        expect(live.locator(".worker img")).to_have_js_property("naturalWidth", 256)
        start(fight, agent="r", strength="human", side="left", character="Volta", opponent="Kaze")
        expect(fight.locator("#log")).to_contain_text("The agent has trained for")
        assert not list(Path("r/checkpoints").glob("*.safetensors"))
        helpers = trainer.children(recursive=True)
        trainer.kill()
        expect(live.locator("#run-state")).to_contain_text("was killed")
        expect(fight.locator("#curtain")).to_contain_text("server has stopped")
        assert all(ends_soon(one.pid) for one in helpers)


def test_a_person_fights_the_shipped_agent_and_a_closed_tab_leaves_nothing(
    browser, cli, empty_home
):
    # Both have won a round and are one blow from losing, so that the match is soon over.
    payload = payload_of(DOJO / "versus.state")
    for fighter in (0x8000, 0x8280):
        payload = with_ram(with_ram(payload, fighter + 0x42, [0, 1]), fighter + 0x1DA, [1])
    store = empty_home / "games" / "Dojo-Genesis"
    store.mkdir(parents=True)
    (store / "last blow.state").write_bytes(payload)
    browser.add_init_script(A_GAMEPAD)
    with serving("ui", "--game", "Dojo-Genesis") as (url, server):
        page = opened(browser, url)
        start(page, holding=("d", "ArrowLeft"), strength="full", state="last blow")
        expect(page.locator("#controls")).to_contain_text("HP")
        expect(page.locator("#curtain")).to_contain_text("1 to 0")
        page.keyboard.up("ArrowLeft")
        assert page.evaluate("heard")
        (match,) = Path("replays").iterdir()
        agents, persons = map(set, zip(*map(split_pads, read_replay(match).pads), strict=True))
        assert persons == {0, pad("Z+LEFT")}
        assert len(agents) > 1
        assert "plays as recorded" in cli("replay", "verify", match)
        assert run_shown(cli, page, "#log", "learned", "--demo-updates", 1, "--difficulty", 1)
        assert {row["side"] for row in rows("learned/episodes.jsonl")} == {"right"}

        page.reload()
        expect(page.locator("#curtain")).to_contain_text("reloaded")
        start(page, mode="alone", state="level1")
        page.evaluate("pad.axes = [0, 1]")
        page.wait_for_timeout(500)
        page.evaluate("pad.axes = [0, 0]")
        page.keyboard.down("ArrowLeft")
        page.wait_for_timeout(500)
        page.focus("#start")  # The key's release now goes elsewhere.
        page.wait_for_timeout(500)
        page.close()
        eventually(lambda: not server.children())
        pads = read_replay(Path("replays/level1-play.bk2")).pads
        assert {pad("DOWN"), pad("LEFT")} <= set(pads)
        assert pads[-1] == 0


def test_a_finished_runs_replay_is_scrubbed_and_states_are_saved_and_trained_on(
    browser, cli, empty_home
):
    retrorig.train(workers=1, steps=25, max_episode_steps=20, out="r")
    (path,) = Path("r/replays").glob("*0.bk2")
    replay = read_replay(path)
    with serving("ui", "r") as (url, _):
        page = opened(browser, url)
        expect(page.locator("#run-state")).to_contain_text("has finished its steps")
        expect(page.locator("#stop")).to_be_hidden()

        page.click("text=Replays")
        page.click(f"text={path.name}")
        frame, (action, value) = list(replay.notes["decisions"].items())[-3]
        page.fill("#frame", str(frame + 1))
        expect(page.locator("#video")).to_have_js_property("seeking", False)
        shown = [f"{frame + 1} of {len(replay.pads)}", action, f"{value:.2f}"]
        expect(page.locator("#decision dd")).to_have_text(shown)
        with page.expect_download() as download:
            page.click("#download")
        with av.open(download.value.path()) as video:
            assert video.streams.video[0].frames == len(replay.pads)
        for name, said in (("../out", "no /"), ("LEVEL1", "taken"), (MARKUP, f"state {MARKUP}.")):
            page.fill("#capture-name", name)
            page.click("text=Save this moment")
            expect(page.locator("#captured")).to_contain_text(said)
        cli("states", "capture", "--replay", path, "--frame", frame + 1, "--out", "same.state")
        timers = [json.loads(cli("states", "show", s, "--json")) for s in (MARKUP, "same.state")]
        assert timers[0] | {"name": "", "path": ""} == timers[1] | {"name": "", "path": ""}
        assert run_shown(cli, page, "#captured", "moment") == {MARKUP}

        page.click("text=Play")
        start(page, mode="menus")
        page.wait_for_timeout(500)
        page.fill("#save-name", "title")
        expect(page.locator("#curtain")).to_contain_text("Paused")
        page.keyboard.press("Enter")
        expect(page.locator("#log")).to_contain_text("Saved the state title.")
    assert {one.stem for one in empty_home.rglob("*.state")} == {MARKUP, "title"}
