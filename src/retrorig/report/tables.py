"""Figures as rows of text, for the page and the terminal alike."""

from collections.abc import Sequence
from typing import Any

from retrorig.selfplay.ratings import Standings

Table = tuple[list[str], list[list[str]]]


def evaluation_table(summary: dict[str, Any]) -> Table:
    named = list(summary["states"].items())
    if len(named) > 1:
        named.append(("all", summary))
    rows = [{"state": name} | _cells(figures) for name, figures in named]
    return list(rows[0]), [list(row.values()) for row in rows]


def _cells(row: dict[str, Any]) -> dict[str, str]:
    cells = {"episodes": str(row["episodes"])}
    if row["win_rate"] is not None:
        low, high = row["win_interval"]
        cells["won (95% interval)"] = f"{row['win_rate']:.0%} ({low:.0%}-{high:.0%})"
    cells["return"] = f"{row['mean_return']:.2f} ± {row['std_return']:.2f}"
    if row.get("mean_trained_return") is not None:
        cells["trained on"] = f"{row['mean_trained_return']:.2f}"
    if row["specials"] is not None:
        cells["dealt"], cells["taken"] = f"{row['damage_dealt']:.0f}", f"{row['damage_taken']:.0f}"
        cells["specials"] = f"{row['specials']:.1f}"
    return cells | {
        "steps": f"{row['mean_steps']:.0f}",
        "action variety": f"{row['action_variety']:.1f}",
        "identical": str(row["identical"]),
    }


def matchup_tables(summary: dict[str, Any]) -> dict[str, Table]:
    """Return a fighter's ladders and match-ups by title, worst first. One match-up needs none."""
    tables = {}
    if ladders := summary.get("ladders"):
        rows = [
            [one["character"], one["side"], _share(one["cleared"], one["played"]), _falls(one)]
            for one in ladders
        ]
        tables["Ladders, worst first"] = ["character", "side", "cleared", "falls at"], rows
    if len(matchups := summary.get("matchups", ())) > 1:
        tables["Match-ups, worst first"] = _by_side(matchups)
    return tables


def _share(won: int, played: int) -> str:
    return f"{won} of {played} ({won / played:.0%})"


def _falls(ladder: dict[str, Any]) -> str:
    return "; ".join(
        f"match {one['match']}{', ' * bool(one['opponent'])}{one['opponent']}"
        f"{', out of time' * one['unfinished']} ({one['times']})"
        for one in ladder["falls"]
    )


def _by_side(matchups: Sequence[dict[str, Any]]) -> Table:
    """Give each pair one row, which stands where its worse side does."""
    sides = sorted({one["side"] for one in matchups})
    pairs: dict[tuple[str, str], dict[str, str]] = {}
    for one in matchups:
        cells = pairs.setdefault((one["character"], one["opponent"]), dict.fromkeys(sides, "-"))
        cells[one["side"]] = _share(one["won"], one["played"])
    headings = ["character", "opponent", *(f"won from the {side}" for side in sides)]
    return headings, [[*pair, *cells.values()] for pair, cells in pairs.items()]


def behaviour_tables(behaviour: dict[str, Any]) -> dict[str, Table]:
    """Return a fighter's moves, distances and wins, by title."""
    moves = [
        [
            name,
            f"{row['share']:.0%}",
            f"{row['landed'] / row['used']:.0%}",
            str(row["dealt"]),
            str(row["taken"]),
        ]
        for name, row in behaviour["moves"].items()
    ]
    bands = [[f"{b['from']} to {b['to']}", f"{b['share']:.0%}"] for b in behaviour["distances"]]
    wins = [
        [f"{key} {value}", f"{row['won']} of {row['episodes']}"]
        for key, rows in behaviour["wins"].items()
        for value, row in rows.items()
    ]
    tables = {
        "Moves": (["move", "used", "lands", "dealt", "taken after"], moves),
        "Time at each distance": (["pixels apart", "time"], bands),
        "Wins": (["by", "won"], wins),
    }
    return {title: table for title, table in tables.items() if table[1]}


def standings_table(standings: Standings) -> Table:
    """Return the players by rank, each with its percentage of the points against every other."""
    names = list(standings.ratings)
    rows = []
    for rank, (name, (rating, margin)) in enumerate(standings.ratings.items(), 1):
        shares = (standings.share(name, other) for other in names)
        cells = ["" if share is None else f"{100 * share:.0f}" for share in shares]
        rows.append([str(rank), name, f"{rating:.0f} ± {margin:.0f}", *cells])
    return ["", "player", "rating (95%)", *(row[0] for row in rows)], rows


def settings_rows(configs: Sequence[dict[str, Any]]) -> list[tuple[str, list[str], bool]]:
    """Return each setting, its value in each run, and whether those differ. Such ones lead."""
    rows = []
    for name in sorted({name for config in configs for name in config}):
        values = [_text(config.get(name, "")) for config in configs]
        rows.append((name, values, len(set(values)) > 1))
    return sorted(rows, key=lambda row: not row[2])


def _text(value: Any) -> str:
    return " · ".join(map(str, value)) if isinstance(value, list) else str(value)
