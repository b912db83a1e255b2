import base64
import json
import shutil
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

from stored import RUNS
from support import DOJO, rows

import retrorig
from retrorig.report.page import write_report
from retrorig.store.run import Run

NAME = "<b>x $a_$ & é"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_page_stands_alone_keeps_names_as_text_and_compares_runs(cli, reports):
    shutil.copy(DOJO / "level1.state", f"{NAME}.state")
    for out, seed in (("one", 1), ("<i>two", 2)):
        settings = {"workers": 2, "steps": 60, "max_episode_steps": 5, "log_every_steps": 20}
        states = [f"{NAME}.state", "level8"]
        retrorig.train(retrorig.Config(states=states, out=out, seed=seed, **settings))
    page = Page("one/report.html")
    assert {NAME, "Episodes won, by state", "Who played what", "Epsilon", "gamma"} < set(page.texts)
    assert "What the agent sees" in page.texts
    assert "won (95% interval)" not in page.texts

    cli("eval", "one", "--episodes", 1)
    with Path("one/episodes.jsonl").open("a") as log:
        log.write('{"step": 9')
    cli("report", "one", "<i>two")
    page = Page("report.html")
    assert {"<i>two", "won (95% interval)"} < set(page.texts)
    assert page.texts.count(NAME) == 5  # A legend and a video per run, and one evaluation.
    assert not {"b", "script"} & set(page.tags)
    assert all(source.startswith("data:") for source in page.sources)
    assert b"<svg" in base64.b64decode(page.sources[1].partition(",")[2])
    assert Path("report.html").read_text().count('class="differs"') == 1


def test_a_long_runs_report_needs_little_memory_and_stays_small():
    run = Run(shutil.copytree(RUNS / "dqn", Path("r")))
    row, count = rows("r/episodes.jsonl")[-1], 20_000
    lines = (json.dumps(row | {"step": step, "worker": step % 16}) for step in range(1, count))
    write_report([run], run.report)  # The first chart loads fonts.
    Path("r/episodes.jsonl").write_text("\n".join(lines))
    tracemalloc.start()
    try:
        write_report([run], run.report)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes / count < 1000
    assert run.report.stat().st_size < 300_000
