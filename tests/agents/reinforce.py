"""REINFORCE on a vector: an on-policy agent with no values, no epsilon and no replay buffer."""

import numpy as np
import torch

from retrorig.agents.agent import Agent, Explorer, Network, NetworkPolicy
from retrorig.observations import FEATURES, as_parts
from retrorig.records import PolicyOutput


class Logits(Network):
    def __init__(self, shapes, actions, *_):
        super().__init__(shapes, actions)
        self.logits = torch.nn.Linear(shapes[FEATURES][0], actions, bias=False)
        torch.nn.init.zeros_(self.logits.weight)

    def forward(self, features):
        return self.logits(torch.tensor(features)).log_softmax(-1)


class Likeliest(NetworkPolicy):
    def __init__(self, network):
        self.network = network

    def act(self, inputs, policy_state):
        actions = self.network(inputs.obs[FEATURES]).argmax(1).numpy()
        return PolicyOutput(actions, None, policy_state)


class Sampling(Explorer):
    def __init__(self, network, *_):
        self.network = network

    def act(self, inputs, policy_state):
        logits = self.network(inputs.obs[FEATURES]).detach().numpy()
        noise = [rng.gumbel(size=self.network.actions) for rng in policy_state.rngs]
        return PolicyOutput((logits + noise).argmax(1), None, policy_state)


class Reinforce(Agent):
    steps = updates = 0

    def __init__(self, policy, config, *_):
        self.policy = policy
        self.eval_policy = Likeliest(policy.network)
        self._settings = config.learner
        self._seen = [None] * config.workers
        self._under_way = [[] for _ in range(config.workers)]
        self._finished = []

    def begin(self, workers, obs):
        for worker, features in zip(workers, obs[FEATURES], strict=True):
            self._seen[worker] = features.tolist()
            self._under_way[worker] = []

    def observe(self, experience):
        step = experience.step
        for at, worker in enumerate(experience.workers):
            episode = self._under_way[worker]
            episode.append([self._seen[worker], int(experience.actions[at]), step.reward[at]])
            self._seen[worker] = as_parts(step.obs)[FEATURES][at].tolist()
            if step.terminated[at] or step.truncated[at]:
                self._finished.append(episode)
                self._under_way[worker] = []
        self.steps += len(experience.workers)
        if len(self._finished) >= self._settings.batch_size:
            self._learn()

    def _learn(self):
        network = self.policy.network
        returns = np.array([sum(step[2] for step in episode) for episode in self._finished])
        for episode, advantage in zip(self._finished, returns - returns.mean(), strict=True):
            seen, actions, _ = zip(*episode, strict=True)
            (-advantage * network(seen)[range(len(seen)), actions].sum()).backward()
        optimizer = torch.optim.SGD(network.parameters(), self._settings.learning_rate)
        optimizer.step()
        optimizer.zero_grad()
        self._finished = []
        self.updates += 1

    def take_metrics(self):
        return {"updates": self.updates}

    def state_dict(self, to_resume=False):
        return {"own": [self.updates, self._seen, self._under_way, self._finished]}

    def load_state_dict(self, state, lost_buffer):
        self.steps = state["steps"]
        self.updates, self._seen, self._under_way, self._finished = state["own"]


PARTS = Logits, Likeliest, Sampling, Reinforce
