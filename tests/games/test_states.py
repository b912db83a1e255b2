import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LEVEL1

from retrorig import EnvSpec, InputError, WorkerPool, make_env
from retrorig.games.catalog import STOCK, find_game
from retrorig.games.states import STATE_LIMIT_BYTES, find_state, read_state

SPEC = EnvSpec(game="Airstriker-Genesis")


def stock_state(console):
    return min(STOCK.glob(f"stable/*-{console}-v0/*.state")).read_bytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("reference", ["sub/é x.state", "sub/é x"])
def test_a_state_is_read_by_path_gzipped_or_not(pack, reference):
    Path("sub").mkdir()
    Path("sub/é x.state").write_bytes(pack(LEVEL1))
    state = find_state(find_game(SPEC.game), reference)
    assert (state.name, state.payload) == ("é x", LEVEL1)


@pytest.mark.parametrize("name", ["Level1", "level1", "Level1.state"])
def test_a_state_is_read_by_name(name):
    state = find_state(find_game(SPEC.game), name)
    assert (state.name, state.payload) == ("Level1", LEVEL1)


def test_a_missing_state_is_named_beside_those_that_exist():
    with pytest.raises(InputError, match=r"'Level9'.*Its states: Level1"):
        WorkerPool(SPEC, 1, ["Level9"])


BAD_STATES = {
    "empty": (b"", "empty"),
    "empty inside": (gzip.compress(b""), "empty"),
    "cut gzip": (gzip.compress(LEVEL1)[:900], "damaged"),
    "gzipped twice": (gzip.compress(gzip.compress(LEVEL1)), "twice"),
    "wrong length": (LEVEL1[:-9], "rejects"),
    "other console": (stock_state("Snes"), "rejects"),
    "master system": (stock_state("Sms"), "hangs"),
    "zeroed": (LEVEL1[:70_000].ljust(len(LEVEL1), b"\0"), "hangs"),
}


@pytest.mark.parametrize("kind", BAD_STATES)
def test_a_bad_state_is_refused_with_the_cause(kind):
    data, cause = BAD_STATES[kind]
    Path("bad.state").write_bytes(data)
    with pytest.raises(InputError, match=rf"(?s)(?=.*bad\.state)(?=.*{cause})"):
        WorkerPool(SPEC, 1, ["bad.state"])


def test_a_rejected_state_is_an_error_in_a_single_environment_too():
    Path("bad.state").write_bytes(LEVEL1[:-9])
    with pytest.raises(InputError, match="rejects"), make_env(SPEC, "bad.state") as env:
        env.reset()


def test_a_game_without_states_starts_from_power_on(integration):
    (integration / "Level1.state").unlink()
    (integration / "metadata.json").unlink()
    with make_env(EnvSpec(game=integration)) as env:
        starts = []
        for _ in range(2):
            assert env.reset(seed=1)[1]["state"] == "power-on"
            starts.append(env.unwrapped.backend.emulator.ram())
            for _ in range(50):
                env.step(0)
    assert starts[0] == starts[1]


@given(st.binary(max_size=300), st.sampled_from([bytes, gzip.compress]), st.integers(0, 400))
def test_any_file_is_read_as_what_it_holds_or_refused(tmp_path_factory, payload, pack, length):
    path = tmp_path_factory.getbasetemp() / "any.state"
    path.write_bytes(data := pack(payload)[:length])
    try:
        assert read_state(path).payload in (payload, data)
    except InputError as error:
        assert "any.state" in str(error)


def test_a_state_that_unpacks_past_the_limit_is_refused():
    Path("bomb.state").write_bytes(gzip.compress(bytes(STATE_LIMIT_BYTES + 1), 1))
    with pytest.raises(InputError, match="over 64 MiB"):
        read_state(Path("bomb.state"))
