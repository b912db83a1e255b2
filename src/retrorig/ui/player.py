"""An agent that plays in this process, at a chosen strength."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.config.resolve import with_stack_default
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.build import BuiltEnv, TimeStep
from retrorig.envs.stack import FrameStack
from retrorig.errors import InputError, RetrorigError
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.models import is_model_file
from retrorig.evaluation.policy import TrainedPolicy
from retrorig.evaluation.trained import TrainedAgent, open_agent
from retrorig.records import RANDOM, PolicyState
from retrorig.store.requests import current_policy
from retrorig.store.run import Run
from retrorig.tasks.versus import check_two_sided, takes_pairs, versus_states
from retrorig.ui.strength import HUMAN_REACTION_FRAMES, Handicap, Strength

_IDLE_ACTIONS = ("N", "NOOP")


def open_current(
    name: str, checkpoint: str, settings: Mapping[str, Any], trust_code: bool
) -> TrainedAgent:
    """Open an agent. Of a run in progress, the latest is the one that it has at this moment."""
    run = None if name == RANDOM or is_model_file(name) else Run.of_agent(name)
    with ExitStack() as stack:
        if run and checkpoint == "latest":
            with suppress(RetrorigError, OSError):  # It has ended, or is somebody else's.
                checkpoint = str(stack.enter_context(current_policy(run)))
        return open_agent(run or name, checkpoint, dict(settings), trust_code)


def open_opponent(
    name: str,
    checkpoint: str,
    settings: Mapping[str, Any],
    trust_code: bool,
    persons_side: str | None,
    strength: Strength,
) -> TrainedAgent:
    """Open an agent to fight a person: on a state with two human players, at its reaction time."""
    if name != RANDOM and not is_model_file(name):
        check_two_sided(Run.of_agent(name).config(trust_code).env, Path(name).name)
    side = "right" if persons_side == "left" else "left"
    own = {"states": (), **settings, "side": side, "episode": "match"}
    agent = open_current(name, checkpoint, own, trust_code)
    changes: dict[str, Any] = {}
    if not own["states"]:
        check_two_sided(agent.config.env)
        changes["states"] = versus_states(agent.game, ())[0].reference
    if strength == "human":
        changes["reaction_frames"] = max(agent.config.env.reaction_frames, HUMAN_REACTION_FRAMES)
    agent = replace(agent, config=agent.config.replace(**changes), faces_player=True)
    for state in agent.states:
        if not takes_pairs(agent.game.build_spec.rules, state):
            raise InputError(
                f"{state.name} is not a fighter's state with two human players. Name one with "
                "--state, such as Dojo's versus."
            )
    return agent


class Player:
    """Chooses an agent's actions in one environment."""

    def __init__(self, agent: TrainedAgent, env: BuiltEnv, strength: Strength = "full") -> None:
        config = agent.config
        self._env = env
        depth = with_stack_default(agent.game.spec, env.shapes).frame_stack
        self._stack = FrameStack(env.shapes, depth, 1, agent.game.spec.stack_padding)
        agent.fit(self._stack.shapes, env.action_space)
        self._model = agent.policy if isinstance(agent.policy, ForeignPolicy) else None
        self._model_state = PolicyState()
        self._policy = agent.run and TrainedPolicy(agent, config.eval_epsilon, config.seed)
        names = env.action_names
        idle = next((names.index(name) for name in _IDLE_ACTIONS if name in names), None)
        self.handicap = Handicap(strength, len(names), idle, config.seed)
        self._rounds = (0, 0)
        self._full_health = 1

    def act(self, step: TimeStep) -> Any:
        (self._stack.start if step.first else self._stack.push)(0, step.frame)
        if self._model:
            action, self._model_state = self._model.act_alone(
                self._stack.all(), step.first, self._model_state
            )
        elif self._policy:
            action = self._policy.act(self._stack.one(0), step.reward, step.first)
            self._env.recorder.value = self._policy.last_value
        else:
            action = self._env.action_space.sample()
        return self.handicap.change(action) if self._env.action_names else action

    def follow(self) -> None:
        """Tell the handicap how the fight stands. Call it after every step and reset."""
        backend = self._env.base_env.backend
        if not isinstance(backend, FightBackend):
            return
        standing = backend.outcome()
        own, other = standing["health"], standing["opponent_health"]
        self._full_health = max(self._full_health, own, other)
        rounds = (backend.score.rounds, backend.score.rounds_won)
        if rounds[0] > self._rounds[0]:  # A draw counts as lost, or a stalemate would last.
            self.handicap.note_round(agent_won=rounds[1] > self._rounds[1])
        if rounds != self._rounds:
            self.handicap.begin_round()
        if not standing["winner"]:
            self.handicap.note_lead((own - other) / self._full_health)
        self._rounds = rounds
