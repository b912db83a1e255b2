"""A new algorithm needs a file in agents/, a line beside it, and a word in its settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import CHECKOUT

EXPECTED_SARSA = '''
import torch

from retrorig.agents.dqn import QLearner


class ExpectedSarsa(QLearner):
    """Bootstraps from the epsilon-greedy policy's mean value, and not from the best action's."""

    @torch.no_grad()
    def targets(self, batch, values):
        later, epsilon = values.next_target, self.network.config.epsilon_end
        expected = (1 - epsilon) * later.amax(-1) + epsilon * later.mean(-1)
        reward, discount = (torch.from_numpy(a)[:, None] for a in (batch.reward, batch.discount))
        return reward + discount * expected
'''
USE = """
import retrorig, retrorig.training.train, support

retrorig.training.train.write_report = lambda *_: None
settings = dict(factory=support.TwoChoices, workers=1, n_step=1, gamma=1, lr=3e-3, hidden_units=16)
settings |= dict(epsilon_start=0.5, epsilon_end=0.5, learning_starts=50, target_update_interval=50)
retrorig.train(algo="sarsa", steps=700, out="r", **settings)
retrorig.resume("r", steps=1400, trust_code=True)
policy = retrorig.load_policy("r")
print(policy.act([1, 0]), policy.last_value, policy.act([0, 1]), policy.last_value)
"""


def test_expected_sarsa_is_added_within_agents_and_learns_its_own_values():
    package = shutil.copytree(CHECKOUT / "src" / "retrorig", Path("copy/retrorig").absolute())
    (package / "agents/sarsa.py").write_text(EXPECTED_SARSA)
    for file, old, new in (
        (
            "agents/agent.py",
            "LEARNERS = {",
            "from retrorig.agents.sarsa import ExpectedSarsa\nLEARNERS = {'sarsa': ExpectedSarsa, ",
        ),
        ("config/learner.py", "algo: Literal[", "algo: Literal['sarsa', "),
    ):
        (package / file).write_text((package / file).read_text().replace(old, new))
    env = os.environ | {"PYTHONPATH": f"{package.parent}:{CHECKOUT / 'tests'}"}
    printed = subprocess.check_output([sys.executable, "-c", USE], env=env)
    _, first_value, last_action, last_value = map(float, printed.split())
    # Exploring gets the last choice wrong one time in four. Q-learning would say 1 at the start.
    assert (last_action, round(last_value, 1)) == (1, 1)
    assert abs(first_value - 0.75) < 0.05
