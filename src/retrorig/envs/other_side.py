"""The second human player of a fight, who plays in the agent's steps."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np

from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.layout import Layout
from retrorig.envs.pipeline import player_pipeline
from retrorig.envs.reaction import DelayedObservation
from retrorig.envs.stock import RetroBaseEnv
from retrorig.observations import PIXELS, REWARD, Parts

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class SecondPlayer:
    """Holds the frame and the reward that a lone agent with this spec would get on that side.

    With wrappers or `buttons` it has `actions` of its own, numbered from `first_action` on.
    """

    def __init__(self, base_env: RetroBaseEnv, spec: "EnvSpec", first_action: int) -> None:
        self._base_env = base_env
        self._backend = backend = cast(FightBackend, base_env.backend)
        self._weights = spec.fight
        self._observe = partial(backend.observe_as, spec, True)
        self.pipeline = player_pipeline(backend, spec, backend.space_of(spec), opponent=True)
        space = self.pipeline.space
        self.actions = range(len(backend.action_names))
        self.wrappers = None
        if spec.wrappers or spec.buttons != "auto":
            from retrorig.envs.lockstep import Lockstep  # Others need not load greenlet.

            self.wrappers = Lockstep(base_env, spec, space)
            self.actions = range(first_action, first_action + self.wrappers.action_map.count)
            space = self.wrappers.env.observation_space
        self._layout = Layout(space, spec, self.pipeline.space)
        self.shapes = self._layout.shapes
        self.delayed = None
        if spec.reaction_frames or base_env.delayed:  # Otherwise it shares the agent's screen.
            self.delayed = DelayedObservation(backend, spec, self._observe)
        self._latest: tuple[Any, float] | None = None
        self.game_return = self._earned = 0.0

    @property
    def frame(self) -> Parts:
        """The newest frame with its REWARD, or nothing until there has been one."""
        latest = self.wrappers.latest if self.wrappers else self._latest
        return self._layout(latest[0]) | {REWARD: np.array([latest[1]])} if latest else {}

    def begin(self, screen: np.ndarray | None) -> None:
        if self.delayed:
            self.delayed.begin()
        self._latest = self._observation(screen), 0.0
        self.game_return = 0.0
        self._earned = self._backend.earned_by_opponent(self._weights)
        if self.wrappers:
            self.wrappers.begin(self._latest[0], self._info())

    def after_step(self, screen: np.ndarray | None, terminated: bool, truncated: bool) -> None:
        earned = self._backend.earned_by_opponent(self._weights)
        reward = earned - self._earned
        self._earned = earned
        self.game_return += reward
        self._latest = self._observation(screen), self.pipeline.reward(reward)
        if self.wrappers:
            self.wrappers.show((*self._latest, terminated, truncated, self._info()))

    def _observation(self, screen: np.ndarray | None) -> Any:
        obs = self.delayed.due if self.delayed else self._observe(screen)
        return self.pipeline.observation(obs, self._base_env.np_random)

    def _info(self) -> dict[str, Any]:
        return self._backend.info(1 - self._backend.player) | {"state": self._base_env.state.name}


class OtherSide(gymnasium.Wrapper):
    """Keeps a second player for each of the opponents' specs up to date, while two humans play."""

    def __init__(self, base_env: RetroBaseEnv, specs: Sequence["EnvSpec"]) -> None:
        super().__init__(base_env)
        self._base_env = base_env
        self.players: list[SecondPlayer] = []
        for spec in specs:
            taken = max([len(base_env.action_names), *(one.actions.stop for one in self.players)])
            self.players.append(SecondPlayer(base_env, spec, taken))
        if any(spec.observation in ("pixels", "both") for spec in specs):
            base_env.drawn_frames = base_env.drawn_frames or 1
        self._playing: Sequence[SecondPlayer] = ()
        self._acting: SecondPlayer | None = None

    def choose(self, action: int | None) -> None:
        """Hold the opponent's action from now on. Its number tells whose wrappers take it."""
        self._acting = None
        for player in self.players:
            if player.wrappers and action is not None and action in player.actions:
                self._acting = player
                player.wrappers.choice = player.actions.index(action)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        base_env = self._base_env
        obs, info = base_env.reset(seed=seed, options=options)
        self._playing = self.players if cast(FightBackend, base_env.backend).is_versus else ()
        delays = (base_env.delayed, *(player.delayed for player in self._playing))
        base_env.delays = [delayed for delayed in delays if delayed]
        for player in self._playing:
            player.begin(_screen(obs))
        return obs, info

    def step(self, action: Any) -> Transition:
        for player in self._playing:
            pending_action = player.wrappers.pending_action() if player.wrappers else None
            if player is self._acting:
                self._base_env.opponent_action = pending_action
            player.pipeline.before_step()
        obs, _, terminated, truncated, _ = transition = self.env.step(action)
        for player in self._playing:
            player.after_step(_screen(obs), terminated, truncated)
        return transition


def _screen(obs: Any) -> np.ndarray | None:
    return obs.get(PIXELS) if isinstance(obs, dict) else obs if obs.ndim == 3 else None
