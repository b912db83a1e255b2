"""Absurd input is refused quickly, and text is read as people save it."""

import codecs
import re
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from stored import RUNS

from retrorig.files import read_text
from retrorig.replays.bk2 import read_replay

REPLAY = RUNS / "dqn" / "replays" / "level1-000000.bk2"
DIGITS = "1" * 10_000
FILES = {
    "dots.toml": "a" + ".a" * 200_000 + " = 1",
    "table.toml": "[a" + '."a"' * 200_000 + "]",
    "long.toml": f"steps = {DIGITS}",
    "hex.toml": f"steps = 0x{DIGITS}",
    "long.json": f'{{"reward": {{"time": {{"reward": {DIGITS}}}}}}}',
}


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def refusal(*words):
    command = [sys.executable, "-m", "retrorig", *words]
    done = subprocess.run(command, preexec_fn=capped, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr[-2000:]
    assert len(done.stderr) < 1000
    return done.stderr


def replay_with(name, data):
    with (
        zipfile.ZipFile(REPLAY) as real,
        zipfile.ZipFile("x.bk2", "w", zipfile.ZIP_DEFLATED) as made,
    ):
        for member in real.namelist():
            made.writestr(member, data if member == name else real.read(member))
    return Path("x.bk2")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train dots.toml", "nested too deeply"),
        ("train table.toml", "nested too deeply"),
        ("train long.toml", "too many digits"),
        ("train hex.toml", "too many digits"),
        ("eval random --scenario long.json", "too many digits"),
        ("train --steps DIGITS", "steps = '111"),
        ("train --steps 0xDIGITS", "steps = "),
        ("eval random --episodes DIGITS", "--episodes"),
        ("eval random --episodes 1000000000", "over the limit"),
        ("sweep --seeds 1000000000", "over the limit"),
        ("sweep --vary lr 1e-5..1 --trials 1000000000", "over the limit"),
        ("sweep --vary steps 1..9 --vary n_step 1..DIGITS", "too large"),
        ("sweep --vary steps 100 --vary n_step 100 --vary heads 100 --vary size 100", "limit"),
    ],
)
def test_an_absurd_file_or_number_is_refused_under_a_cap_on_time_and_memory(words, cause):
    for name, text in FILES.items():
        Path(name).write_text(text)
    words = re.sub(r"\b100\b", " ".join(map(str, range(1, 101))), words)
    assert cause in refusal(*words.replace("DIGITS", DIGITS).split())


def test_a_replay_of_32_million_empty_rows_is_refused():
    assert "rows" in refusal("replay", "info", replay_with("Input Log.txt", b"|\n" * 32_000_000))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(mark, encoding, ending):
    Path("a").write_bytes(mark + f"é = 1{ending}b = 2{ending}".encode(encoding))
    assert read_text(Path("a")) == "é = 1\nb = 2\n"


def test_a_replays_header_may_have_a_mark_and_an_author_in_any_encoding():
    header = codecs.BOM_UTF8 + b"GameName Dojo-Genesis\r\nAuthor Jos\xe9\r\nPlatform GEN\r\n"
    assert read_replay(replay_with("Header.txt", header)).game == "Dojo-Genesis"
