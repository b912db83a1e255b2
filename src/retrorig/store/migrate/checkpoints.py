"""Upgrading a checkpoint's tree."""

from typing import Any

Tree = dict[str, Any]


def upgrade_checkpoint(tree: Tree, version: int) -> Tree:
    """Return the tree as version 2 has it. A snapshot or an exported agent has only some parts."""
    if version >= 2:
        return tree
    tree = _renamed(
        tree,
        roster="assigner",
        examiner="evaluator",
        journal="logger",
        memory="buffer",
        memory_files="buffer_files",
        memory_since_step="buffer_since_step",
    )
    if "pool" in tree:
        tree["pool"] = pool = _renamed(tree["pool"], lanes="workers", orders="recording")
        pool["workers"] = [_renamed(worker, game="episode") for worker in pool["workers"]]
        pool["recording"] = _renamed(pool["recording"], merits="best_ranks")
        tree["logger"] = {"trained": []} | tree["logger"]
        tree = {"snapshots": []} | tree
    if "collector" in tree:
        tree["collector"] = _renamed(tree["collector"], percept="inputs", carry="policy_state")
    return {"rewards_seen": 0, "under_way": None} | tree


def _renamed(table: Tree, **names: str) -> Tree:
    return {names.get(key, key): value for key, value in table.items()}
