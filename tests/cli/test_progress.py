import re

from retrorig.cli.progress import progress_display
from retrorig.matchmaking.tally import Tally


def test_of_many_states_the_display_drops_those_that_were_outgrown_also_after_a_resume(capsys):
    tally, resumed = Tally(20, None), Tally(20, None)
    for level in (*range(1, 31), 2):
        tally.note(f"level{level}", {"won": level > 10, "return": level})
    resumed.load_state_dict(tally.state_dict())
    row = {"step": 9, "seconds": 9, "steps_per_second": 1, "games": 31, "mean_return": 15}
    with progress_display(stderr=False) as show:
        show(row | {"playing": ["level5"], "pinned": [], "states": resumed.figures})
    shown = re.findall(r"level(\d+) \[", capsys.readouterr().out)
    assert list(map(int, shown)) == [2, 5, *range(17, 31)]
