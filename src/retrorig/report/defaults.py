"""Which of a run's settings are not what its game would get anyway."""

from contextlib import suppress
from dataclasses import replace

from retrorig.buffers.sizing import sized_to_budget
from retrorig.config.env import EnvSpec
from retrorig.config.profile import HARDWARE
from retrorig.config.resolve import resolve
from retrorig.config.run import STOPS, Config
from retrorig.errors import InputError
from retrorig.observations import FEATURES
from retrorig.store.run import Run
from retrorig.tasks.facts import game_facts

_FILLED_IN = {"integration", "out", "threads", "groups"}


def changed_settings(run: Run) -> set[str]:
    """Return the names of the settings that differ from the game's nearest set of defaults.

    No game is started, so what another library's environment shows is tried both ways.
    """
    config = run.config(trust_code=True)
    env, own = config.env, config.flat()
    candidates = [Config()]
    with suppress(InputError):  # Its game may not be on this machine.
        spec = EnvSpec(game=env.game, integration=env.integration, factory=env.factory)
        stated = Config(env=spec, **{name: own[name] for name in STOPS})
        if not config.code()["game"]:  # Finding such a game would import the run's code.
            facts = game_facts(stated.env)
            kinds = [facts] if facts.is_retro else [facts, replace(facts, shapes={FEATURES: (1,)})]
            candidates = [
                sized_to_budget(resolve(stated, one, None, kind), (), one.shapes, kind)
                for one in kinds
                for kind in HARDWARE
            ]
    changes = ({name for name, to in one.flat().items() if own[name] != to} for one in candidates)
    stops = set(config.changed(STOPS))
    return min(changes, key=len) - _FILLED_IN | stops | {"factory" if env.factory else "game"}
