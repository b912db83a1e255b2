"""Growing a run's amounts with its budget, as far as memory allows the replay buffer to."""

from collections.abc import Container

from retrorig.buffers.frames import bytes_per_step
from retrorig.config.budget import grown_amounts
from retrorig.config.host import total_bytes
from retrorig.config.run import Config
from retrorig.observations import PIXELS, Shapes

_MOST_BUFFER_BYTES = {"cpu": 4 * 10**9, "gpu": 16 * 10**9}  # A sweep has a run for each two cores.


def sized_to_budget(
    config: Config, fixed: Container[str], shapes: Shapes | None, hardware: str
) -> Config:
    """Grow the amounts that are not `fixed`. By default, a frame has the config's picture."""
    env = config.env
    step_bytes = bytes_per_step(shapes or {PIXELS: (1 if env.grey else 3, *env.size)})
    is_known = shapes or env.resize
    most_steps = round(min(_MOST_BUFFER_BYTES[hardware], total_bytes() // 4) // step_bytes, -4)
    grown = grown_amounts(config, most_steps if is_known else 0)
    return config.replace(**{name: size for name, size in grown.items() if name not in fixed})
