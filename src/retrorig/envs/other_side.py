"""What the second human player of a fight sees and earns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.layout import Layout
from retrorig.envs.pictures import Preprocessor, blanked, stamp
from retrorig.envs.reaction import DelayedObservation
from retrorig.envs.reward import RewardFunction
from retrorig.envs.stock import RetroBaseEnv
from retrorig.observations import FEATURES, PIXELS, RAM, REWARD, Parts, as_public, joined_space

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class View:
    """The frame and the last reward that a lone agent with these settings would get there."""

    def __init__(self, base_env: RetroBaseEnv, spec: "EnvSpec", first_action: int) -> None:
        """With wrappers it has `actions` of its own, numbered from `first_action` on."""
        backend = cast(FightBackend, base_env.backend)
        self._base_env, self._backend, self._spec = base_env, backend, spec
        self._boxes = backend.boxes(spec.observation)
        if PIXELS in self._boxes:
            self._preprocess = Preprocessor(backend.render().shape, spec)
            self._boxes[PIXELS] = spaces.Box(0, 255, self._preprocess.shape, np.uint8)
        space = shown = joined_space(self._boxes)
        self._function = spec.reward and RewardFunction(spec.reward, backend, opponent=True)
        self.actions, self.wrappers = range(len(backend.action_names)), None
        if spec.wrappers:
            from retrorig.envs.lockstep import Lockstep  # Others need not load greenlet.

            self.wrappers = Lockstep(base_env, spec, space)
            self.actions = range(first_action, first_action + self.wrappers.action_map.count)
            shown = self.wrappers.observation_space
        self._layout = Layout(shown, spec, space)
        self.shapes = self._layout.shapes
        # Otherwise it shares the agent's screen.
        apart = spec.reaction_frames or base_env.is_late
        self.delayed = DelayedObservation(backend, spec, self._look) if apart else None
        self._latest: tuple[Any, float] | None = None
        self.game_return = self._earned = 0.0

    @property
    def seen(self) -> Parts:
        """Empty until there has been something to see."""
        latest = self.wrappers.latest if self.wrappers else self._latest
        return self._layout(latest[0]) | {REWARD: np.array([latest[1]])} if latest else {}

    def begin(self, screen: np.ndarray | None) -> None:
        if self.delayed:
            self.delayed.begin()
        self._latest = self._observe(screen), 0.0
        self.game_return, self._earned = 0.0, self._backend.earned_by_opponent(self._spec.fight)
        if self.wrappers:
            self.wrappers.begin(self._latest[0], self._info())

    def before_step(self) -> None:
        if self._function:
            self._function.before_step()

    def after_step(self, screen: np.ndarray | None, terminated: bool, truncated: bool) -> None:
        before, self._earned = self._earned, self._backend.earned_by_opponent(self._spec.fight)
        self.game_return += (reward := self._earned - before)
        reward = self._function.after_step() if self._function else reward
        self._latest = self._observe(screen), np.sign(reward) if self._spec.clip_rewards else reward
        if self.wrappers:
            self.wrappers.show((*self._latest, terminated, truncated, self._info()))

    def _info(self) -> dict[str, Any]:
        return self._backend.info(1 - self._backend.player) | {"state": self._base_env.state.name}

    def _look(self, screen: np.ndarray | None = None) -> Parts:
        backend, parts = self._backend, {}
        if PIXELS in self._boxes:
            if screen is None or backend.layers not in (None, self._spec.layers):
                screen = backend.screen(self._spec.layers)
            parts[PIXELS] = screen
        if FEATURES in self._boxes:
            parts[FEATURES] = backend.features(1 - backend.player)
        if RAM in self._boxes:
            parts[RAM] = self._base_env.get_ram()
        return parts

    def _observe(self, screen: np.ndarray | None) -> Any:
        backend, chance = self._backend, self._spec.blank_probability
        parts = dict(self.delayed.due) if self.delayed else self._look(screen)
        if PIXELS in parts:
            parts[PIXELS] = self._preprocess(parts[PIXELS])
            if FEATURES not in parts:
                stamp(parts[PIXELS], backend.identity(1 - backend.player))
        hidden = chance and self._base_env.np_random.random() < chance
        return as_public(blanked(parts) if hidden else parts)


class OtherSide(gymnasium.Wrapper):
    """Keeps a view for each kind of opponent current, while two humans play."""

    def __init__(self, base_env: RetroBaseEnv, specs: Sequence["EnvSpec"]) -> None:
        super().__init__(base_env)
        self._base_env, self.views = base_env, list[View]()
        for spec in specs:
            taken = max([len(base_env.action_names), *(view.actions.stop for view in self.views)])
            self.views.append(View(base_env, spec, taken))
        if any(spec.observation in ("pixels", "both") for spec in specs):
            base_env.drawn_frames = base_env.drawn_frames or 1
        self._own_delays = list(base_env.delays)
        self._playing: Sequence[View] = ()
        self._acting: View | None = None

    def choose(self, action: int | None) -> None:
        """The opponent's action from now on, as a view numbers it."""
        self._acting, self._base_env.opponent_action = None, action
        for view in self.views:
            if view.wrappers and action is not None and action in view.actions:
                self._acting, view.wrappers.choice = view, view.actions.index(action)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        backend = cast(FightBackend, self._base_env.backend)
        self._playing = self.views if len(backend.scores) == 2 else ()
        self._base_env.delays = [
            *self._own_delays,
            *(v.delayed for v in self._playing if v.delayed),
        ]
        for view in self._playing:
            view.begin(_screen(obs))
        return obs, info

    def step(self, action: Any) -> Transition:
        for view in self._playing:
            pending_action = view.wrappers.pending_action() if view.wrappers else None
            if view is self._acting:
                self._base_env.opponent_action = pending_action
            view.before_step()
        obs, _, terminated, truncated, _ = transition = self.env.step(action)
        for view in self._playing:
            view.after_step(_screen(obs), terminated, truncated)
        return transition


def _screen(obs: Any) -> np.ndarray | None:
    return obs.get(PIXELS) if isinstance(obs, dict) else obs if obs.ndim == 3 else None
