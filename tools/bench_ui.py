"""Measures what the page costs training, how soon a key shows, and the level that follows you.

It needs Chromium, and takes about three minutes on two idle cores.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from itertools import repeat
from pathlib import Path
from statistics import fmean, median
from urllib.parse import urlsplit

import numpy as np
import psutil
from playwright.sync_api import Page, expect, sync_playwright

from retrorig.envs.build import TimeStep, build
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.requests import look
from retrorig.store.run import Run, milestone_name
from retrorig.ui.player import Player, open_opponent

sys.path.append(str(Path(__file__).with_name("dojo")))
from scripted import scripted_action

COMPARED_STEP = 10_000
TRAIN = (
    "train --states level4 --steps 400000 --eval-every-steps 0 --checkpoint-every-steps 400000 "
    f"--learning-starts 2000 --milestone-every-steps {COMPARED_STEP} --no-save-buffer"
)
WORKERS_IN_SIGHT = 8  # In a window of 1280 by 900.
SLOW_BYTES_PER_SECOND = 250_000
# It notes each key, and in each frame how bright the place of the left fighter's head is.
PROBE = """
globalThis.probe = { keys: [], frames: [] };
addEventListener("keydown", (event) => probe.keys.push(event.timeStamp), true);
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) {
  draw.apply(this, given);
  const head = this.getImageData(50, 100, 60, 24).data.reduce((sum, byte) => sum + byte);
  const drawn = performance.now();
  requestAnimationFrame(() => probe.frames.push([drawn, performance.now(), head]));
};
"""


@contextmanager
def retrorig(words: str) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "retrorig", *words.split()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as one:
        try:
            yield one
        finally:
            one.terminate()


@contextmanager
def browser() -> Iterator[Page]:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium.new_page(viewport={"width": 1280, "height": 900})
        chromium.close()


def wait_until(is_ready: Callable[[], bool], process: subprocess.Popen) -> None:
    while not is_ready():
        if process.poll() is not None:
            raise SystemExit(process.communicate()[1])
        time.sleep(0.2)


def ask_as_the_page(url: str, seconds: float) -> None:
    """Send what an open page sends, so that the browser's own work stays out, as over SSH."""

    def call(name: str) -> dict:
        body = json.dumps({"run": 0, "shown": list(range(WORKERS_IN_SIGHT))}).encode()
        return json.load(urllib.request.urlopen(f"{url}api/{name}", body))

    until, overview_due = time.monotonic() + seconds, 0.0
    while time.monotonic() < until:
        rest_seconds = call("look")["rest_seconds"]
        if time.monotonic() >= overview_due:
            overview_due = time.monotonic() + 4
            call("run")
        time.sleep(max(rest_seconds, 0.25))


def training(rounds: int = 4, seconds: float = 4) -> None:
    """Train once while the page opens and closes in turn, and once without a server."""
    run, alone = Run(Path("watched")), Run(Path("alone"))
    weights = [one.checkpoint_path(milestone_name(COMPARED_STEP)) for one in (run, alone)]
    rates: dict[str, list[float]] = {"closed": [], "elsewhere": [], "here": []}
    idle_cpu_seconds = 0.0

    def measure(kind: str, wait: Callable[[], None]) -> None:
        before = look(run)
        wait()
        after = look(run)
        rates[kind].append((after.step - before.step) / (after.seconds - before.seconds))

    with retrorig(f"{TRAIN} --ui --out watched") as trainer, browser() as page:
        url = trainer.stdout.readline().split()[1]
        page.goto(url, timeout=0)
        wait_until(lambda: len(run.read("metrics")) >= 2, trainer)
        children = psutil.Process(trainer.pid).children()
        (server,) = (one for one in children if "beside" in one.cmdline()[-1])
        for _ in range(rounds):
            page.evaluate("location.hash = 'live'")
            time.sleep(1.5)  # Opening draws every chart once.
            measure("here", lambda: time.sleep(seconds))
            page.evaluate("location.hash = 'replays'")  # This screen asks for nothing once drawn.
            time.sleep(0.5)
            idle_cpu_seconds -= sum(server.cpu_times()[:2])
            measure("closed", lambda: time.sleep(seconds))
            idle_cpu_seconds += sum(server.cpu_times()[:2])
            measure("elsewhere", lambda: ask_as_the_page(url, seconds))
        wait_until(weights[0].exists, trainer)
    with retrorig(f"{TRAIN} --out alone") as trainer:
        wait_until(weights[1].exists, trainer)
    closed = np.array(rates.pop("closed"))
    print(
        f"page closed: {closed.mean():.0f} steps a second; the server used {idle_cpu_seconds:.2f} s"
    )
    for kind, found in rates.items():
        costs = 100 * (1 - found / closed)
        error = costs.std(ddof=1) / np.sqrt(rounds)
        print(f"page open, browser {kind}: costs {costs.mean():.1f} ± {error:.1f} % (target: 5)")
    one, other = (load_checkpoint(path)["policy"] for path in weights)
    is_same = all(np.array_equal(one[name], other[name]) for name in one)
    print(
        f"weights at step {COMPARED_STEP:,}, against no page: {'same' if is_same else 'DIFFERENT'}"
    )


def slow_link(port: int) -> int:
    """Start a thin link to a port on loopback, which queues without limit, and return its own."""

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await source.read(4096):
                await asyncio.sleep(len(data) / SLOW_BYTES_PER_SECOND)
                sink.write(data)
        sink.close()

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port, limit=2**26)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    async def serve() -> None:
        await (await asyncio.start_server(join, sock=listener)).serve_forever()

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    return listener.getsockname()[1]


def crouch(page: Page, url: str, presses: int, hold_seconds: float) -> str:
    """Time each press of Down until the browser paints the fighter's crouch."""
    page.goto(f"{url}#play")
    page.select_option("#mode", "alone")
    page.select_option("#opponent", "Kaze")
    page.select_option("#state", "versus")
    page.click("#start")
    expect(page.locator("#curtain")).to_contain_text("Ready", timeout=60_000)
    page.click("#curtain")
    time.sleep(1)
    for _ in range(presses):
        page.keyboard.press("ArrowDown", delay=1000 * hold_seconds)
        time.sleep(hold_seconds + np.random.default_rng().random() / 60)
    probe = page.evaluate("probe")
    frames = np.array([frame for frame in probe["frames"] if frame[0] > probe["keys"][0]])
    drawn, painted, heads = frames.T
    crouches = (
        np.flatnonzero(np.diff((heads < (heads.min() + heads.max()) / 2).astype(int)) > 0) + 1
    )
    lags = [painted[crouches[drawn[crouches] > key][0]] - key for key in probe["keys"]]
    rate = 1000 * (len(drawn) - 1) / (drawn[-1] - drawn[0])
    return (
        f"{rate:.0f} frames a second; a key shows after {median(lags):.0f} ms (median of "
        f"{presses}; the first {lags[0]:.0f}, the last {lags[-1]:.0f}, "
        f"the most {max(lags):.0f})"
    )


def latency() -> None:
    with retrorig("ui --game Dojo-Genesis") as server, browser() as page:
        url = server.stdout.readline().split()[1]
        page.add_init_script(PROBE)
        print(f"loopback: {crouch(page, url, 25, 0.2)} (target: 50)")
        port = urlsplit(url).port
        slow = url.replace(f":{port}/", f":{slow_link(port)}/")
        print(f"{SLOW_BYTES_PER_SECOND * 8 / 1e6:g} Mbit/s: {crouch(page, slow, 10, 0.6)}")


def matches(person: str, strength: str, count: int, side: str) -> str:
    """Play the shipped agent against a stand-in for a person, in one sitting."""
    agent = open_opponent("dojo", "latest", {}, False, side, strength)
    rules, rng = agent.game.build_spec.rules, np.random.default_rng(0)
    results = []
    with build(agent.game.build_spec, agent.states[0]) as env:
        player = Player(agent, env, strength)
        backend = env.base_env.backend
        for seed in range(count):
            step = TimeStep(*env.reset(seed=seed))
            player.follow()
            while not step.result:
                if person == "scripted":
                    name = scripted_action(rules, backend.emulator.read, 1 - backend.player)
                    other = env.action_names.index(name)
                else:
                    other = int(rng.integers(len(env.action_names)))
                step = env.advance(player.act(step), other)
                player.follow()
            results.append(step.result)
    won = fmean(bool(result["won"]) for result in results)
    left = fmean(max(result["health"], result["opponent_health"]) for result in results)
    return (
        f"{strength} against {person} play on the {side}: the agent wins {won:.0%} of {count} "
        f"matches, and the winner keeps {left:.0f} of 176 health"
    )


def levels(strengths: list[str], count: int, side: str) -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for strength in strengths:
            people = ("scripted", "random")
            for line in pool.map(matches, people, repeat(strength), repeat(count), repeat(side)):
                print(line + " (target: 35 to 65 %)" * (strength == "follow"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("training", "latency", "levels")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--strengths", nargs="+", default=["follow"])
    parser.add_argument("--matches", type=int, default=20)
    parser.add_argument("--side", choices=("left", "right"), default="right", help="the person's")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "training" in options.parts:
            training()
        if "latency" in options.parts:
            latency()
        if "levels" in options.parts:
            levels(options.strengths, options.matches, options.side)


if __name__ == "__main__":
    main()
