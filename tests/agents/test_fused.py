"""The fused learner against PyTorch, which is the definition of what it must compute."""

import copy
import gc
import os
import pickle
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import torch
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from retrorig import Step
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.fused import library
from retrorig.agents.fused.choice import describe_path, why_not_fused
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.buffers.build import make_buffer
from retrorig.buffers.demos import DemoBuffer
from retrorig.config.learner import LearnerConfig
from retrorig.envs.stack import stacked_shapes
from retrorig.observations import FEATURES, LABELS, PIXELS, RAM
from retrorig.records import Demo, Experience, PolicyInput, PolicyState

pytestmark = pytest.mark.skipif(not library.installed(), reason="There was no C compiler.")
NATIVE = Path(library.__file__).with_name("native")
CPU = torch.device("cpu")
WORKERS = 3
UNSHRUNK = [Phase.explicit, Phase.generate]  # Shrinking a failure would take minutes.
DRQN = {"algo": "drqn", "sequence_steps": 3, "burn_in_steps": 2, "lstm_units": 9, "batch_size": 5}
SPRITES = {"network": "deep-axes", "pixel_scaling": "centred", "value_bins": 0, "side_loss": 0.3}


class Case:
    """A learner's settings and observations, with weights and a buffer of random play."""

    def __init__(self, shapes=None, stack=2, actions=5, demos=False, **options):
        self.frame_shapes = shapes or {PIXELS: (1, 40, 48)}
        if options.get("side_loss"):
            self.frame_shapes = self.frame_shapes | {LABELS: (3,)}
        self.shapes = stacked_shapes(self.frame_shapes, stack)
        self.stack, self.actions, self.demos = stack, actions, demos
        small = {"hidden_units": 24, "batch_size": 9, "buffer_size": 150, "n_step": 2}
        self.options = small | {"precision": "float32"} | options

    def __repr__(self):
        return f"Case({vars(self)})"

    def observations(self, rng, count):
        """Pictures are a still background with a few moving patches, and some frames are blank."""
        obs = {
            name: rng.normal(size=(count, *shape)).astype(np.float32)
            for name, shape in self.shapes.items()
        }
        if shape := self.shapes.get(PIXELS):
            background = np.random.default_rng(0).integers(256, size=shape)
            moving = (rng.random((count, 1, shape[1], 1)) < 0.1) & (obs[PIXELS] > 1)
            pictures = np.where(moving, rng.integers(256, size=obs[PIXELS].shape), background)
            obs[PIXELS] = (pictures * (rng.random((count, shape[0], 1, 1)) > 0.05)).astype(np.uint8)
        return obs

    def buffer(self, seed=0):
        rng, config = np.random.default_rng(seed), LearnerConfig(**self.options)
        buffer = make_buffer(self.frame_shapes, self.stack, WORKERS, config, rng)
        buffer.begin(range(WORKERS), self.observations(rng, WORKERS))
        for _ in range(25):
            obs, ended = self.observations(rng, WORKERS), rng.random(WORKERS) < 0.15
            last = [{name: part[i] for name, part in obs.items()} for i in range(WORKERS)]
            step = Step(obs, rng.normal(size=WORKERS), ended, np.zeros(WORKERS, bool), last, [])
            hidden = rng.normal(size=(WORKERS, 2 * config.drqn.lstm_units)).astype(np.float32)
            actions = rng.integers(self.actions, size=WORKERS)
            buffer.add(Experience(np.arange(WORKERS), actions, step, PolicyState(hidden)))
        return buffer

    def demo_buffer(self, config):
        rng, goes_on = np.random.default_rng(2), np.zeros(1, bool)
        steps = [
            (int(action), Step(self.observations(rng, 1), np.ones(1), goes_on, goes_on, [], []))
            for action in rng.integers(self.actions, size=20)
        ]
        demo = Demo("demo", self.observations(rng, 1), steps, len(steps), [])
        return DemoBuffer([demo], self.frame_shapes, self.stack, config, rng)

    def learner(self, fused=True):
        config = LearnerConfig(**self.options, fused=fused)
        names = ["A", "B", "A+B", "UP", "UP+A", "DOWN", "DOWN+B"][: self.actions]
        network = make_network(self.shapes, self.actions, config, 0, CPU, names, self.stack)
        assert bool(why_not_fused(network)) != fused
        labels = self.shapes.get(LABELS, (0,))[0]
        learner = QLearner(network, labels, self.demo_buffer(config) if self.demos else None)
        learner.calibrate(self.observations(np.random.default_rng(1), 16))
        # No bias is 0 and no gain 1, the values differ, and so do the online and target networks.
        generator = torch.Generator().manual_seed(0)
        with torch.no_grad():
            for weight in (*learner._optimizer.parameters, *learner.target.parameters()):
                spread = 0.3 / weight[0].numel() ** 0.5
                weight += spread * torch.randn(weight.shape, generator=generator)
        return learner

    def inputs(self, count):
        rng = np.random.default_rng(count)
        previous = rng.integers(self.actions, size=count), 3 * rng.normal(size=count)
        return PolicyInput(self.observations(rng, count), rng.random(count) < 0.3, *previous)


@st.composite
def cases(draw):
    def one_of(*values):
        return draw(st.sampled_from(values))

    network = one_of("conv-axes", "deep-axes", "axes", "small", "nature", "mlp")
    sizes = st.integers(36, 50) if network in ("small", "nature") else st.integers(5, 50)
    shapes = {PIXELS: (one_of(1, 3), draw(sizes), draw(sizes))} if network != "mlp" else {}
    if network == "mlp" or one_of(False, True):
        shapes[FEATURES] = (draw(st.integers(1, 20)),)
    options = {
        "network": network,
        "hidden_units": draw(st.integers(3, 70)),
        "hidden_layers": draw(st.integers(1, 3)),
        "batch_size": draw(st.integers(1, 14)),
        "pixel_scaling": one_of("motion", "centred", "unit"),
        "value_bins": one_of(32, 0, 19),
        "max_grad_norm": one_of(10, 0, 0.01),
        "huber_delta": one_of(1, 0.2),
        "side_loss": one_of(0, 0.3),
        "advantage_learning": one_of(0.5, 0),
        "average_steps": one_of(20_000, 0),
        "rate_halving_steps": one_of(0, 20),
        "weight_decay": one_of(0, 5),
    }
    if network == "conv-axes":
        options["channels"] = one_of((24, 16), (8, 8), (16, 32, 8), (8, 16, 8, 24))
    switches = "layer_norm mask_blanks dueling factored_actions double_q squash_values prioritized"
    options |= {name: draw(st.booleans()) for name in switches.split()}
    if one_of(False, False, True):
        options |= DRQN | {"lstm_units": draw(st.integers(1, 20)), "burn_in_steps": one_of(2, 0)}
        options["batch_size"] = draw(st.integers(1, 5))
    stack, actions = draw(st.integers(1, 3)), draw(st.integers(1, 7))
    return Case(shapes, stack, actions, demos=one_of(False, False, True), **options)


def gap(found, wanted, least=1e-3):
    """Return the largest difference, as a share of the largest number."""
    found, wanted = (torch.as_tensor(one).detach().numpy() for one in (found, wanted))
    assert found.shape == wanted.shape
    return np.abs(found - wanted).max() / max(np.abs(wanted).max(), least)


def assert_learns_like_pytorch(case):
    # Adam's usual epsilon would turn the rounding of a gradient near 0 into a whole step.
    case.options |= {"optimizer_epsilon": 1e-2}
    fused, plain = case.learner(), case.learner(fused=False)
    buffers = case.buffer(), case.buffer()
    worst = []
    for _ in range(3):
        fused.load_state_dict(plain.state_dict())
        fused.averaged.load_state_dict(plain.averaged.state_dict())
        buffers[0].load_state_dict(buffers[1].state_dict(), buffers[1].store.length)
        before = copy.deepcopy(plain._optimizer.parameters)
        for learner, buffer in zip((fused, plain), buffers, strict=True):
            learner.learn(buffer)
        assert fused.take_statistics() == pytest.approx(plain.take_statistics(), 1e-3, 1e-4)
        assert gap(*(one.state_dict()["priorities"]["leaves"] * 1.0 for one in buffers)) < 1e-3
        gradients = list(fused._optimizer.gradients.values())
        norm = np.sqrt(sum(np.square(one).sum() for one in gradients))
        clip = min(1, (case.options.get("max_grad_norm", 10) or np.inf) / (norm + 1e-6))
        ours, theirs = fused._optimizer.parameters, plain._optimizer.parameters
        gaps = []
        for gradient, found, wanted, first in zip(gradients, ours, theirs, before, strict=True):
            gaps += [gap(gradient, wanted.grad / clip, 1e-2), gap(found - first, wanted - first)]
        averages = zip(fused.averaged.parameters(), plain.averaged.parameters(), strict=True)
        worst.append(np.max(gaps + [100 * gap(*pair, least=1) for pair in averages]))
    # Now and then, rounding puts one unit on the other side of its ReLU's bend.
    assert np.median(worst) < 2e-3 and np.max(worst) < 0.2


def assert_acts_like_pytorch(case, workers):
    inputs = case.inputs(workers)
    policies = [QPolicy(case.learner(fused).network) for fused in (True, False)]
    hidden = None
    for _ in range(2):
        (values, state), (wanted, hidden) = (policy.values(inputs, hidden) for policy in policies)
        assert gap(values, wanted, least=0.2) < 1e-4
        rounding = 2e-5 * max(1, np.abs(wanted).max())  # Large values come from large sums.
        assert state is None if hidden is None else np.allclose(state, hidden, atol=rounding)


def assert_same(one, other):
    torch.testing.assert_close(one.averaged.state_dict(), other.averaged.state_dict(), **EXACT)
    torch.testing.assert_close(one.state_dict(), other.state_dict(), **EXACT)


EXACT = {"rtol": 0, "atol": 0}
DEFAULTS = [Case(), Case({PIXELS: (3, 40, 48)}, **SPRITES), Case(**DRQN)]


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def trained(learner, buffer, updates):
    for _ in range(updates):
        learner.learn(buffer)
    return learner


@settings(phases=UNSHRUNK)
@given(cases())
@example(Case({PIXELS: (1, 40, 48)}, 3, 7, hidden_units=256, batch_size=64))
def test_losses_gradients_and_weights_are_pytorchs(case):
    assert_learns_like_pytorch(case)


@settings(max_examples=30, phases=UNSHRUNK)
@given(cases(), st.sampled_from([1, 2, 7, 16, 37]))
def test_values_and_hidden_states_are_pytorchs(case, workers):
    assert_acts_like_pytorch(case, workers)


def check_library(path, instructions):
    with patch.object(library, "installed", lambda: library.Library(path, instructions)):
        odd = Case({PIXELS: (1, 37, 41), FEATURES: (3,)}, network="small", hidden_units=45)
        for case in map(copy.deepcopy, [*DEFAULTS, odd]):
            assert_learns_like_pytorch(case)
            assert_acts_like_pytorch(case, 5)


@pytest.mark.parametrize("instructions", ["AVX-512", "AVX2", "plain C"])
def test_each_set_of_instructions_gives_the_same(instructions):
    if instructions not in library.installed().offered:
        pytest.skip(f"This processor lacks {instructions}.")
    check_library(NATIVE / "kernels.so", instructions)


@pytest.mark.skipif(not shutil.which("gcc") or sys.platform != "linux", reason="It needs GCC.")
def test_no_kernel_leaves_its_arrays(tmp_path):
    """The plain kernels get the width of AVX-512's here, so that width is tried on any machine."""
    flags = (NATIVE / "compile_flags.txt").read_text().split()
    flags += ["-O0", "-DLANES=16", "-fsanitize=address"]
    subprocess.run(["gcc", *NATIVE.glob("*.c"), *flags, "-o", tmp_path / "checked.so"], check=True)
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    code = (
        f"import test_fused; test_fused.check_library({str(tmp_path / 'checked.so')!r}, 'plain C')"
    )
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    added = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", code], env=os.environ | added, check=True)


@pytest.mark.parametrize("case", DEFAULTS, ids=["default", "sprites", "drqn"])
def test_the_number_of_threads_changes_no_bit(case):
    case = copy.deepcopy(case)
    case.options["batch_size"] = 23
    first, *others = learners = [case.learner() for _ in range(3)]
    for learner, count in zip(learners, (1, 2, 5), strict=True):
        with threads(count):
            trained(learner, case.buffer(), 4)
    for other in others:
        assert_same(first, other)


def test_a_workers_values_do_not_depend_on_the_others():
    case = Case()
    policy, inputs = QPolicy(case.learner().network), case.inputs(7)
    alone = [policy.values(inputs[at : at + 1], None)[0] for at in range(7)]
    assert np.array_equal(policy.values(inputs, None)[0], np.concatenate(alone))


@pytest.mark.parametrize("stored_by, resumed_by", [(True, True), (True, False), (False, True)])
def test_either_path_goes_on_from_the_others_checkpoint(stored_by, resumed_by):
    case = Case(optimizer_epsilon=1e-2, prioritized=False, side_loss=0.3)
    buffer = case.buffer()
    first = trained(case.learner(stored_by), buffer, 3)
    # It has already recorded its programs, which must see what is loaded.
    second = trained(case.learner(resumed_by), case.buffer(), 1)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    second.averaged.load_state_dict(first.averaged.state_dict())
    trained(second, copy.deepcopy(buffer), 2)
    trained(first, buffer, 2)
    if stored_by == resumed_by:
        assert_same(first, second)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=1e-4, atol=2e-6)


def test_a_policy_follows_its_network_and_a_copy_follows_its_own():
    case = Case()
    learner, inputs = case.learner(), case.inputs(2)
    policy = QPolicy(learner.network)
    before = policy.values(inputs, None)[0]
    copies = copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))
    trained(learner, case.buffer(), 1)
    after = policy.values(inputs, None)[0]
    assert not np.allclose(before, after, atol=1e-3)
    assert np.array_equal(after, QPolicy(learner.network).values(inputs, None)[0])
    assert all(np.array_equal(one.values(inputs, None)[0], before) for one in copies)


@pytest.mark.parametrize("spoil", [lambda x: x[:, :, 1:], lambda x: x / 255, lambda x: x[:1]])
def test_pictures_that_do_not_fit_are_refused_and_never_read(spoil):
    case = Case()
    inputs = case.inputs(2)
    inputs.obs[PIXELS] = spoil(inputs.obs[PIXELS])
    with pytest.raises(ValueError, match=r"uint8 pictures of shape|should be 2 observations"):
        QPolicy(case.learner().network).values(inputs, None)


@pytest.mark.parametrize("case", DEFAULTS, ids=["default", "sprites", "drqn"])
def test_a_weight_that_is_not_finite_reaches_the_loss(case):
    learner = case.learner()
    next(learner.network.parameters()).data[0] = np.nan
    assert np.isnan(trained(learner, case.buffer(), 1).take_statistics()["loss"])


def test_threads_sleep_between_updates_and_end_with_their_learner():
    case, process = Case(), psutil.Process()
    learner, buffer = case.learner(), case.buffer()
    with threads(4):
        trained(case.learner(), buffer, 1)  # PyTorch starts its own threads.
        before = {thread.id for thread in process.threads()}
        trained(learner, buffer, 1)

    def helpers():
        return [thread for thread in process.threads() if thread.id not in before]

    time.sleep(0.3)
    assert len(helpers()) == 3
    assert sum(thread.user_time + thread.system_time for thread in helpers()) < 0.05
    del learner
    gc.collect()
    time.sleep(0.05)
    assert not helpers()


@pytest.mark.parametrize(
    "shapes, options, said",
    [
        (None, {}, "fused, with "),
        (None, {"fused": False}, "PyTorch, as fused is off"),
        (None, {"network": "impala"}, "does not take this network"),
        (None, {"heads": 3}, "does not take several heads"),
        (None, {"optimizer": "rmsprop"}, "does not take rmsprop"),
        (None, {"precision": "bfloat16"}, "does not take bfloat16"),
        ({RAM: (8,)}, {"network": "mlp"}, "does not take these observations"),
    ],
)
def test_the_path_is_named_with_its_reason(shapes, options, said):
    config = LearnerConfig(hidden_units=8, **options)
    assert said in describe_path(make_network(shapes or {PIXELS: (1, 20, 20)}, 2, config, 0, CPU))


def test_a_cpu_that_has_bfloat16_still_gets_the_fused_learner(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    config = LearnerConfig(network="nature", hidden_units=8)
    assert not why_not_fused(make_network({PIXELS: (1, 84, 84)}, 2, config, 0, CPU))


def test_without_the_library_pytorch_learns_and_acts(monkeypatch):
    monkeypatch.setattr(library, "installed", lambda: None)
    case = Case()
    network = make_network(case.shapes, case.actions, LearnerConfig(**case.options), 0, CPU)
    assert "without a C compiler" in describe_path(network)
    assert trained(QLearner(network), case.buffer(), 1).take_statistics()["loss"] > 0
    assert QPolicy(network).values(case.inputs(2), None)[0].shape == (2, 1, case.actions)
