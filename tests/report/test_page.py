import base64
import json
import shutil
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

import pytest
from stored import RUNS
from support import DOJO, rows

import retrorig
from retrorig.report.making import write_report
from retrorig.store.run import Run

NAME = "<b>x $a_$ & é"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes = dict(attributes)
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
    assert {"What the agent sees", "Random play"} < set(page.texts)
    assert page.texts.index("Random play") < page.texts.index("Training")
    text = Path("one/report.html").read_text()
    assert text.count('poster="data:image/png') == 2
    unfolded, folded = text.split("<details>")
    assert "<th>max_episode_steps" in unfolded
    assert all(f"<th>{name}<" in folded for name in ("gamma", "learning_rate", "crop"))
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
    write_report(run)  # The first chart loads fonts.
    Path("r/episodes.jsonl").write_text("\n".join(lines))
    tracemalloc.start()
    try:
        write_report(run)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes / count < 1000
    assert run.report.stat().st_size < 300_000


def test_a_report_and_a_video_are_one_call_each_and_show_in_a_notebook():
    shutil.copytree(RUNS / "dqn", NAME)
    report = retrorig.make_report(NAME, videos=False)
    Path("cell.html").write_text(report._repr_html_())
    cell = Page("cell.html")
    assert (cell.tags, cell.attributes["srcdoc"]) == (["iframe"], Path(report).read_text())

    for out, tag in ((None, "video"), ("x.gif", "img")):
        video = retrorig.make_video(f"{NAME}/replays/level1-000000.bk2", out, seconds=0.2)
        Path("cell.html").write_text(video._repr_html_())
        cell = Page("cell.html")
        assert (cell.tags, round(video.seconds, 1)) == ([tag], 0.2)
        assert base64.b64decode(cell.sources[0].partition(",")[2]) == Path(video).read_bytes()
    for call in (retrorig.make_report, lambda: retrorig.make_video("x.bk2", start=-1)):
        with pytest.raises(retrorig.InputError, match=r"Give the folders|number of seconds"):
            call()


def test_a_file_of_the_users_in_the_reports_place_outlives_a_resume(reports):
    shutil.copytree(RUNS / "dqn", "r")
    Path("r/report.html").write_text("mine")
    with pytest.warns(UserWarning, match="No report was written"):
        assert retrorig.resume("r", steps=122).steps == 122
    assert Path("r/report.html").read_text() == "mine"
