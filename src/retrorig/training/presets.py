"""The settings that suit an algorithm, a game and a kind of hardware."""

from typing import Any

import torch

from retrorig.config.run import Config, preset
from retrorig.envs.resolve import retro_game
from retrorig.envs.single import make_env
from retrorig.games.profiles import read_profile
from retrorig.records import PIXELS


def hardware_of(device: torch.device) -> str:
    return "cpu" if device.type == "cpu" else "gpu"


def with_game_preset(config: Config, hardware: str) -> Config:
    """What is stated comes first, then the algorithm, the game on this hardware, and the game."""
    if config.learner.recurrent:
        config = config.with_defaults(preset("drqn"))
    if game := retro_game(config.env):
        profile = read_profile(game)
        if config.env.fight.observation != "features":
            config = config.with_defaults(profile.train_on.get(hardware, {}))
        config = config.with_defaults(profile.train)
    return config


def general_preset(hardware: str, pixels: bool) -> dict[str, Any]:
    """For whatever the game leaves open."""
    return preset(hardware if pixels else "vector")


def with_every_preset(config: Config, hardware: str) -> Config:
    """As a new run would have it. A Retro game needs no ROM for this."""
    config = with_game_preset(config, hardware)
    if retro_game(config.env):
        pixels = config.env.fight.observation != "features"
    else:
        with make_env(config.env) as env:
            pixels = PIXELS in env.get_wrapper_attr("shapes")
    return config.with_defaults(general_preset(hardware, pixels))
