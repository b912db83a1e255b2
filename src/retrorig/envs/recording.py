"""Recording whole episodes: a Retro game as a replay, and any other as a video."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium

from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import InputLog
from retrorig.envs.actions import FIRE
from retrorig.envs.base_env import BaseEnv
from retrorig.envs.episodes import Reset, Transition
from retrorig.files import publish_new, scratch_beside
from retrorig.records import rank
from retrorig.replays.recording import Decisions, save_replay


@dataclass(frozen=True)
class RecordRequest:
    """Says what to do with the episode under way."""

    folder: Path
    number: int
    always: bool = True
    """Whether to keep it even unfinished. Otherwise its rank must be above `to_beat`."""
    to_beat: tuple[float, ...] = ()


class Recorder(gymnasium.Wrapper):
    """Records episodes on request. A finished one's result gets `replay`, its file's path."""

    def __init__(self, env: gymnasium.Env, base_env: BaseEnv) -> None:
        super().__init__(env)
        self.request: RecordRequest | None = None
        self.value: float | None = None
        """The agent's estimate for the coming step."""
        self.follows_game = True
        """Whether episodes are the game's. If the user's wrappers end them, call `finish`."""
        self._base_env = base_env
        self._played = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        if self.follows_game:
            self.finish(None)
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Transition:
        if self.request:
            self._before(action)
            self._played = True
            self._state = self._base_env.state.name
        obs, reward, terminated, truncated, info = self.env.step(action)
        if self.follows_game and "result" in info:
            self.finish(info["result"])
        return obs, reward, terminated, truncated, info

    def close(self) -> None:
        try:
            self.finish(None)
        finally:
            self.env.close()

    def finish(self, result: dict[str, Any] | None) -> None:
        """Save the episode if it is wanted. One without a result is unfinished."""
        request = self.request
        played = self._played
        self._played = False
        if request and played and (request.always or (result and rank(result) > request.to_beat)):
            stem = f"{self._state[:100]}-{request.number:06d}"
            path = self._save(request.folder, stem if result else f"{stem}-unfinished", result)
            if path and result:
                result["replay"] = str(path)
        self._forget()
        if result or played:
            self.request = None

    def _before(self, action: Any) -> None:
        raise NotImplementedError

    def _save(self, folder: Path, stem: str, result: dict[str, Any] | None) -> Path | None:
        raise NotImplementedError

    def _forget(self) -> None:
        raise NotImplementedError


class ReplayRecorder(Recorder):
    def __init__(self, env: gymnasium.Env, base_env: BaseEnv, emulator: Emulator) -> None:
        super().__init__(env, base_env)
        self._emulator = emulator
        self._takes: list[tuple[InputLog, str, Decisions]] = []
        """An input log for each load of a state. Wrappers may make an episode of several."""

    def _before(self, action: Any) -> None:
        input_log, base_env = self._emulator.input_log, self._base_env
        if not (self._takes and self._takes[-1][0] is input_log):
            self._takes.append((input_log, base_env.state.name, {}))
        own = action[0] if base_env.is_pair(action) else action
        name = FIRE if own is FIRE else base_env.backend.describe(base_env.decode(own))
        self._takes[-1][2][len(input_log.pads)] = (name, self.value)

    def _save(self, folder: Path, stem: str, result: dict[str, Any] | None) -> Path:
        takes = sorted(self._takes, key=lambda take: -len(take[0].pads))
        _, state, decisions = takes[0]
        input_logs = [take[0] for take in takes]
        return save_replay(
            self._emulator, folder / f"{stem}.bk2", state, result, decisions, input_logs
        )

    def _forget(self) -> None:
        self._takes = []


class VideoRecorder(Recorder):
    """Films one picture a step. It begins with the episode, so it cannot go by rank."""

    def __init__(self, env: gymnasium.Env, base_env: BaseEnv, steps_per_second: float) -> None:
        super().__init__(env, base_env)
        self._rate = steps_per_second
        self._video: Any = None

    def _before(self, action: Any) -> None:
        if self.request and self.request.always:
            picture = self._base_env.render()
            if self._video is None:
                from retrorig.replays.encoders import Mp4  # Only a worker that films pays for it.

                self._scratch = scratch_beside(self.request.folder / "film")
                self._video = Mp4(self._scratch, self._rate)
            self._video.add(picture)

    def _save(self, folder: Path, stem: str, result: dict[str, Any] | None) -> Path | None:
        if self._video is None:
            return None
        self._video.add(self._base_env.render())
        self._video.close()
        return publish_new(self._scratch, folder / f"{stem}.mp4")

    def _forget(self) -> None:
        self._video = None
