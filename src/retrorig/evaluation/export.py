"""Writing a run's agent as one file."""

import warnings
from pathlib import Path

from retrorig.agents.stored import policy_tree
from retrorig.config.run import Config
from retrorig.errors import InputError, needing_extra
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.trained import TrainedAgent, open_without_game
from retrorig.files import write_bytes
from retrorig.games.roms import game_facts
from retrorig.store.agent_file import AgentNotes
from retrorig.store.checkpoint import checkpoint_bytes
from retrorig.store.config_file import config_text
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game
from retrorig.tasks.state_library import StateLibrary

_KEPT = ("seed", "workers", "eval_epsilon", "win_return")


def export(reference: str, checkpoint: str, out: Path, trust_code: bool) -> None:
    if out.suffix not in (".safetensors", ".onnx") or out.is_dir():
        raise InputError(f"--out should name a .safetensors or an .onnx file, and not {out}.")
    if out.exists() and Run(out.resolve().parent.parent).config_path.exists():
        raise InputError(f"{out} belongs to a run. Choose another --out.")
    run = Run.of_agent(reference)
    agent = open_without_game(run, checkpoint, {"device": "cpu"}, trust_code)
    assert agent.policy and not isinstance(agent.policy, ForeignPolicy)
    if out.suffix == ".onnx":
        with needing_extra("An ONNX file", "onnx", "onnxscript"):
            from retrorig.agents.onnx import onnx_bytes
        about = {"retrorig_config": config_text(_shared_settings(agent, run))}
        write_bytes(out, onnx_bytes(agent.policy.network, about))
        return
    if code := agent.config.code_names():
        warnings.warn(
            f"The file holds no code, so whoever opens it needs {', '.join(sorted(code))}.",
            stacklevel=1,
        )
    tree = policy_tree(agent.policy, agent.steps)
    write_bytes(out, checkpoint_bytes(tree, _notes(agent, run).metadata()))


def _shared_settings(agent: TrainedAgent, run: Run) -> Config:
    config, stored = agent.config, run.settings()
    kept = {name: config.flat()[name] for name in _KEPT}
    return config.for_playing().replace(states=stored.get("states", ()), **kept)


def _notes(agent: TrainedAgent, run: Run) -> AgentNotes:
    settings, game = _shared_settings(agent, run), retro_game(agent.config.env)
    library = StateLibrary(game)
    states = {name: library.get(run.own_state(name)).packed for name in settings.states}
    sha = game_facts(game)[0] if game else None
    return AgentNotes(config_text(settings), {n: s for n, s in states.items() if s}, sha)
