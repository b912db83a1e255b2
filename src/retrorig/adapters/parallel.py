"""A fight of two players as a PettingZoo parallel environment."""

import copy
from pathlib import Path
from typing import Any

from gymnasium import Space
from pettingzoo import ParallelEnv

from retrorig.config.env import EnvSpec
from retrorig.config.resolve import with_stack_default
from retrorig.envs.actions import ActionMap
from retrorig.envs.backends.fight import SIDES, FightBackend
from retrorig.envs.build import build
from retrorig.envs.opponent_specs import with_opponents
from retrorig.envs.stack import FrameStack
from retrorig.errors import InputError, RetrorigError
from retrorig.observations import REWARD
from retrorig.pool.recording import RecordingSchedule
from retrorig.tasks.opening import open_game
from retrorig.tasks.versus import check_two_sided

BySide = dict[str, Any]


class Fight(ParallelEnv):  # type: ignore[misc]
    """Shows and pays each side of a fight what a lone agent on that side would get."""

    render_mode = "rgb_array"

    def __init__(self, spec: EnvSpec, state: str | Path, record: str | Path | None) -> None:
        check_two_sided(spec)
        game = open_game(spec.replace(side="left"))
        spec = game.spec
        build_spec = game.build_spec
        self._library = game.states
        self._recording = RecordingSchedule(record, 1, False) if record else None
        self._env = env = build(with_opponents(build_spec, [spec]), self._library.get(state))
        assert isinstance(env.base_env.backend, FightBackend)
        self._backend = env.base_env.backend
        (self._right,) = env.second_players
        depth = with_stack_default(spec, env.shapes).frame_stack
        self._stack = FrameStack(env.shapes, depth, len(SIDES), spec.stack_padding)
        self.metadata = env.base_env.metadata | {"name": "retrorig_fight_v0"}
        self.possible_agents = list(SIDES)
        self.agents = list[str]()
        self.action_names = env.action_names
        self._action_map = ActionMap(env.action_space)
        self.observation_spaces = dict.fromkeys(SIDES, self._stack.space)
        self.action_spaces = {side: copy.deepcopy(env.action_space) for side in SIDES}

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[BySide, BySide]:
        self.agents = []
        state = self._library.get(options["state"]) if options and "state" in options else None
        frame, info = self._env.reset(seed=seed, state=state)
        if not self._backend.is_versus:
            raise InputError(
                f"The CPU plays a side of {info['state']}. Name a state with two human players, "
                "such as Dojo's versus."
            )
        if self._recording:
            self._env.recorder.request = self._recording.next(info["state"])
        self.agents = list(SIDES)
        self._right_return = 0.0
        for player, seen in enumerate((frame, self._right.frame)):
            self._stack.start(player, seen or frame)  # Its wrappers may still be starting.
        return self._observations(), _sided(info, info | self._backend.info(1))

    def step(self, actions: BySide) -> tuple[BySide, BySide, BySide, BySide, BySide]:
        if not self.agents:
            raise RetrorigError("No fight is under way. Call reset() first.")
        if set(actions) != set(SIDES):
            raise InputError(f"Give one action each for left and right, not for {list(actions)}.")
        left, right = (self._action_map.number(actions[side]) for side in SIDES)
        step = self._env.advance(self._action_map.action(left), self._right.actions[right])
        info = step.info
        for player, seen in enumerate((step.frame, self._right.frame)):
            self._stack.push(player, seen)
        right_reward = seen[REWARD].item()
        self._right_return += right_reward
        other = info | self._backend.info(1)
        if "result" in info:
            own = self._backend.outcome(1) | {"return": self._right.game_return}
            if "trained_return" in info["result"]:
                own["trained_return"] = self._right_return
            other["result"] = info["result"] | own
            self.agents = []
        rewards = _sided(step.reward, right_reward)
        ends = _sided(step.terminated, step.terminated), _sided(step.truncated, step.truncated)
        return self._observations(), rewards, *ends, _sided(info, other)

    def _observations(self) -> BySide:
        return _sided(self._stack.one(0), self._stack.one(1))

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


def _sided(left: Any, right: Any) -> BySide:
    return dict(zip(SIDES, (left, right), strict=True))
