"""What is copied from demos, on a task of one step: action 0 pays as told, and action 1 pays 1."""

import numpy as np
import torch
from plain_learner import plain

from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.buffers.demos import DemoBuffer
from retrorig.observations import FEATURES
from retrorig.records import Demo, Step

SHAPES = {FEATURES: (2,)}
HERE, THERE = ({FEATURES: seen[None]} for seen in np.eye(2, dtype=np.float32))
CONFIG = plain(network="mlp", hidden_units=16, n_step=1, batch_size=8, learning_rate=0.01)


def episode(obs, action, reward, lost=False):
    last = {FEATURES: obs[FEATURES][0]}
    step = Step(obs, np.float32([reward]), np.ones(1, bool), np.zeros(1, bool), [last], [])
    return Demo("", obs, [(action, step)], 1, [], lost)


def held(*episodes):
    return DemoBuffer(episodes, SHAPES, 1, CONFIG, np.random.default_rng(0))


def pretrained(*episodes, share=0.25):
    config = CONFIG.replace(demo_share=share)
    network = make_network(SHAPES, 2, config, 0, torch.device("cpu"))
    learner = QLearner(network, demos=held(*episodes))
    for _ in range(60):
        learner.learn_from_demos()
    return learner


def lead(learner, obs):
    """Return how far the value of action 0 is above that of action 1."""
    values = learner.network({FEATURES: torch.tensor(obs[FEATURES])}).detach().flatten()
    return float(values[0] - values[1])


def test_a_weak_demo_is_copied_until_the_agent_does_better_and_a_good_one_for_good():
    def lead_after_play(gives_way):
        learner = pretrained(episode(HERE, 0, 0.25), episode(THERE, 0, 1), share=0.5)
        assert min(lead(learner, HERE), lead(learner, THERE)) > 0.7
        learner.load_state_dict(learner.state_dict() | {"margin_gives_way": gives_way})
        own = held(episode(HERE, 1, 1), episode(THERE, 1, 0)).buffer
        for _ in range(150):
            learner.learn(own)
        assert lead(learner, THERE) > 0.7
        return lead(learner, HERE)

    assert lead_after_play(gives_way=True) < -0.5
    assert lead_after_play(gives_way=False) > 0.5


def test_a_demo_that_does_better_on_the_whole_is_copied_in_its_unlucky_steps_too():
    steps = episode(HERE, 0, 0.25).steps * 2 + episode(HERE, 0, 4).steps
    learner = pretrained(Demo("", HERE, steps, 3, []))
    margins = []
    for reward in (1, 2):  # The demo's mean is 1.5.
        own = held(episode(HERE, 1, reward)).buffer
        assert own.store.recent_pace() == reward
        margins.append(learner._with_demos(None, 8, own.store.recent_pace()).demo_values)
    assert [set(margin.tolist()) for margin in margins] == [{np.inf}, {-np.inf}]


def test_a_lost_match_is_not_copied():
    learner = pretrained(episode(HERE, 0, -1, lost=True), episode(THERE, 0, -1))
    assert lead(learner, HERE) < 0 < 0.7 < lead(learner, THERE)


def test_each_step_knows_its_discounted_return_and_a_cut_episode_goes_on_alike():
    def steps(ending):
        flags = [(False, False), ending]
        last = [{FEATURES: HERE[FEATURES][0]}]
        return [(0, Step(HERE, np.ones(1), *np.array(f)[:, None], last, [])) for f in flags]

    ended, cut = (held(Demo("", HERE, steps(e), 2, [])) for e in ((True, False), (False, True)))
    np.testing.assert_allclose(ended.values[:2], [1.99, 1])
    np.testing.assert_allclose(cut.values[:2], [100, 100], rtol=1e-5)
