"""A new algorithm needs a file in agents/, a line beside it, and a word in its settings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from support import CHECKOUT, rows

USE = """
import json, warnings

import retrorig, retrorig.training.train, support
from retrorig.store.checkpoint import load_checkpoint

warnings.filterwarnings("error", category=UserWarning, module="retrorig")
retrorig.training.train.make_clips = retrorig.training.train.make_baselines = lambda *_: None
settings = dict(algo="reinforce", factory=support.TwoChoices, workers=1, lr=0.1, batch_size=8)
settings |= dict(log_every_steps=100, eval_every_steps=0)
retrorig.train(steps=41, out="r", **settings)  # It stops within an episode, and within a batch.
retrorig.resume("r", steps=500, trust_code=True)
retrorig.train(steps=500, out="whole", **settings)
weights = [
    load_checkpoint(f"{run}/checkpoints/latest.safetensors")["policy"]["logits.weight"].tolist()
    for run in ("r", "whole")
]
score = retrorig.evaluate("r", episodes=4, epsilon=0, trust_code=True)["mean_return"]
print(json.dumps([weights, score, retrorig.load_policy("r").act([0, 1])]))
"""


def test_an_on_policy_agent_is_added_within_agents_and_goes_through_the_public_api():
    package = shutil.copytree(CHECKOUT / "src" / "retrorig", Path("copy/retrorig").absolute())
    shutil.copy(Path(__file__).with_name("reinforce.py"), package / "agents")
    with (package / "agents/algorithms.py").open("a") as table:
        table.write("from retrorig.agents.reinforce import PARTS\n")
        table.write("ALGORITHMS['reinforce'] = Algorithm(*PARTS)\n")
    settings = package / "config/learner.py"
    settings.write_text(
        settings.read_text().replace("algo: Literal[", "algo: Literal['reinforce', ")
    )

    env = os.environ | {"PYTHONPATH": f"{package.parent}:{CHECKOUT / 'tests'}"}
    printed = subprocess.check_output([sys.executable, "-c", USE], env=env)
    (resumed, whole), score, action = json.loads(printed)
    assert resumed == whole
    assert (score, action) == (1, 1)
    returns = [episode["return"] for episode in rows("r/episodes.jsonl")]
    assert fmean(returns[:20]) < 0.8 < 0.9 < fmean(returns[-50:])
    assert not list(Path("r").rglob("*.zip"))
