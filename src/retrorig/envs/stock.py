"""What wrappers that were written for stable-retro reach for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import InputLog, split_pads
from retrorig.emulator.stock_types import ACTION_MODES, RetroEnv
from retrorig.envs.action_modes import ActionMode
from retrorig.envs.actions import Action, Buttons, button_mask
from retrorig.envs.backends.base import Backend
from retrorig.envs.base_env import BaseEnv
from retrorig.envs.episodes import Reset, Transition
from retrorig.errors import InputError
from retrorig.games.consoles import PAD_BITS
from retrorig.games.states import find_state, pack
from retrorig.records import State
from retrorig.replays.recording import save_replay

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

_SETTABLE = ("statename", "initial_state", "multi_rewards", "movie_path", "movie_id")


class Core:
    """Acts as a `RetroEmulator`, and logs its frames, buttons and loaded states for the replay."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._emulator.core, name)

    def step(self) -> None:
        self._emulator.step()

    def set_button_mask(self, mask: Sequence[int], player: int = 0) -> None:
        self._emulator.press(button_mask(mask, PAD_BITS) or 0, player)

    def set_state(self, state: bytes) -> bool:
        self._emulator.restore(state, "the state that a wrapper gave to em.set_state")
        return True

    def get_state(self) -> bytes:
        return self._emulator.save()

    def get_screen(self) -> np.ndarray:
        return self._emulator.whole_screen()

    def get_audio(self) -> np.ndarray:
        return self._emulator.sound()

    def add_cheat(self, code: str) -> None:
        self._emulator.stop_fast_frames()
        self._emulator.cheating = True
        self._emulator.core.add_cheat(code)


class RetroBaseEnv(BaseEnv, RetroEnv):  # type: ignore[misc]
    """Has the members of stable-retro's `RetroEnv`, and takes the actions of its modes."""

    multi_rewards = False
    viewer = movie_path = None
    movie_id = 0

    def __init__(self, backend: Backend, spec: "EnvSpec", state: State) -> None:
        super().__init__(backend, spec, state)
        assert backend.emulator
        self._emulator = backend.emulator
        game = backend.emulator.game
        self.gamename = game.retro_name
        self.system = game.console.name
        self.buttons = list(game.console.buttons)
        self.num_buttons = len(game.console.buttons)
        self.players = spec.players
        """In a fight this is 1, since the other side has its own copy of each wrapper."""
        self.button_combos = backend.emulator.data.valid_actions()
        self.use_restricted_actions = ACTION_MODES[spec.buttons]
        self._mode = self.action_mode(spec.buttons)
        self.button_space = self._mode.space
        self.hides_reset_info = spec.raw
        self.movie: Path | None = None
        self._before_movie: tuple[InputLog, int] | None = None
        """The input log and its length when `record_movie` was called, until the next reset."""
        self.locked_buttons = backend.locked_buttons
        if spec.buttons != "auto":
            self.action_space = self.button_space

    def action_mode(self, buttons: str) -> ActionMode:
        emulator = self._emulator

        def filtered(mask: int) -> int:
            return emulator.data.filter_action(mask)

        return ActionMode(buttons, self.players, self.num_buttons, self.button_combos, filtered)

    @property
    def own_action_names(self) -> tuple[str, ...]:
        if self._settings.buttons != "discrete":
            return self.action_names
        numbers = range(math.prod(map(len, self.button_combos)) ** self.players)
        return tuple(self.backend.describe(self.decode(number)) for number in numbers)

    def decode(self, action: Any) -> Action:
        return self.decode_as(action, self._mode, self.locked_buttons)

    def decode_as(self, action: Any, mode: ActionMode, locked_buttons: int) -> Action:
        """Read the action of a player with this mode."""
        pads = mode.pads(action)
        return super().decode(action) if pads is None else Buttons(pads & ~locked_buttons)

    def action_to_array(self, action: Any) -> list[np.ndarray]:
        decoded = self.decode(action)
        pads = (
            decoded.mask
            if isinstance(decoded, Buttons)
            else self.backend.action_pads()[0][decoded][0]
        )
        bits = np.arange(self.num_buttons)
        return [(mask >> bits & 1).astype(np.uint8) for mask in split_pads(pads)[: self.players]]

    @property
    def em(self) -> Core:
        return Core(self._emulator)

    @property
    def data(self) -> Any:
        return self._emulator.lend_data()

    @property
    def img(self) -> np.ndarray | None:
        return self.get_screen() if self._started and self._settings.observation != "ram" else None

    @property
    def ram(self) -> np.ndarray | None:
        return self.get_ram() if self._started and self._settings.observation == "ram" else None

    def set_value(self, name: str, value: Any) -> None:
        self.data.set_value(name, value)

    def get_ram(self) -> np.ndarray:
        return self._emulator.ram_array()

    def get_screen(self, player: int = 0, apply_rotation: bool = False) -> np.ndarray:
        return self._emulator.screen()

    def get_action_meaning(self, action: Any) -> list[Any]:
        names = self.backend.describe(self.decode(action)).split("+")
        first = [name for name in names if name != "NOOP" and not name.startswith("2:")]
        second = [name.removeprefix("2:") for name in names if name.startswith("2:")]
        return first if self.players == 1 else [first, second]

    @property
    def statename(self) -> str | None:
        return f"{self.next_state.name}.state" if self.next_state.packed else None

    @statename.setter
    def statename(self, name: str) -> None:
        self.next_state = replace(self.next_state, name=name.removesuffix(".state"), path=None)

    @property
    def initial_state(self) -> bytes | None:
        return self.next_state.payload if self.next_state.packed else None

    @initial_state.setter
    def initial_state(self, payload: bytes) -> None:
        if not isinstance(payload, bytes):
            raise InputError("A wrapper's initial_state should be the bytes of a state, unzipped.")
        self.next_state = State(self.next_state.name, pack(payload))

    def load_state(self, statename: str, inttype: Any = None) -> None:
        """Start from this state at each later reset."""
        self.next_state = find_state(self._emulator.game, str(statename))

    def record_movie(self, path: str) -> None:
        """Write the episode that is played next, from its start, as a replay."""
        self._write_movie()
        self.movie = Path(path)
        self._before_movie = self._emulator.input_log, len(self._emulator.input_log.pads)

    def stop_record(self) -> None:
        self._write_movie()
        self.movie = self.movie_path = None
        self.movie_id = 0

    def _write_movie(self) -> None:
        input_log = self._emulator.input_log
        if self.movie and self._before_movie != (input_log, len(input_log.pads)):
            save_replay(self._emulator, self.movie, self.state.name)
            self.movie = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._write_movie()
        self._before_movie = None
        if self.movie_path is not None:
            name = f"{self.gamename}-{self.next_state.name}-{self.movie_id:06d}.bk2"
            self.movie = Path(self.movie_path, name)
            self.movie_id += 1
        return super().reset(seed=seed, options=options)

    def close(self) -> None:
        try:
            self.stop_record()
        finally:
            super().close()


class AsStock(gymnasium.Wrapper):
    """Stands in for the `RetroEnv` that stable-retro hands to the first wrapper."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._game: Any = env.unwrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._game, name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self._game if name in _SETTABLE else self, name, value)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        return obs, {} if self._game.hides_reset_info else info

    def step(self, action: Any) -> Transition:
        obs, reward, terminated, truncated, info = self.env.step(action)
        if self._game.multi_rewards and self._game.players == 2:
            reward = self._game.compute_step()[0]
        return obs, reward, terminated, truncated, info
