import pytest

FULL = 176


def finish_round(dojo, health):
    dojo.until_control()
    dojo.change(health=health)


def test_a_fight_begins_with_zeros_and_refills_before_control(dojo):
    dojo.load("before-fight")
    assert (dojo["health"], dojo["x"], dojo["y"], dojo["timer"]) == ((0, 0), (0, 0), (0, 0), 0)
    dojo.until(lambda: dojo["timer"])
    dojo.emulator.press(dojo.game.console.mask("RIGHT"))
    while dojo["timer"] == 0x9928:
        assert (dojo["health"], dojo["x"], dojo["y"]) == ((FULL, FULL), (205, 307), (192, 192))
        dojo.wait(1)
    assert dojo["timer"] == 0x9927
    assert dojo["x"][0] > 205


def test_the_timer_counts_in_bcd_and_start_pauses_it(duel):
    dojo = duel()
    dojo.change(timer=0x1002)
    dojo.wait(1)
    assert dojo["timer"] == 0x0928
    dojo.tap("START")
    dojo.wait(10)
    assert dojo["timer"] == 0x0928
    dojo.tap("START")
    assert dojo["timer"] == 0x0924


def test_zero_health_is_alive_and_the_mark_follows_the_knock_out(duel):
    dojo = duel(health=(FULL, 7))
    dojo.play("LP, N*30, F*12, N", frames=50)
    assert (dojo["health"], dojo["status"]) == ((FULL, 0), (512, 512))
    dojo.play("MK", frames=9)
    timer = dojo["timer"]
    assert (dojo["health"], dojo["rounds_won"]) == ((FULL, -1), (0, 0))
    dojo.until(lambda: dojo["rounds_won"] == (1, 0))
    assert dojo["timer"] == timer
    dojo.until(lambda: dojo["timer"] == 0x9928)
    assert dojo["health"] == (FULL, FULL)


def test_blows_can_trade_into_a_double_knock_out(duel):
    dojo = duel(health=(3, 5))
    dojo.play("HP", "HP", frames=12)
    assert dojo["health"] == (-1, -1)
    dojo.until_control()
    assert dojo["rounds_won"] == (0, 0)


@pytest.mark.parametrize(
    ("health", "marks"), [((9, 8), (1, 0)), ((0, 8), (0, 1)), ((8, 8), (0, 0))]
)
def test_more_health_wins_a_time_out_and_late_blows_do_nothing(duel, health, marks):
    dojo = duel(health=health)
    dojo.change(timer=0x0104)
    dojo.play("HP", "HP", frames=30)
    assert (dojo["timer"], dojo["health"]) == (0x0028, health)
    dojo.until_control()
    assert dojo["rounds_won"] == marks


@pytest.mark.parametrize(("last", "then"), [((1, -1), "versus"), ((-1, -1), "continue")])
def test_draws_add_a_fourth_round_and_no_fifth(dojo, last, then):
    dojo.load("level1")
    for health in ((-1, -1), (-1, -1), (-1, -1), last):
        finish_round(dojo, health)
    dojo.until(lambda: dojo.scene != "fight", limit=110)
    assert dojo.scene == then


def test_the_ladder_climbs_by_itself_through_the_bonus_stage(dojo):
    dojo.load("level5")
    scenes = []
    for _ in range(4):
        dojo.until(lambda: dojo.scene == "fight")
        assert dojo["rounds_won"] == (0, 0)
        scenes.append((dojo["ladder"], dojo["character"][1]))
        finish_round(dojo, (FULL, -1))
        finish_round(dojo, (FULL, -1))
        dojo.until(lambda: dojo.scene != "fight")
        scenes.append(dojo.scene)
        assert dojo.scene != "bonus" or dojo["timer"] == 0x1028
    assert scenes == [(0, 1), "versus", (1, 2), "bonus", (2, 0), "versus", (3, 1), "ending"]
    assert dojo.emulator.read(dojo.rules.difficulty[0].address, "|u1") == 4


def test_start_continues_a_lost_match_and_waiting_gives_up(dojo):
    dojo.load("level1", rounds_won=(0, 1), health=(-1, FULL))
    dojo.until(lambda: dojo.scene == "continue")
    dojo.tap("START")
    dojo.until_control()
    assert (dojo["rounds_won"], dojo["ladder"]) == ((0, 0), 0)
    dojo.change(rounds_won=(0, 1), health=(-1, FULL))
    dojo.until(lambda: dojo.scene == "title")


def fight_of(dojo, state, **changes):
    dojo.load(state, **changes)
    dojo.play(", ".join(["F*10, HK*6"] * 15), frames=240)
    return dojo.emulator.ram()[0x8000:]


def test_the_level_and_the_generator_alone_decide_the_cpus_play(dojo):
    hardest = fight_of(dojo, "level8")
    assert fight_of(dojo, "level1", level=8) == hardest
    fighters = slice(0x500)
    assert fight_of(dojo, "level1")[fighters] != hardest[fighters]
    assert fight_of(dojo, "level8", generator=0x01C3)[fighters] != hardest[fighters]
