import pytest

FULL = 176
SPECIALS = {
    "fireball": (0, "D, DF, F+HP"),
    "light fireball, slowly, after walking": (0, "F*4, D*5, DF*5, F*3, LP"),
    "uppercut": (0, "F, D, DF+HP"),
    "spin kick": (0, "D, DB, B+HK"),
    "wave": (1, "DB*50, F+HP"),
    "flip kick": (1, "DB*50, U+HK"),
    "rush": (1, "DB*50, F+HK"),
    "slam": (2, "F, DF, D, DB, B, UB, U+HP"),
    "flurry": (2, "LP, N, LP, N, LP, N, LP, N, LP"),
    "haymaker": (2, "LP+MP+HP*60, N"),
}


@pytest.mark.parametrize("name", SPECIALS)
def test_a_special_comes_out_once_and_hurts_from_either_side(duel, name):
    character, macro = SPECIALS[name]
    macro += ", N"
    dojo = duel(character=(character, character))
    assert dojo.play(macro, frames=110)[0].count("special") == 1
    assert dojo["health"][0] == FULL > dojo["health"][1]
    duel(character=(character, character))
    assert dojo.play("N", macro, frames=110)[1].count("special") == 1
    assert dojo["health"][1] == FULL > dojo["health"][0]


@pytest.mark.parametrize(
    ("character", "macro"),
    [(0, "D, F+HP"), (0, "D, DF*20, F+HP"), (1, "DB*40, F+HP"), (2, "HP*40, N"), (2, "LP, N, LP")],
)
def test_half_a_motion_is_a_plain_blow(duel, character, macro):
    seen = duel(character=(character, 0), x=(160, 350)).play(macro, frames=60)[0]
    assert "attacking" in seen
    assert "special" not in seen


def test_the_status_drops_between_two_specials(duel):
    seen = duel(x=(160, 350)).play(", ".join(["F, D, DF+HP"] * 14))[0]
    assert seen.count("special") == 2


def test_a_heavier_blow_is_slower_and_hurts_more(duel):
    blows = []
    for button in ("LP", "MP", "HP"):
        dojo = duel()
        frames = 1
        dojo.play(button, frames=1)
        while dojo["health"][1] == FULL:
            dojo.wait(1)
            frames += 1
        blows.append((frames, FULL - dojo["health"][1]))
    assert blows == [(5, 7), (7, 13), (10, 20)]


@pytest.mark.parametrize(
    ("attack", "guard", "hurts"),
    [
        ("HP", "B", False),
        ("HP", "DB", False),
        ("HP", "D", True),
        ("D+MK", "B", True),
        ("D+MK", "DB", False),
        ("U*24, HK", "N*24, B", False),
        ("U*24, HK", "N*24, DB", True),
        ("F+HP", "DB", True),
    ],
)
def test_a_guard_must_match_the_attack(duel, attack, guard, hurts):
    dojo = duel()
    seen = dojo.play(attack, guard, frames=50)[1]
    assert (dojo["health"][1] < FULL) == hurts
    assert bool({"stunned", "thrown"} & set(seen)) == hurts
    assert hurts or {"guarding_high", "guarding_low"} & set(seen)


def test_a_blocked_projectile_chips(duel):
    dojo = duel(x=(205, 307))
    dojo.play("D, DF, F+HP, N", "DB", frames=24)
    assert dojo["projectile"] == (1, 0)
    assert 205 < dojo["projectile_x"][0] < 307
    dojo.play("N", "DB", frames=20)
    assert (dojo["projectile"], dojo["health"]) == ((0, 0), (FULL, FULL - 4))


def test_a_throw_needs_to_be_close(duel):
    assert "thrown" in duel().play("F+HP", frames=20)[1]
    assert "thrown" not in duel(x=(230, 280)).play("F+HP", frames=20)[1]


def test_a_jump_changes_sides_and_walls_hold(duel):
    dojo = duel()
    dojo.play("UF*8, N", frames=50)
    assert dojo["x"][0] > dojo["x"][1]
    dojo.play("B", "B", frames=120)
    assert (dojo["x"], dojo["y"]) == ((364, 148), (192, 192))


def test_the_first_players_buttons_go_through_the_table(duel):
    dojo = duel(buttons=(0x08, 0x09, 0x0A, 0x06, 0x04, 0x05))
    dojo.play("LP", frames=30)
    assert dojo["health"][1] == FULL - 20
