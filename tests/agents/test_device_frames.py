"""The GPU's path. Where there is none, the CPU stands in for one and its copies are counted."""

import numpy as np
import pytest
import torch

from retrorig import Step
from retrorig.agents import devices
from retrorig.agents.dqn import device_frames
from retrorig.agents.dqn.batch import unmoved_batch
from retrorig.agents.dqn.device_frames import DeviceFrames
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.buffers.frames import FrameStore
from retrorig.buffers.sequences import SequenceBuffer
from retrorig.buffers.transitions import TransitionBuffer
from retrorig.config.learner import LearnerConfig
from retrorig.envs.stack import stacked_shapes
from retrorig.observations import FEATURES, PIXELS
from retrorig.records import Experience, PolicyInput, PolicyState

CPU = torch.device("cpu")
DEVICES = [CPU, pytest.param(torch.device("cuda"), marks=pytest.mark.gpu)]
SHAPES = {PIXELS: (1, 21, 21), FEATURES: (3,)}
FRAME_BYTES = 21 * 21 + 3 * 4
WORKERS, STACK = 3, 3
DRQN = {"algo": "drqn", "sequence_steps": 3, "burn_in_steps": 2, "lstm_units": 4}


@pytest.fixture
def copies(monkeypatch):
    """Treat every device as a GPU, and list the bytes of each copy to it."""
    sizes, moved = [], devices.moved

    def counted(array, device):
        sizes.append(array.nbytes)
        return moved(array, device).clone()

    monkeypatch.setattr(devices, "moved", counted)
    monkeypatch.setattr(devices, "runs_ahead", lambda _: True)
    monkeypatch.setattr("retrorig.agents.dqn.learner.runs_ahead", lambda _: True)
    monkeypatch.setattr(device_frames, "free_bytes", lambda _: 2**30)
    return sizes


class Play:
    """Random steps, in which some workers sit out, into a buffer that soon wraps around."""

    def __init__(self, padding="repeat", **settings):
        small = {"hidden_units": 8, "batch_size": 32, "n_step": 2, "precision": "float32"}
        self.config = LearnerConfig(**small, fused=False, **settings)
        self.rng = np.random.default_rng(0)
        store = FrameStore(SHAPES, STACK, WORKERS, 20 * WORKERS, padding=padding)
        kind = SequenceBuffer if self.config.recurrent else TransitionBuffer
        self.buffer = kind(store, self.config, np.random.default_rng(1))
        self.buffer.begin(range(WORKERS), self.frames(WORKERS))

    def frames(self, count):
        pixels = self.rng.integers(1, 256, (count, *SHAPES[PIXELS]), dtype=np.uint8)
        return {PIXELS: pixels, FEATURES: self.rng.random((count, 3), np.float32)}

    def play(self, steps):
        for _ in range(steps):
            workers = np.flatnonzero(self.rng.random(WORKERS) < 0.8)
            count = len(workers)
            last, ended = self.frames(count), self.rng.random(count) < 0.15
            finals = [{name: part[i] for name, part in last.items()} for i in range(count)]
            step = Step(self.frames(count), np.ones(count), ended, ended & False, finals, [])
            self.buffer.add(Experience(workers, workers % 2, step, PolicyState()))

    def learner(self, device=CPU):
        return QLearner(make_network(stacked_shapes(SHAPES, STACK), 2, self.config, 0, device))


def tensors_of(record):
    found = []
    devices.mapped(record, torch.Tensor, lambda tensor: found.append(tensor.cpu()))
    return found


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("padding", ["repeat", "zeros"])
@pytest.mark.parametrize("settings", [{}, DRQN], ids=["dqn", "drqn"])
def test_batches_are_those_of_the_buffer_itself(settings, padding, device, copies, monkeypatch):
    monkeypatch.setattr(device_frames, "_MOST_COPIED_BYTES", 7 * FRAME_BYTES)
    own, other = Play(padding, **settings), Play(padding, **settings)
    frames, ensemble = DeviceFrames(own.buffer.store, device), own.config.ensemble
    for steps in (15, 0, 1, 3, 45, 2, 19):
        own.play(steps)
        other.play(steps)
        found = frames.complete(unmoved_batch(own.buffer.sample(32, frames.slots), ensemble))
        arrays = unmoved_batch(other.buffer.sample(32), ensemble)
        wanted = devices.mapped(arrays, np.ndarray, torch.as_tensor)
        torch.testing.assert_close(tensors_of(found), tensors_of(wanted), rtol=0, atol=0)


@pytest.mark.parametrize("settings", [{}, DRQN], ids=["dqn", "drqn"])
def test_an_update_copies_its_batch_once_and_only_the_frames_that_are_new(settings, copies):
    play = Play(**settings)
    learner = play.learner()
    play.play(30)
    learner.learn(play.buffer)
    before = play.buffer.store.newest.sum()
    copies.clear()
    learner.learn(play.buffer)
    play.play(4)
    learner.learn(play.buffer)
    without_frames, with_frames = copies
    new_frames = play.buffer.store.newest.sum() - before
    assert round((with_frames - without_frames) / FRAME_BYTES) == new_frames > 0


@pytest.mark.parametrize("settings", [{}, DRQN], ids=["dqn", "drqn"])
def test_a_step_of_acting_is_one_copy(settings, copies):
    play = Play(**settings)
    play.play(5)
    inputs = PolicyInput(play.buffer.observations(4), np.ones(4, bool), *np.zeros((2, 4), int))
    values, _ = QPolicy(play.learner().network).values(inputs, None)
    assert (values.shape, len(copies)) == ((4, 1, 2), 1)


def test_frames_that_do_not_fit_stay_behind_and_the_weights_are_the_same(copies, monkeypatch):
    def trained():
        play = Play()
        learner = play.learner()
        for _ in range(3):
            play.play(12)
            learner.learn(play.buffer)
        return learner.network.state_dict(), copies[-1]

    weights, sent = trained()
    monkeypatch.setattr(device_frames, "free_bytes", lambda _: 100 * FRAME_BYTES)
    other_weights, sent_with_stacks = trained()
    assert sent < 2 * 32 * STACK * FRAME_BYTES < sent_with_stacks
    torch.testing.assert_close(weights, other_weights, rtol=0, atol=0)


@pytest.mark.parametrize("settings", [{}, DRQN], ids=["dqn", "drqn"])
def test_an_update_from_the_devices_frames_reads_nothing_back(settings, copies):
    """Tensors on the meta device have no values, so whatever would wait for one raises."""
    play = Play(optimizer="rmsprop", prioritized=False, **settings)
    learner = play.learner(torch.device("meta"))
    for _ in range(2):
        play.play(12)
        learner.learn(play.buffer)
    assert (learner.updates, len(copies)) == (2, 2)
