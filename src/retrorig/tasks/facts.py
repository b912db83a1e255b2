"""Reading what `resolve` has to know of a game. It needs no ROM, and starts no emulator."""

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.profile import Profile
from retrorig.config.resolve import GameFacts, game_layer, resolve
from retrorig.config.run import Config
from retrorig.emulator.fast import native
from retrorig.fight.moves import default_actions
from retrorig.games.actions import listed_actions
from retrorig.games.catalog import Game, lookup_game
from retrorig.games.gymnasium_ids import find_gymnasium_id
from retrorig.games.integration import Integration
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.states import default_state


def retro_game(spec: EnvSpec) -> Game | None:
    return None if spec.factory else lookup_game(spec.game)


def resolved(spec: EnvSpec) -> EnvSpec:
    """Return a spec with its game's defaults filled in."""
    return resolve(Config(env=spec), game_facts(spec)).env


def game_facts(
    spec: EnvSpec, game: Game | None = None, integration: Integration | None = None
) -> GameFacts:
    """Gather the facts of a spec's game. On a cluster, the game and its integration are sent."""
    if not (game := game or retro_game(spec)):
        return _gymnasium_facts(spec)
    name = str(game.custom_folder or game.name)
    profile = Profile() if spec.raw else read_profile(game)
    defaults = game_layer(spec.given(), GameFacts(name, is_retro=True, profile=profile))
    scenario = EnvSpec.merged(defaults, spec.given()).scenario
    integration = integration or read_integration(game, scenario)
    return GameFacts(
        name,
        is_retro=True,
        profile=profile,
        actions=tuple(listed_actions(game, integration)),
        moves=default_actions(profile.fight) if profile.fight else (),
        default_state=default_state(game),
        has_sprites=not native.obstacle(game.console),
        scenario_payees=integration.payees if integration.users_own else 0,
    )


def _gymnasium_facts(spec: EnvSpec) -> GameFacts:
    if spec.factory:
        name = getattr(spec.factory, "__name__", str(spec.factory).rpartition(":")[2])
        return GameFacts(spec.given().get("game", name), has_frames=False)
    entry = gymnasium.registry.get(name := find_gymnasium_id(spec.game))
    return GameFacts(name, has_frames=bool(entry and "frameskip" in entry.kwargs))
