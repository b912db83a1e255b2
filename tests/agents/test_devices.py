"""Choosing a device, with stand-ins for cards that PyTorch counts and cannot use."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

import retrorig
from retrorig.agents import devices
from retrorig.agents.networks import make_network
from retrorig.config.learner import LearnerConfig

TOO_OLD = "CUDA error: no kernel image is available for execution on the device"


class Cards(TorchFunctionMode):
    """The CPU stands in for the working cards. The others fail as a GTX 10 does."""

    def __init__(self, *working):
        self._working = working

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        on_a_card = str(kwargs.get("device")).startswith("cuda")
        if on_a_card and kwargs.pop("device") not in self._working:
            raise RuntimeError(f"{TOO_OLD}\nCUDA kernel errors might be reported later.")
        return function(*args, **kwargs)


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    devices._fault.cache_clear()
    yield
    devices._fault.cache_clear()
    devices._first_working.cache_clear()


def test_auto_takes_the_first_card_that_works_and_a_named_one_must_work(two_cards):
    with Cards("cuda:1"):
        assert devices.pick_device("auto") == torch.device("cuda:1")
        with pytest.raises(retrorig.InputError, match=f"cuda:0: {TOO_OLD}. Use auto or cpu"):
            devices.pick_device("cuda")


def test_with_no_card_that_works_auto_says_why_once_and_all_goes_by_the_cpu(two_cards):
    with Cards(), pytest.warns(UserWarning, match=f"{TOO_OLD}. The CPU is used") as said:
        chosen = retrorig.preset()
    assert len(said) == 1
    assert chosen == retrorig.preset(hardware="cpu")
    assert retrorig.load_policy("dojo").agent.policy.network.device.type == "cpu"


@pytest.mark.parametrize(("device", "channels_last"), [("cpu", True), ("mps", False)])
def test_weights_are_not_channels_last_on_mps(device, channels_last, monkeypatch):
    move = torch.nn.Module.to
    monkeypatch.setattr(torch.nn.Module, "to", lambda self, _, **rest: move(self, "cpu", **rest))
    network = make_network({"pixels": (3, 40, 40)}, 2, LearnerConfig(), 0, torch.device(device))
    assert network.learned.encoders["pixels"].layers[0].weight.is_contiguous() != channels_last
