"""What the second human player of a fight sees and earns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.fight_machine import FightMachine
from retrorig.envs.layout import Layout
from retrorig.envs.pictures import Preprocessor, blanked, stamp
from retrorig.envs.reaction import LateSight
from retrorig.envs.reward import RewardFunction
from retrorig.envs.stock import RetroStepper
from retrorig.observations import FEATURES, PIXELS, RAM, REWARD, Parts, as_public, joined_space

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class View:
    """The frame and the last reward that a lone agent with these settings would get there."""

    def __init__(self, stepper: RetroStepper, spec: "EnvSpec", first_action: int) -> None:
        """With wrappers it has `actions` of its own, numbered from `first_action` on."""
        machine = cast(FightMachine, stepper.machine)
        self._stepper, self._machine, self._spec = stepper, machine, spec
        self._boxes = machine.boxes(spec.fight.observation)
        if PIXELS in self._boxes:
            self._preprocess = Preprocessor(machine.render().shape, spec)
            self._boxes[PIXELS] = spaces.Box(0, 255, self._preprocess.shape, np.uint8)
        space = shown = joined_space(self._boxes)
        self._function = spec.reward and RewardFunction(spec.reward, machine, opponent=True)
        self.actions, self.wrappers = range(len(machine.action_names)), None
        if spec.wrappers:
            from retrorig.envs.lockstep import Lockstep  # Others need not load greenlet.

            self.wrappers = Lockstep(stepper, spec, space)
            self.actions = range(first_action, first_action + self.wrappers.numbering.count)
            shown = self.wrappers.observation_space
        self._layout = Layout(shown, spec, space)
        self.shapes = self._layout.shapes
        # Otherwise it shares the agent's screen.
        apart = spec.reaction_frames or stepper.is_late
        self.sight = LateSight(machine, spec, self._look) if apart else None
        self._latest: tuple[Any, float] | None = None
        self.game_return = self._earned = 0.0

    @property
    def seen(self) -> Parts:
        """Empty until there has been something to see."""
        latest = self.wrappers.latest if self.wrappers else self._latest
        return self._layout(latest[0]) | {REWARD: np.array([latest[1]])} if latest else {}

    def begin(self, screen: np.ndarray | None) -> None:
        if self.sight:
            self.sight.begin()
        self._latest = self._observe(screen), 0.0
        self.game_return, self._earned = 0.0, self._machine.earned_by_opponent(self._spec.fight)
        if self.wrappers:
            self.wrappers.begin(self._latest[0], self._info())

    def before_step(self) -> None:
        if self._function:
            self._function.before_step()

    def after_step(self, screen: np.ndarray | None, terminated: bool, truncated: bool) -> None:
        before, self._earned = self._earned, self._machine.earned_by_opponent(self._spec.fight)
        self.game_return += (reward := self._earned - before)
        reward = self._function.after_step() if self._function else reward
        self._latest = self._observe(screen), np.sign(reward) if self._spec.clip_rewards else reward
        if self.wrappers:
            self.wrappers.show((*self._latest, terminated, truncated, self._info()))

    def _info(self) -> dict[str, Any]:
        return self._machine.info(1 - self._machine.player) | {"state": self._stepper.state.name}

    def _look(self, screen: np.ndarray | None = None) -> Parts:
        machine, parts = self._machine, {}
        if PIXELS in self._boxes:
            if screen is None or machine.layers not in (None, self._spec.layers):
                screen = machine.screen(self._spec.layers)
            parts[PIXELS] = screen
        if FEATURES in self._boxes:
            parts[FEATURES] = machine.features(1 - machine.player)
        if RAM in self._boxes:
            parts[RAM] = self._stepper.get_ram()
        return parts

    def _observe(self, screen: np.ndarray | None) -> Any:
        machine, chance = self._machine, self._spec.blank_probability
        parts = dict(self.sight.due) if self.sight else self._look(screen)
        if PIXELS in parts:
            parts[PIXELS] = self._preprocess(parts[PIXELS])
            if FEATURES not in parts:
                stamp(parts[PIXELS], machine.identity(1 - machine.player))
        hidden = chance and self._stepper.np_random.random() < chance
        return as_public(blanked(parts) if hidden else parts)


class OtherSide(gymnasium.Wrapper):
    """Keeps a view for each kind of opponent current, while two humans play."""

    def __init__(self, stepper: RetroStepper, specs: Sequence["EnvSpec"]) -> None:
        super().__init__(stepper)
        self._stepper, self.views = stepper, list[View]()
        for spec in specs:
            taken = max([len(stepper.action_names), *(view.actions.stop for view in self.views)])
            self.views.append(View(stepper, spec, taken))
        if any(spec.fight.observation in ("pixels", "both") for spec in specs):
            stepper.drawn_frames = stepper.drawn_frames or 1
        self._own_sights = list(stepper.sights)
        self._playing: Sequence[View] = ()
        self._acting: View | None = None

    def choose(self, action: int | None) -> None:
        """The opponent's action from now on, as a view numbers it."""
        self._acting, self._stepper.opponent_action = None, action
        for view in self.views:
            if view.wrappers and action is not None and action in view.actions:
                self._acting, view.wrappers.choice = view, view.actions.index(action)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        machine = cast(FightMachine, self._stepper.machine)
        self._playing = self.views if len(machine.scores) == 2 else ()
        self._stepper.sights = [*self._own_sights, *(v.sight for v in self._playing if v.sight)]
        for view in self._playing:
            view.begin(_screen(obs))
        return obs, info

    def step(self, action: Any) -> Transition:
        for view in self._playing:
            wish = view.wrappers.wish() if view.wrappers else None
            if view is self._acting:
                self._stepper.opponent_action = wish
            view.before_step()
        obs, _, terminated, truncated, _ = transition = self.env.step(action)
        for view in self._playing:
            view.after_step(_screen(obs), terminated, truncated)
        return transition


def _screen(obs: Any) -> np.ndarray | None:
    return obs.get(PIXELS) if isinstance(obs, dict) else obs if obs.ndim == 3 else None
