from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from plain_learner import plain

from retrorig import Config, InputError, Step
from retrorig.agents.devices import pick_device
from retrorig.agents.dqn.explorer import QExplorer
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.dqn.loss import Values, dqn_loss, evaluate, find_targets
from retrorig.agents.ensemble import first_spreads
from retrorig.agents.exploration import epsilon_at, worker_epsilons
from retrorig.agents.losses import squash, unsquash
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.agents.stored import policy_tree, read_policy
from retrorig.buffers.build import make_buffer
from retrorig.config.settings import refuse
from retrorig.observations import FEATURES, PIXELS
from retrorig.records import Experience, PolicyInput, PolicyState
from retrorig.store.checkpoint import load_checkpoint, save_checkpoint

CPU = torch.device("cpu")
SHAPES = {PIXELS: (1, 20, 20)}
DRQN = {"algo": "drqn", "sequence_steps": 4, "burn_in_steps": 2, "lstm_units": 8}
ENSEMBLE = {"algo": "ensemble", "heads": 3}
RECIPE = {"network": "conv-axes", "value_bins": 32, "factored_actions": True}


def learner(seed=0, device=CPU, **settings):
    small = {"network": "small", "hidden_units": 16, "batch_size": 8, "buffer_size": 500}
    return QLearner(make_network(SHAPES, 3, plain(**small | settings), seed, device))


def pixels(rng, count=2):
    return rng.integers(255, size=(count, 1, 20, 20), dtype=np.uint8)


def filled(network):
    """A buffer of two workers' random play, and the values seen while acting, by item."""
    rng, policy = np.random.default_rng(0), QPolicy(network)
    buffer = make_buffer(SHAPES, 1, 2, network.config, rng)
    inputs = PolicyInput({PIXELS: pixels(rng)}, np.ones(2, bool), np.zeros(2, int), np.zeros(2))
    buffer.begin([0, 1], inputs.obs)
    state, seen, times = None, {}, np.zeros(2, int)
    for _ in range(60):
        values, state = policy.values(inputs, state)
        seen |= dict(zip(2 * times + [0, 1], values, strict=True))
        actions, reward, ended = (
            rng.integers(3, size=2),
            3 * rng.normal(size=2),
            rng.random(2) < 0.1,
        )
        step = Step(pixels(rng), reward, ended, np.zeros(2, bool), pixels(rng), [])
        buffer.add(Experience(np.arange(2), actions, step, PolicyState(state)))
        inputs = PolicyInput({PIXELS: step.obs}, ended, actions * ~ended, reward * ~ended)
        times += 1 + ended
    return buffer, seen


def weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


def trained(learner):
    buffer = filled(learner.network)[0]
    for _ in range(6):
        learner.learn(buffer)
    return weights(learner.network.learned)


@cache
def repeatably_trained(**settings):
    found = trained(learner(**settings))
    assert torch.equal(found, trained(learner(**settings)))
    return found


@pytest.mark.parametrize("burn_in_steps", [0, 2, 6])
def test_one_unroll_from_the_buffer_equals_acting_step_by_step(burn_in_steps):
    drqn = learner(**DRQN | {"burn_in_steps": burn_in_steps, "heads": 2, "prior_scale": 1})
    with torch.no_grad():
        drqn.network.learned.heads.out.weight *= 100
    buffer, seen = filled(drqn.network)
    batch = buffer.sample(64)
    values = evaluate(drqn.weights, drqn.tensors(batch).seen, drqn.network.config)[1]
    assert not batch.valid.all()
    expected = np.stack([seen[item] for item in batch.item[batch.valid]])
    np.testing.assert_allclose(values.now.detach()[batch.valid], expected, atol=1e-4)
    goes_on = batch.valid & (batch.discount > 0)
    later = [seen.get(item + 2 * 3) for item in batch.item[goes_on]]
    for found, acted in zip(values.next_chooser[goes_on], later, strict=True):
        assert acted is None or np.allclose(found, acted, atol=1e-4)


def test_padding_changes_nothing_and_the_burn_in_gets_no_gradient():
    first, second = (learner(**DRQN, fused=False) for _ in range(2))
    batch = filled(first.network)[0].sample(32)
    outputs = []
    first.network.learned.lstm.register_forward_hook(lambda *call: outputs.append(call[2][1][0]))
    first.update(first.tensors(batch))
    padded = replace(batch, reward=np.where(batch.valid, batch.reward, np.float32(99)))
    second.update(second.tensors(padded))
    assert torch.equal(weights(first.network), weights(second.network))
    assert [state.requires_grad for state in outputs] == [False, True]


@pytest.mark.parametrize("settings", [{}, RECIPE, DRQN, ENSEMBLE], ids=str)
def test_bfloat16_learns_along_the_same_gradient_and_acts_exactly_alike(settings):
    gradients, acted = [], []
    for precision in ("float32", "bfloat16"):
        one = learner(**settings, precision=precision, fused=False)
        buffer, seen = filled(one.network)
        one.learn(buffer)
        gradients.append(torch.cat([p.grad.flatten() for p in one.network.learned.parameters()]))
        acted.append(np.array(list(seen.values())))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
    assert np.array_equal(*acted)


def targets(learner, batch, values):
    return find_targets(values, learner.tensors(batch), {}, learner.network.config)[0]


@pytest.mark.parametrize(
    "settings", [RECIPE, DRQN | ENSEMBLE | {"next_bonus": 1, "mask_probability": 0.5}], ids=str
)
def test_the_loss_changes_nothing_and_is_all_that_an_update_descends(settings):
    one = learner(**settings, max_grad_norm=0, fused=False)
    config, parameters = one.network.config, list(one.network.learned.parameters())
    batch, spreads = one.tensors(filled(one.network)[0].sample(8)), first_spreads(config)
    before = deepcopy((one.state_dict()["network"], spreads))
    first, second = (dqn_loss(one.weights, batch, spreads, config) for _ in range(2))
    torch.testing.assert_close(vars(first), vars(second), rtol=0, atol=0)
    torch.testing.assert_close((one.state_dict()["network"], spreads), before, rtol=0, atol=0)
    assert all(weight.grad is None for weight in parameters)
    assert first.spreads["next"].seen == 3 * batch.valid.sum() * config.ensemble.next_bonus

    gradients = torch.autograd.grad(first.total, parameters)
    assert torch.equal(one.update(batch), first.errors)
    torch.testing.assert_close([weight.grad for weight in parameters], gradients, rtol=0, atol=0)


def test_squashed_targets_discount_the_true_values():
    squashing = learner(squash_values=True)
    batch = filled(squashing.network)[0].sample(8)
    table = squash(torch.full((8, 1, 3), 80.0))
    found = unsquash(targets(squashing, batch, Values(table, table, table)))
    np.testing.assert_allclose(found[:, 0], batch.reward + 80 * batch.discount, atol=1e-3)


def test_advantage_learning_lowers_a_target_by_a_share_of_the_gap_to_the_best_action():
    widening = learner(advantage_learning=0.75)
    batch = filled(widening.network)[0].sample(3)
    batch = replace(
        batch, action=np.arange(3), reward=np.ones(3, "f"), discount=np.full(3, 0.5, "f")
    )
    now, later = torch.tensor([[[2.0, 6, 5]]] * 3), torch.tensor([[[10.0, 0, 0]]] * 3)
    assert targets(widening, batch, Values(now, later, later))[:, 0].tolist() == [3, 6, 5.25]


def test_the_step_size_falls_to_a_half_and_then_a_third():
    dqn = learner(learning_rate=0.6, train_freq=10, rate_halving_steps=20, fused=False)
    buffer, rates = filled(dqn.network)[0], []
    for _ in range(5):
        dqn.learn(buffer)
        rates.append(dqn._optimizer._rule.param_groups[0]["lr"])
    assert rates[::2] == pytest.approx([0.6, 0.3, 0.2])


def test_the_axes_network_sees_a_things_row_and_column_apart():
    encoder = learner(network="axes").network.learned.encoders[PIXELS]

    def seen(y, x):
        picture = torch.zeros(1, 1, 20, 20, dtype=torch.uint8)
        picture[..., y, x] = 255
        return encoder(picture).view(2, -1)

    same = [(seen(4, 6) == other).all(1).tolist() for other in (seen(12, 6), seen(4, 14))]
    assert same == [[True, False], [False, True]]


def test_conv_axes_sees_how_far_apart_two_things_are_wherever_they_stand():
    encoder = learner(network="conv-axes").network.learned.encoders[PIXELS]

    def total_across(*columns):
        picture = torch.zeros(1, 1, 20, 20, dtype=torch.uint8)
        picture[..., 8, columns] = 255
        return encoder(picture).view(22, -1)[10]

    assert torch.allclose(total_across(6, 8), total_across(10, 12), atol=1e-5)
    assert not torch.allclose(total_across(6, 8), total_across(6, 10), atol=1e-2)


@pytest.mark.parametrize("settings", [{}, DRQN, {"heads": 2}], ids=str)
def test_bins_learn_the_mean_of_a_lopsided_return(settings):
    """Huber's loss would settle near the median, 0."""
    dqn = learner(**settings, value_bins=32, learning_rate=0.02, batch_size=32)
    batch = filled(dqn.network)[0].sample(32)
    batch, rng = replace(batch, discount=0 * batch.discount), np.random.default_rng(0)
    for update in range(150):
        paid = 20 * (rng.random(batch.reward.shape) < 0.2)
        dqn.update(dqn.tensors(replace(batch, reward=paid.astype("f"))))
        if update == 99:
            dqn.take_statistics()
    assert dqn.take_statistics()["q"] == pytest.approx(4, abs=0.7)


@pytest.mark.parametrize("names", [("UP", "UP+B", "DOWN"), ("UP", "UPFIRE", "DOWN")], ids=str)
def test_a_factored_action_learns_from_one_that_shares_a_button(names):
    config = plain(network="small", hidden_units=16, dueling=False, factored_actions=True)
    network = make_network(SHAPES, 3, config, 0, CPU, names)
    obs = {PIXELS: torch.from_numpy(pixels(np.random.default_rng(0), 1))}
    (before := network(obs)[0, 0])[0].backward()
    torch.optim.SGD(network.learned.heads.parameters(), 1).step()
    moved = network(obs)[0, 0] - before
    assert (moved / moved[0]).tolist() == pytest.approx([1, 0.85 * 0.5**0.5, 0], abs=1e-3)


def test_each_further_hidden_layer_is_trained():
    deep = learner(hidden_layers=3)
    before = weights(deep.network.learned.deeper)
    trained(deep)
    assert len(before) == 2 * (16 * 16 + 16)
    assert (weights(deep.network.learned.deeper) != before).float().mean() > 0.3


def test_dueling_values_average_to_the_state_value():
    network = learner().network
    torch.nn.init.zeros_(network.learned.heads.out.weight[:1])
    network.learned.heads.out.bias.data = torch.tensor([7.0, 100, 50, 0])
    values = network({PIXELS: torch.from_numpy(pixels(np.random.default_rng(0)))})
    assert values.mean(-1).flatten().tolist() == pytest.approx([7, 7], abs=1e-4)


@pytest.mark.parametrize("blanks", [False, True])
def test_centring_hides_a_still_background_from_every_network(blanks):
    def values(background):
        dqn = learner(**ENSEMBLE, mask_blanks=blanks)
        obs = pixels(np.random.default_rng(0), 8) // 2 + background
        if blanks:
            obs[::2, 0] = obs[:3] = 0
        dqn.calibrate({PIXELS: obs})
        return torch.cat(
            [net({PIXELS: torch.from_numpy(obs)}) for net in (dqn.network, dqn.target)]
        )

    assert torch.allclose(values(0), values(100), atol=1e-5)


@pytest.mark.parametrize(
    ("network", "part", "size"),
    [("nature", "", 1_693_362), ("impala", "learned.encoders", 97_744)],
)
def test_networks_have_their_published_sizes(network, part, size):
    config = plain(network=network, dueling=False, hidden_units=512)
    made = make_network({PIXELS: (4, 84, 84)}, 18, config, 0, CPU)
    assert len(weights(made.get_submodule(part))) == size


def test_the_prior_never_moves_and_sets_the_heads_apart():
    ensemble, plain = learner(**ENSEMBLE, prior_scale=100), learner(**ENSEMBLE, prior_scale=0)
    obs = {PIXELS: torch.from_numpy(pixels(np.random.default_rng(0)))}
    assert ensemble.network(obs).std(1).mean() > 10 * plain.network(obs).std(1).mean()
    before = weights(ensemble.network.prior)
    trained(ensemble)
    assert torch.equal(weights(ensemble.network.prior), before)


def test_normalising_divides_the_torsos_gradient_and_not_the_heads():
    def gradients(normalise):
        ensemble = learner(**ENSEMBLE, normalise_gradients=normalise, max_grad_norm=0)
        ensemble.learn(filled(ensemble.network)[0])
        function = ensemble.network.learned
        return function.hidden.weight.grad, function.heads.hidden.weight.grad

    (torso, heads), (full_torso, full_heads) = gradients(True), gradients(False)
    torch.testing.assert_close((3 * torso, heads), (full_torso, full_heads))


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({"learning_rate": 0.03}, {"double_q": False}),
        ({}, {"huber_delta": 5}),
        ({}, {"advantage_learning": 0.5}),
        (DRQN, {"advantage_learning": 0.5}),
        ({}, {"precision": "bfloat16"}),
        ({}, {"max_grad_norm": 0.001}),
        ({}, {"optimizer": "rmsprop"}),
        ({}, {"weight_decay": 0.1}),
        ({}, {"learning_rate": 1e-3}),
        ({}, {"pixel_scaling": "none"}),
        ({}, {"squash_values": True}),
        ({}, {"prioritized": True}),
        ({"prioritized": True}, {"priority_exponent": 1}),
        ({"prioritized": True}, {"importance_exponent": 0}),
        ({"n_step": 1, "double_q": False}, {"backward_update": True}),
        ({"backward_update": True, **ENSEMBLE}, {"backward_beta": 1}),
        ({"backward_update": True, **ENSEMBLE}, {"next_bonus": 1}),
        (DRQN, {"stored_states": False}),
        (DRQN | {"stored_states": False}, {"burn_in_steps": 0}),
        (DRQN, {"n_step": 1}),
        (DRQN, {"double_q": False}),
        (DRQN, {"squash_values": True}),
        (DRQN, {"prioritized": True}),
        (ENSEMBLE, {"mask_probability": 0.5}),
        (ENSEMBLE, {"prior_scale": 1}),
        (ENSEMBLE, {"immediate_bonus": 1}),
        (ENSEMBLE, {"next_bonus": 0.1}),
    ],
    ids=str,
)
def test_each_option_changes_what_is_learned(base, change):
    assert not torch.equal(trained(learner(**base | change)), repeatably_trained(**base))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"burn_in_steps": 40}, "without algo = drqn"),
        ({"acting": "ucb", "next_bonus": 1}, "acting, next_bonus: has no effect"),
        ({"priority_exponent": 1}, "without prioritized"),
        ({"algo": "ensemble", "heads": 1}, "2 heads"),
        ({"algo": "ensemble", "value_bins": 32}, "a prior's values"),
        ({"value_bins": 3}, "16 or more"),
        ({"algo": "drqn", "backward_update": True}, "whole episodes"),
        ({"backward_update": True, "n_step": 3}, "its own targets"),
        ({"parameter_noise": True, "layer_norm": False}, "needs layer_norm"),
        ({"parameter_noise": True, "algo": "ensemble"}, "choose one"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        refuse(plain(**settings).faults())


@pytest.mark.parametrize("tau", [1, 0.25])
def test_the_target_moves_only_at_a_sync_and_by_tau(tau):
    dqn = learner(tau=tau)
    before, online = weights(dqn.target), trained(dqn)
    assert torch.equal(weights(dqn.target), before)
    dqn.sync_target()
    assert torch.allclose(weights(dqn.target), before + tau * (online - before), atol=1e-7)


@pytest.mark.parametrize(
    "settings", [{}, {"optimizer": "rmsprop"}, DRQN, ENSEMBLE | {"next_bonus": 1}], ids=str
)
def test_a_learner_carries_on_from_a_checkpoint_exactly(tmp_path, settings):
    first, second = learner(**settings), learner(1, **settings)
    trained(first)
    save_checkpoint(tmp_path / "c", first.state_dict())
    second.load_state_dict(load_checkpoint(tmp_path / "c"))
    assert torch.equal(trained(first), trained(second))
    assert second.updates == 12


def inputs_seen(first):
    obs = pixels(np.random.default_rng(0), 1).repeat(len(first), 0)
    return PolicyInput(
        {PIXELS: obs}, np.array(first), np.zeros(len(first), int), np.zeros(len(first))
    )


def test_a_sampled_head_acts_for_a_whole_episode():
    policy = QPolicy(learner(algo="ensemble").network, "sample", np.random.default_rng(0))
    start = policy.act(inputs_seen([True] * 40), PolicyState())
    best = policy.values(inputs_seen([True]), None)[0][0].argmax(1)
    assert start.actions.tolist() == best[start.policy_state.heads].tolist()
    assert len(set(start.actions)) > 1
    kept = (
        policy.act(inputs_seen([False] * 20 + [True] * 20), start.policy_state).policy_state.heads
        == start.policy_state.heads
    )
    assert kept[:20].all()
    assert not kept[20:].all()


def test_noise_lasts_an_episode_and_its_scale_follows_epsilon():
    def noisy(epsilon):
        settings = {"epsilon_start": epsilon, "epsilon_end": epsilon, "parameter_noise": True}
        network = learner(**settings).network
        before, rng = weights(network), np.random.default_rng(0)
        policy = QExplorer(network, Config(learner=network.config, workers=2), range(2), rng)
        state = PolicyState(rngs=[rng, rng])
        values = [policy.act(inputs_seen([not n, True]), state).values for n in range(48)]
        assert torch.equal(weights(network), before)
        return policy.state_dict()["scale"], [len(set(column)) for column in np.transpose(values)]

    assert noisy(0.9) == (pytest.approx(0.01 * 1.01**2), [1, 48])
    assert noisy(1e-9)[0] == pytest.approx(0.01 / 1.01**2)


@pytest.mark.parametrize(("schedule", "half"), [("linear", 0.505), ("exponential", 0.1)])
def test_epsilon_schedules(schedule, half):
    config = plain(epsilon_schedule=schedule, epsilon_decay_steps=100, epsilon_end=0.01)
    found = [epsilon_at(step, config) for step in (0, 50, 100, 999)]
    assert found == pytest.approx([1, half, 0.01, 0.01])


def test_a_spread_gives_each_worker_its_own_final_epsilon():
    found = worker_epsilons(10**9, plain(epsilon_spread=True), 3)
    assert found == pytest.approx([0.4, 0.4**4.5, 0.4**8])


def test_the_backward_update_carries_a_reward_down_a_corridor_in_fewer_updates():
    def updates_needed(**settings):
        config = plain(network="mlp", hidden_units=32, learning_rate=3e-3, **settings)
        shapes, cells = {FEATURES: (12,)}, np.eye(12, dtype=np.float32)
        dqn = QLearner(make_network(shapes, 2, config, 0, CPU))
        buffer = make_buffer(shapes, 1, 1, config, np.random.default_rng(0))
        buffer.begin([0], {FEATURES: cells[:1]})
        for cell in [*range(1, 12), 0] * 3:
            ended = np.array([cell == 0])
            step = Step(cells[[cell]], 1.0 * ended, ended, np.zeros(1, bool), cells[:1], [])
            buffer.add(Experience(np.arange(1), np.ones(1, int), step, PolicyState()))
        while dqn.network({FEATURES: torch.from_numpy(cells[:1])})[0, 0, 1] < 0.5:
            for _ in range(30):
                dqn.learn(buffer)
            dqn.sync_target()
        return dqn.updates

    assert updates_needed(backward_update=True) < 0.7 * updates_needed(n_step=1, double_q=False)


ON_A_GPU = [
    {},
    RECIPE | {"average_steps": 32, "rate_halving_steps": 32},
    DRQN,
    ENSEMBLE | {"next_bonus": 1},
    {"optimizer": "rmsprop"},
    {"backward_update": True},
]


@pytest.fixture
def exact_gpu():
    """By default, cuDNN rounds to 10 bits and sums in any order."""
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield pick_device("cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("settings", ON_A_GPU, ids=str)
def test_a_gpu_learns_what_the_cpu_does(settings, exact_gpu):
    settings = settings | {"prioritized": False}  # They would arrive one update later.
    start, on_cpu = weights(learner(**settings).network.learned), trained(learner(**settings))
    on_gpu = trained(learner(device=exact_gpu, **settings)).cpu()
    assert (on_gpu - on_cpu).norm() < 0.02 * (on_cpu - start).norm()


@pytest.mark.parametrize(
    "settings",
    [
        DRQN,
        ENSEMBLE | {"next_bonus": 1, "mask_probability": 0.5},
        {"backward_update": True, "average_steps": 9},
        RECIPE | DRQN,
    ],
    ids=str,
)
def test_an_update_reads_nothing_back_from_its_device(settings):
    """Tensors on the meta device have no values, so whatever would wait for one raises."""
    buffer = filled(learner(**settings).network)[0]
    remote = learner(device=torch.device("meta"), optimizer="rmsprop", **settings)
    for _ in range(2):
        remote.learn(buffer)
        remote.sync_target()
    assert remote.updates == 2


def test_on_a_gpu_priorities_arrive_one_update_late_and_before_a_checkpoint(monkeypatch):
    def priorities(updates, checkpoint=False):
        dqn = learner(prioritized=True)
        buffer = filled(dqn.network)[0]
        for _ in range(updates):
            dqn.learn(buffer)
        if checkpoint:
            dqn.under_way(buffer)
        return buffer.state_dict()["priorities"]["leaves"].tolist()

    none, one = priorities(0), priorities(1)
    monkeypatch.setattr("retrorig.agents.dqn.learner.runs_ahead", lambda _: True)
    monkeypatch.setattr("retrorig.agents.dqn.device_frames.free_bytes", lambda _: 0)
    assert priorities(1) == none != one == priorities(2) == priorities(1, checkpoint=True)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "settings", [RECIPE | {"prioritized": True}, DRQN, ENSEMBLE | {"next_bonus": 1}], ids=str
)
def test_an_update_never_waits_for_the_gpu(settings):
    on_gpu = learner(device=pick_device("cuda"), precision="auto", **settings)
    buffer = filled(on_gpu.network)[0]
    on_gpu.learn(buffer)
    torch.cuda.set_sync_debug_mode("error")
    try:
        on_gpu.learn(buffer)
        on_gpu.sync_target()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert on_gpu.updates == 2


def test_the_agent_is_a_running_mean_of_the_weights_and_is_what_a_checkpoint_gives(tmp_path):
    one = learner(average_steps=32, train_freq=8, learning_rate=0.01)
    buffer, mean = filled(one.network)[0], 0
    one.calibrate(buffer.observations(20))
    for update in range(1, 41):
        one.learn(buffer)
        share = max(1 / 4, 10 / (update + 9))
        mean = (1 - share) * mean + share * one.network.learned.hidden.weight.detach()
    assert not torch.allclose(mean, one.network.learned.hidden.weight, atol=1e-3)

    save_checkpoint(tmp_path / "c", policy_tree(QPolicy(one.averaged), 0))
    stored = read_policy(tmp_path / "c", Config(learner=one.network.config))[0].network
    for agent in (one.averaged, stored):
        assert torch.allclose(agent.learned.hidden.weight, mean, atol=1e-6)
        assert agent.learned.encoders[PIXELS].mean.mean() > 100


def test_a_temperature_draws_actions_by_the_softmax_of_their_values():
    policy = QPolicy(learner(temperature=0.01).network)
    count, rng = 4000, np.random.default_rng(0)
    obs = {PIXELS: pixels(rng, 1).repeat(count, 0)}
    inputs = PolicyInput(obs, np.ones(count, bool), np.zeros(count, int), np.zeros(count))
    wanted = torch.tensor(policy.values(inputs, None)[0][0, 0] / 0.01).softmax(0).numpy()
    actions = policy.act(inputs, PolicyState(rngs=[rng] * count)).actions
    assert np.bincount(actions) / count == pytest.approx(wanted, abs=0.025)
    assert 0.4 < wanted.max() < 0.95
