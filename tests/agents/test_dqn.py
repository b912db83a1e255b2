import numpy as np
import pytest
import torch

from retrorig import InputError
from retrorig.agents.devices import pick_device
from retrorig.agents.dqn import DQN
from retrorig.agents.losses import q_targets, td_loss
from retrorig.agents.networks import make_network
from retrorig.agents.policy import epsilon_at
from retrorig.config.learner import LearnerConfig
from retrorig.records import PIXELS, Batch
from retrorig.training.checkpoint import load_checkpoint, save_checkpoint

CPU = torch.device("cpu")
SHAPES = {PIXELS: (2, 42, 42)}


def learner(seed=0, device=CPU, **settings):
    config = LearnerConfig(**{"network": "small", "hidden_units": 16} | settings)
    return DQN(make_network(SHAPES, 3, config, seed, device), config)


def batch(seed=0):
    rng = np.random.default_rng(seed)
    obs, after = ({PIXELS: rng.integers(255, size=(8, 2, 42, 42), dtype=np.uint8)} for _ in "ab")
    reward = rng.normal(size=8).astype(np.float32) * 3
    return Batch(obs, rng.integers(3, size=8), reward, np.full(8, 0.9, np.float32), after)


def weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


def trained(dqn, steps=range(6)):
    for seed in steps:
        dqn.update(batch(seed))
    return weights(dqn.network)


def test_targets_by_hand():
    online, target = torch.tensor([[1.0, 9], [9, 1]]), torch.tensor([[100.0, 4], [50, 60]])
    reward, discount = torch.tensor([1.0, 2]), torch.tensor([0.5, 0])
    assert q_targets(reward, discount, online, target).tolist() == [3, 2]
    assert q_targets(reward, discount, target, target).tolist() == [51, 2]


def test_huber_loss_by_hand():
    assert td_loss(torch.tensor([0.5, 3]), torch.zeros(2), 1.0) == (0.125 + 2.5) / 2


def test_dueling_values_average_to_the_state_value():
    network = learner().network
    torch.nn.init.zeros_(network.value.weight)
    torch.nn.init.constant_(network.value.bias, 7)
    torch.nn.init.constant_(network.advantage.bias, 100)
    values = network({PIXELS: torch.from_numpy(batch().obs[PIXELS])})
    assert values.mean(1).tolist() == pytest.approx([7] * 8, abs=1e-4)


def test_centring_hides_a_still_background_from_both_networks():
    def values(background):
        dqn, seen = learner(), batch()
        seen.obs[PIXELS][:] = seen.obs[PIXELS] // 2 + background
        dqn.calibrate(seen)
        obs = {PIXELS: torch.from_numpy(seen.obs[PIXELS])}
        return torch.cat([dqn.network(obs), dqn.target(obs)])

    assert torch.allclose(values(0), values(100), atol=1e-5)


def test_the_nature_network_has_its_published_size():
    network = make_network({PIXELS: (4, 84, 84)}, 18, LearnerConfig(dueling=False), 0, CPU)
    assert len(weights(network)) == 1_693_362


@pytest.mark.parametrize(
    "change",
    [
        {"double_q": False},
        {"huber_delta": 5},
        {"max_gradient_norm": 0.001},
        {"optimizer": "rmsprop"},
        {"weight_decay": 0.1},
        {"learning_rate": 1e-3},
        {"pixel_scaling": "none"},
    ],
    ids=str,
)
def test_each_option_changes_what_is_learned(change):
    assert torch.equal(trained(learner()), trained(learner()))
    assert not torch.equal(trained(learner(**change)), trained(learner()))


@pytest.mark.parametrize("tau", [1, 0.25])
def test_the_target_moves_only_at_a_sync_and_by_tau(tau):
    dqn = learner(target_tau=tau)
    before, online = weights(dqn.target), trained(dqn)
    assert torch.equal(weights(dqn.target), before)
    dqn.sync_target()
    assert torch.allclose(weights(dqn.target), before + tau * (online - before), atol=1e-7)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_a_learner_carries_on_from_a_checkpoint_exactly(tmp_path, optimizer):
    first, second = learner(optimizer=optimizer), learner(1, optimizer=optimizer)
    trained(first)
    save_checkpoint(tmp_path / "c", first.state_dict())
    second.load_state_dict(load_checkpoint(tmp_path / "c"))
    assert torch.equal(trained(first), trained(second))
    assert second.updates == 12


@pytest.mark.parametrize(("schedule", "half"), [("linear", 0.505), ("exponential", 0.1)])
def test_epsilon_schedules(schedule, half):
    config = LearnerConfig(epsilon_schedule=schedule, epsilon_decay_steps=100)
    found = [epsilon_at(step, config) for step in (0, 50, 100, 999)]
    assert found == pytest.approx([1, half, 0.01, 0.01])


@pytest.mark.parametrize(
    ("gpus", "mps", "wanted"), [(2, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_prefers_a_gpu(monkeypatch, gpus, mps, wanted):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device("auto").type == wanted
    with pytest.raises(InputError, match="no device"):
        pick_device("cuda:7")


@pytest.mark.skipif(pick_device("auto") == CPU, reason="needs a GPU")
def test_a_gpu_learns_what_the_cpu_does():
    on_gpu = trained(learner(device=pick_device("auto"))).cpu()
    assert torch.allclose(on_gpu, trained(learner()), atol=2e-3)
