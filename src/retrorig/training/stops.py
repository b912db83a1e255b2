"""What ends a run: its settings, the user's `stop_when`, and signals."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.training.logger import Logger

DEFAULT_STEPS = 200_000


class Stops:
    def __init__(self, config: Config, logger: Logger) -> None:
        self.config = config
        self._logger = logger
        self.signal: str | None = None
        self.asked = False

    def reached(self, steps: int) -> str | None:
        config, logger = self.config, self._logger
        if self.signal or self.asked:
            return self.signal or "stop_when"
        if config.steps and steps >= config.steps + -config.steps % config.workers:
            return "steps"
        if config.minutes and logger.seconds >= 60 * config.minutes:
            return "minutes"
        if config.target_return is not None and logger.episodes >= config.recent_episodes:
            return "target_return" if (logger.mean_return or 0) >= config.target_return else None
        return None

    def request(self) -> None:
        """Stop between two steps, as on a signal. The page asks for this."""
        self.signal = self.signal or "request"

    @contextmanager
    def catching_signals(self, on_signal: Callable[[], None]) -> Iterator[None]:
        """The first signal asks to stop between two steps. A second interrupts at once."""

        def note(number: int, frame: object) -> None:
            if self.signal and number != signal.SIGHUP:  # A terminal may hang up twice.
                raise KeyboardInterrupt
            self.signal = self.signal or signal.Signals(number).name
            on_signal()

        in_main = threading.current_thread() is threading.main_thread()
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
            numbers.append(signal.SIGHUP)
        before = {number: signal.signal(number, note) for number in numbers if in_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def with_a_stop(config: Config) -> Config:
    has_one = config.steps or config.minutes or config.target_return is not None
    return config if has_one else config.replace(steps=DEFAULT_STEPS)


def with_new_stops(config: Config, saved: dict[str, Any] | None, asked: Config) -> Config:
    """Return the config of a resume. Asking for a stop lifts those that the run has reached."""
    if not (asked.steps or asked.minutes):
        return config
    done = 0
    spent = 0.0
    recent = []
    if saved:
        log = saved["logger"]
        done = saved["steps"]
        spent = log["seconds"] / 60
        recent = log["recent"]
    if asked.steps and asked.steps < done:
        raise InputError(f"The run is at step {done:,}, and steps is the new total. Give more.")
    stops: dict[str, float | None] = {}
    if asked.steps or (config.steps or 0) <= done:
        stops["steps"] = asked.steps
    if asked.minutes or (config.minutes or 0) <= spent:
        stops["minutes"] = asked.minutes and spent + asked.minutes
    if recent and fmean(recent) >= (config.target_return or 0):
        stops["target_return"] = None
    return config.replace(**stops)
