"""Targets, losses and ways of acting, against numbers worked by hand."""

import math

import numpy as np
import pytest
import torch
from plain_learner import plain
from torch import tensor

from retrorig.agents import losses
from retrorig.agents.bins import Bins
from retrorig.agents.ensemble import Spread, bonuses, bootstrap_masks, first_spreads, scores
from retrorig.agents.noise import divergence, wanted_divergence

# One state, two heads, three actions. The spreads over heads are 1, 3 and 0.
HEADS = tensor([[[4.0, 0, 1], [2, 6, 1]]])


def close(found, expected):
    torch.testing.assert_close(found, tensor(expected, dtype=found.dtype))


def test_double_q_takes_the_choosers_action_at_the_valuers_price():
    online, target = tensor([[[1.0, 9]], [[9, 1]]]), tensor([[[100.0, 4]], [[50, 60]]])
    reward, discount = tensor([[1.0], [2]]), tensor([[0.5], [0]])
    close(losses.q_targets(reward, discount, online, target), [[3], [2]])
    close(losses.q_targets(reward, discount, target, target), [[51], [2]])


def test_each_head_bootstraps_from_itself_with_its_own_bonus():
    close(losses.immediate_bonus(HEADS, tensor([1])), [[3]])
    close(bonus := losses.next_bonus(HEADS), [[1, 3]])
    close(losses.q_targets(tensor([[1.0]]), tensor([[0.5]]), HEADS, HEADS, bonus), [[3.5, 5.5]])


def test_the_loss_weighs_items_masks_padding_and_sums_heads():
    each = tensor([[0.125, 2.5], [2.5, 0.5], [99, 99]])
    mask, weight = tensor([[True, False], [True, True], [False, False]]), tensor([[1], [0.5], [1]])
    close(losses.masked_mean(each, weight, mask), (0.125 + 0.5 * 2.5) / 2 + 0.5 * 0.5)


@pytest.mark.parametrize("count", [16, 32, 101])
def test_a_histograms_mean_is_its_value_and_one_beyond_the_range_is_clamped(count):
    bins, values = Bins(count), tensor([-500, -30, -0.01, 0, 0.2, 1, 7, 100])
    means = bins.histogram(values) @ bins.values
    torch.testing.assert_close(means[1:-1], values[1:-1], rtol=2e-3, atol=1e-5)
    assert means[[0, -1]].tolist() == pytest.approx([-100, 100], rel=0.03)


def test_squashing_and_its_inverse():
    close(losses.squash(tensor([3.0, -8, 0])), [1.003, -2.008, 0])
    values = tensor([-5000.0, -0.01, 0, 0.3, 1e5])
    torch.testing.assert_close(losses.unsquash(losses.squash(values)), values, atol=1e-6, rtol=1e-5)


def test_a_sequences_priority_ignores_padding():
    close(losses.sequence_priority(tensor([[1.0], [3], [50]]), tensor([[1], [1], [0]])), [2.9])


def backward(reward, discount, actions, table, bonus):
    columns = (tensor(values, dtype=torch.float)[:, None] for values in (reward, discount))
    table, bonus = tensor(table, dtype=torch.float)[:, None], tensor(bonus)[:, None]
    return losses.backward_targets(*columns, tensor(actions), table, 0.5, bonus)[:, 0]


def test_the_backward_update_diffuses_a_final_reward():
    found = backward([0, 0, 1], [0.9, 0.9, 0], [0, 1, 0], [[0, 0]] * 3, [0.0] * 3)
    close(found, [0.2025, 0.45, 1])


def test_the_backward_update_bootstraps_a_truncation_and_adds_bonuses_off_the_path():
    # y3 = 1 + (4 + 1) / 2. Step 2's best action was not played: y2 = (max(10, 2.75) + 2) / 2.
    # Step 1's was: y1 = max(6 / 2 + 2 / 2, 1) / 2, with no bonus.
    found = backward([0, 0, 1], [0.5] * 3, [1, 0, 1], [[2, 1], [10, 2], [4, 3]], [7.0, 2, 1])
    close(found, [2, 6, 3.5])


def test_ways_of_acting():
    values = np.array([[[3.0, 0, 2.9], [3, 5.8, 2.9], [3, 2.9, 3.1]]])
    assert scores(values, "vote").tolist() == [[1, 1, 1]]
    spread = math.sqrt(2 * 2.9**2 / 3)
    assert scores(values, "ucb")[0, :2] == pytest.approx([3, 2.9 + 0.1 * spread])
    regrets = [0.1 * spread - 0.1, 0.2 * spread]
    ratios = [regrets[0] ** 2 / 1e-5, regrets[1] ** 2 / (math.log(1 + spread**2) + 1e-5)]
    assert -scores(values, "ids")[0, :2] == pytest.approx(ratios)


def test_masks_last_and_are_independent_draws():
    masks = bootstrap_masks(np.arange(0, 80_000, 8), 4, 0.3)
    assert (masks[5] == bootstrap_masks(np.array([40]), 4, 0.3)[0]).all()
    assert masks.mean(0) == pytest.approx([0.3] * 4, abs=0.02)
    assert (masks[:, 0] & masks[:, 1]).mean() == pytest.approx(0.09, abs=0.015)


def test_a_running_spread_is_that_of_everything_counted():
    spread = Spread(*torch.zeros(3))
    spread = spread.including(tensor([[1.0], [3], [100]]), tensor([True, True, False]))
    spread = spread.including(tensor([[8.0]]), tensor([True]))
    close(spread.divide(tensor([[8.0]])), [[8 / np.std([1, 3, 8])]])


@pytest.mark.parametrize(
    ("settings", "immediate", "later"),
    [
        ({"normalise_bonuses": "none"}, [[12], [4]], [[2, 6], [2, 6]]),
        ({}, [[12], [4]], [[1, 3], [1, 3]]),
        ({"backward_update": True}, [[6], [2]], [[1, 3], [1, 3]]),
    ],
)
def test_bonuses_are_weighted_and_normalised_as_set(settings, immediate, later):
    config = plain(heads=2, immediate_bonus=2, next_bonus=1, **settings)
    values = 2 * HEADS.repeat(2, 1, 1)
    found = bonuses(
        values, tensor([1, 0]), values, tensor([True, True]), first_spreads(config), config
    )
    close(found[0], immediate)
    close(found[1], later)


def test_divergences():
    found = divergence(np.log([[0.5, 0.5]]), np.log([[0.8, 0.2]]))
    assert found == pytest.approx(0.5 * math.log(0.5 / 0.8) + 0.5 * math.log(0.5 / 0.2))
    assert wanted_divergence(0.4, 2) == pytest.approx(-math.log(0.8))
