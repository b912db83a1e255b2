import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import rows

import retrorig
from retrorig.agents.networks import make_network
from retrorig.agents.onnx import onnx_bytes
from retrorig.agents.policy import QPolicy
from retrorig.config.learner import LearnerConfig
from retrorig.records import PolicyInput, PolicyState
from retrorig.store.agent_file import SHIPPED_AGENTS, AgentNotes

BRIEF = {"workers": 1, "buffer_size": 999, "max_episode_steps": 30}


def test_an_exported_agent_scores_as_its_deleted_run_did_and_goes_wherever_a_run_does(cli):
    retrorig.train(BRIEF, states="level1@7", steps=100, learning_starts=20, out="r")
    before = retrorig.evaluate("r", episodes=2)
    cli("export", "r", "--out", "mine.safetensors")
    shutil.rmtree("r")
    assert retrorig.evaluate("mine.safetensors", episodes=2) == before
    retrorig.train(BRIEF, init_from="dojo", against="mine.safetensors", steps=62, out="next")
    assert rows("next/episodes.jsonl")[0]["rival"] == "mine"
    assert retrorig.load_policy("mine.safetensors").spec.frame_stack == 3


def test_the_shipped_agent_is_small_and_wins():
    assert SHIPPED_AGENTS["dojo"].stat().st_size < 4_000_000
    assert retrorig.evaluate("dojo", states="level4", episodes=4, workers=2)["win_rate"] >= 0.75


def test_a_damaged_foreign_or_newer_file_is_refused(cli):
    whole = SHIPPED_AGENTS["dojo"].read_bytes()
    with safe_open(SHIPPED_AGENTS["dojo"], "np") as file:
        metadata, tensors = file.metadata(), load_file(SHIPPED_AGENTS["dojo"])
    save_file(tensors, "newer", metadata | {"agent": json.dumps({"format_version": 9})})
    save_file(tensors, "edited", metadata | {"notes": metadata["notes"].replace("1", "2", 1)})
    save_file(tensors, "foreign")
    torch.save({}, "pickle")
    Path("cut").write_bytes(whole[:-9])
    Path("flipped").write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    assert "Upgrade retrorig" in cli("eval", "newer", status=2)
    for name in ("edited", "foreign", "pickle", "cut", "flipped"):
        assert f"{name} is damaged" in cli("eval", name, status=2)


@pytest.mark.parametrize("part", ["agent", "notes", "config", "retrorig", "tree"])
def test_a_file_with_a_deeply_nested_part_is_refused(part, cli):
    with safe_open(SHIPPED_AGENTS["dojo"], "np") as file:
        metadata = file.metadata()
    nested = "[" * 100_000 + "]" * 100_000
    if part == "config":
        notes = replace(AgentNotes.read(SHIPPED_AGENTS["dojo"]), config=f"seed = {nested}".encode())
        metadata |= notes.metadata()
    else:  # The checksums are right, so that the text is really parsed.
        checksum = {"checksum": zlib.crc32(nested.encode())}
        if header := {"notes": "agent", "tree": "retrorig"}.get(part):
            metadata[header] = json.dumps(json.loads(metadata[header]) | checksum)
        metadata[part] = nested
    save_file({}, "nested", metadata)
    assert "nested" in cli("eval", "nested", status=2)


def test_a_first_version_file_with_an_endless_key_is_refused(cli):
    metadata = AgentNotes(b"a." * 200_000 + b"a = 1", {}, {}, None).metadata()
    header = json.loads(metadata["agent"]) | {"format_version": 1}
    save_file({}, "dotted", metadata | {"agent": json.dumps(header)})
    assert "dotted" in cli("eval", "dotted", status=2)


@pytest.mark.parametrize(
    "settings",
    [
        {"network": "deep-axes", "squash_values": True, "mask_blanks": True},
        {"network": "conv-axes", "value_bins": 32, "factored_actions": True},
        {"algo": "drqn", "heads": 3, "prior_scale": 1},
    ],
    ids=str,
)
def test_onnxruntime_chooses_the_same_actions(settings):
    config, rng = LearnerConfig(hidden_units=16, **settings), np.random.default_rng(0)
    network = make_network(
        {"pixels": (2, 36, 36), "features": (3,)}, 5, config, 0, torch.device("cpu")
    )
    network.learned.encoders["pixels"].centre_on(torch.rand(9, 2, 36, 36) * 255)
    for weight in network.learned.heads.out.parameters():
        weight.data *= 100
    exported = onnx_bytes(network, {})
    for private in (Path(retrorig.__file__).parent, Path(torch.__file__).parent, "networks.py"):
        assert str(private).encode() not in exported
    session = onnxruntime.InferenceSession(exported)
    state, hidden = PolicyState(), np.zeros((7, 256), np.float32)
    for step in range(4):
        obs = {"pixels": rng.integers(255, size=(7, 2, 36, 36), dtype=np.uint8)}
        obs["pixels"][:3, step % 2] = 0
        obs["features"] = rng.normal(size=(7, 3)).astype(np.float32) * 3
        first = (rng.random(7) < 0.2) | (step == 0)
        inputs = PolicyInput(obs, first, rng.integers(5, size=7), rng.random(7, np.float32))
        given = obs | vars(inputs) | {"hidden": hidden}
        actions, values, *after = session.run(
            None, {i.name: given[i.name] for i in session.get_inputs()}
        )
        output = QPolicy(network).act(inputs, state)
        assert actions.tolist() == output.actions.tolist()
        np.testing.assert_allclose(
            values, QPolicy(network).values(inputs, state.hidden)[0].mean(1), rtol=1e-3, atol=1e-3
        )
        state = output.policy_state
        for hidden in after:
            np.testing.assert_allclose(hidden, state.hidden, atol=1e-4)
