import json
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from retrorig import EnvSpec
from retrorig.doctor import fight_checks as checks
from retrorig.tasks.opening import open_game


def override(text):
    profile = Path("states/Dojo-Genesis/profile.toml")
    profile.parent.mkdir(parents=True)
    profile.write_text(f'extends = "Dojo-Genesis/profile.toml"\n[fight]\n{text}')


def test_dojo_passes_every_check(cli):
    found = json.loads(cli("doctor", "Dojo-Genesis", "--json"))["checks"]
    assert {check["status"] for check in found} == {"ok"}
    assert sum("'s " in check["check"] for check in found) == 12


def test_a_game_that_is_no_fighter_is_booted(cli):
    assert "ok      the game runs" in cli("doctor", "Airstriker-Genesis")


def test_a_wrong_timer_fails_the_command(cli):
    override("ram.timer.address = 0xFFF000\nrounds.scene_limit_frames = 300")
    assert "FAILED  a round starts" in cli("doctor", status=1)


@pytest.mark.parametrize(
    ("wrong", "check"),
    [
        ("ram.x.addresses = [0xFF800A, 0xFF828A]", "walking"),
        ("ram.health.addresses = [0xFF800A, 0xFFC004]", "hits lower"),
        ("statuses.special = 522", "plain attack"),
        ('characters.Kaze.specials.uppercut = "B, F+HP"', "Kaze's uppercut"),
        ("rounds.knocked_out = -2", "knock-out"),
        ("generator.address = 0xFFF000", "seeds"),
        ("difficulty = [{ address = 0xFFF000, values = [0, 7] }]", "hardest"),
    ],
)
def test_each_wrong_fact_fails_its_check(wrong, check, monkeypatch):
    monkeypatch.setattr(checks, "_ROUND_LIMIT_FRAMES", 1500 if check == "knock-out" else 600)
    monkeypatch.setattr(checks, "_MOST_ROUNDS", 5)

    def passes():
        game = open_game(EnvSpec())
        with closing(checks.FightChecks(game, game.states.get_all("level8"), False)) as sitting:
            (run,) = (run for name, run in sitting.checks() if check in name)
            return run()[0]

    assert passes()
    override(wrong)
    assert not passes()


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("rounds.ful_health = 3", "Did you mean full_health"),
        ('ram.timer.type = "u2"', "type should be like"),
        ('buttons.LP = "Q"', "a button 'Q'"),
        ("ram.health.addresses = [1, 2]", "outside its RAM"),
        ("ram.x.addresses = [1]", "fight.ram.x.addresses"),
    ],
)
def test_a_bad_profile_names_the_cause(cli, wrong, cause):
    override(wrong)
    assert cause in cli("train", "--workers", 1, "--steps", 5, status=2)


SPARE = 0xFFE000  # Dojo uses none of the RAM from here on.
STOCKS = f"""[fight]
ram.damage.addresses = [{SPARE}, {SPARE + 1}]
ram.lives.addresses = [{SPARE + 2}, {SPARE + 3}]
difficulty = [{{ address = {SPARE + 5}, values = [0, 1] }}]
"""
WON = [f"{{ address = {SPARE + 4}, equals = {n} }}" for n in (1, 2)]


def verdict(profile, check, play):
    """Run one check on Dojo with another profile, and with `play` called after every frame."""
    (folder := Path("states/Dojo-Genesis")).mkdir(parents=True, exist_ok=True)
    (folder / "profile.toml").write_text(profile)
    game = open_game(EnvSpec())
    with closing(checks.FightChecks(game, game.states.get_all("level1"), False)) as sitting:
        emulator = sitting._backend.emulator
        emulator._on_frame = partial(play, emulator, emulator.lend_data().memory)
        (run,) = (run for name, run in sitting.checks() if check in name)
        return run()


def stock_fight(emulator, memory):
    """Both are hit alike at each level, but only a player who presses something ever falls.

    That happens sooner at the harder level. The stocks stay at 0 on the third and last fall.
    """
    pads = emulator.input_log.pads
    falls = sum(map(bool, pads)) // (50 if emulator.read(SPARE + 5, "|u1") else 150)
    damage = len(pads) // 40
    for offset, value in enumerate((damage, damage, max(2 - falls, 0), 2, 2 * (falls > 2))):
        memory.assign(SPARE + offset, "|u1", value)


def test_a_match_that_an_idle_player_never_loses_is_ended_by_other_play(monkeypatch):
    monkeypatch.setattr(checks, "_ROUND_LIMIT_FRAMES", 300)
    monkeypatch.setattr(checks, "_AFTERMATH_FRAMES", 200)
    judged = partial(verdict, check="a match ends", play=stock_fight)
    passed, detail = judged(f"{STOCKS}match.won = [{', '.join(WON)}]")
    assert passed and detail.startswith("random play won 0 and lost 3 rounds")
    passed, detail = judged(f"{STOCKS}match.won = [{', '.join(WON[::-1])}]")
    assert not passed and "check fight.match.won" in detail
    passed, detail = judged(STOCKS)
    assert not passed and "the fight went on" in detail


def test_levels_may_differ_in_stocks_alone(monkeypatch):
    monkeypatch.setattr(checks, "_COMPARED_FRAMES", 200)
    passed, detail = verdict(STOCKS, "hardest", play=stock_fight)
    assert passed and "lives" in detail
