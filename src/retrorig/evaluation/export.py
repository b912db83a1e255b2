"""Writing a run's agent as one file, which holds no path of the user's."""

import warnings
from pathlib import Path

from retrorig.agents.stored import policy_tree
from retrorig.config.run import Config
from retrorig.envs.memory import knowledge_in
from retrorig.errors import needing_extra
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.trained import open_without_game
from retrorig.files import write_bytes
from retrorig.games.catalog import Game, lookup_game
from retrorig.games.roms import game_facts
from retrorig.store.agent_file import AgentNotes
from retrorig.store.checkpoint import checkpoint_bytes
from retrorig.store.config_file import config_text
from retrorig.store.run import Run
from retrorig.tasks.facts import resolved, retro_game
from retrorig.tasks.own_copy import game_files
from retrorig.tasks.state_library import StateLibrary

_KEPT = ("seed", "workers", "eval_epsilon", "win_return")


def export(reference: str, checkpoint: str, out: Path, trust_code: bool, onnx: bool) -> None:
    """Write to `out`, which `checked_output` has passed."""
    run = Run.of_agent(reference)
    agent = open_without_game(run, checkpoint, {"device": "cpu"}, trust_code)
    assert agent.policy and not isinstance(agent.policy, ForeignPolicy)
    notes = _notes(agent.config, run)
    if onnx:
        with needing_extra("An ONNX file", "onnx", "onnxscript"):
            from retrorig.agents.onnx import onnx_bytes
        about = {"retrorig_config": notes.config.decode()}
        write_bytes(out, onnx_bytes(agent.policy.network, about))
        return
    if code := agent.config.code_names():
        warnings.warn(
            f"The file holds no code, so whoever opens it needs {', '.join(sorted(code))}.",
            stacklevel=1,
        )
    if game := retro_game(agent.config.env):
        _keep_rom(game)
    agent.policy.wrapper_memory = knowledge_in(agent.policy.wrapper_memory)
    write_bytes(out, checkpoint_bytes(policy_tree(agent.policy, agent.steps), notes.metadata()))


def _notes(config: Config, run: Run) -> AgentNotes:
    # Of a curriculum's states, the agent's config has only the hardest.
    names = [Path(reference).name.removesuffix(".state") for reference in config.states]
    kept = {name: config.flat()[name] for name in _KEPT}
    shared = config.for_playing().replace(states=names, **kept)
    if not (game := retro_game(config.env)):
        return AgentNotes(config_text(shared).encode(), {}, {}, None)
    files, scenario = game_files(resolved(config.env))
    library = StateLibrary(game)
    states = {name: packed for name in names if (packed := library.get(run.own_state(name)).packed)}
    text = config_text(shared.replace(game=game.name, scenario=scenario))
    return AgentNotes(text.encode(), states, files, game_facts(game)[0])


def _keep_rom(game: Game) -> None:
    """Put the ROM of a game that only its folder's path finds where the file will look for it."""
    kept = game.store_folder / game.rom_name
    if game.rom and not (lookup_game(game.name) or kept.exists()):
        write_bytes(kept, game.rom.read_bytes())
