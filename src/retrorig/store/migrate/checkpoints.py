"""Upgrading a checkpoint's tree."""

from typing import Any

import numpy as np

Tree = dict[str, Any]


def upgrade_checkpoint(tree: Tree, version: int) -> Tree:
    """Return the tree as version 3 has it. A snapshot or an exported agent has only some parts."""
    if version < 2:
        tree = _to_version_2(tree)
    return _to_version_3(tree) if version < 3 else tree


def _to_version_3(tree: Tree) -> Tree:
    if tree.get("league"):
        tree["league"]["opponents"]["exploiters"] = []
    return tree | {"settings": {}} if "pool" in tree else tree


def _to_version_2(tree: Tree) -> Tree:
    tree = _renamed(
        tree,
        roster="assigner",
        examiner="evaluator",
        journal="logger",
        memory="buffer",
        memory_files="buffer_files",
        memory_since_step="buffer_since_step",
    )
    learner = tree.pop("learner")
    tree["policy"] = learner.pop("averaged", None) or learner["network"]
    if "optimizer" in learner:
        tree = {"rewards_seen": 0, "under_way": None, "learner": _learner(learner)} | tree
        tree["may_clamp"] = True  # A run whose values outgrew its bins must still go on.
    if "pool" in tree:
        tree["pool"] = pool = _renamed(tree["pool"], lanes="workers", orders="recording")
        nothing = {"memory": np.zeros(0, np.uint8), "under_way": None}
        pool["workers"] = [nothing | _renamed(one, game="episode") for one in pool["workers"]]
        pool["recording"] = _renamed(pool["recording"], merits="best_ranks")
        tree["evaluator"] = {"pending": None} | tree["evaluator"]
        tree["logger"] = {"trained": []} | tree["logger"]
        tree = {"snapshots": []} | tree
    if "collector" in tree:
        tree["collector"] = _collector(tree["collector"], learner["network"])
    return tree


def _learner(learner: Tree) -> Tree:
    """A run that began with a margin that never gave way goes on with it."""
    bonuses = {
        kind: [sums["count"], sums["mean"], sums["squares"]]
        for kind, sums in learner["bonuses"].items()
    }
    return {"side": {}, "margin_gives_way": False} | learner | {"bonuses": bonuses}


def _collector(collector: Tree, network: Tree) -> Tree:
    collector = _renamed(collector, percept="inputs", carry="policy_state")
    collector["policy_state"] = _renamed(collector["policy_state"], state="hidden")
    if "scale" in collector["policy"]:
        # Where the noisy copies were not kept, the episodes under way finish without noise.
        copies = [network] * len(collector["rngs"])
        collector["policy"] = {"copies": copies, "recent": []} | collector["policy"]
    return {"turn": 0, "unread": []} | collector


def _renamed(table: Tree, **names: str) -> Tree:
    return {names.get(key, key): value for key, value in table.items()}
