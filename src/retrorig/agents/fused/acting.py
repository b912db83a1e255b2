"""A network's values for one step of some workers."""

import threading

import numpy as np

from retrorig.agents.fused.function import FusedFunction, record_forward
from retrorig.agents.fused.program import Program, Team
from retrorig.agents.networks import QFunction
from retrorig.records import PolicyInput

_MOST_ROWS = 32  # More workers than this take turns.


class FusedValues:
    """It reads the module's own weights on every call, so it follows whatever changes them."""

    def __init__(self, function: QFunction) -> None:
        self._team = Team(threads=1)  # A step is too short to repay waking another.
        self._function = FusedFunction(function, self._team, _MOST_ROWS, sequences=_MOST_ROWS)
        self._programs: dict[int, Program] = {}
        self._lock = threading.Lock()

    def __call__(
        self, inputs: PolicyInput, hidden: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return values (workers, 1, actions), and the hidden state after this step."""
        turns = [slice(at, at + _MOST_ROWS) for at in range(0, len(inputs.first), _MOST_ROWS)]
        function = self._function
        values, states = [], []
        with self._lock:
            for turn in turns:
                own = inputs[turn] if len(turns) > 1 else inputs
                rows = range(len(own.first))
                function.show([own.obs], len(rows))
                if function.lstm:
                    assert hidden is not None
                    function.recall(own, hidden[turn] * ~own.first[:, None])
                self._program(rows).run()
                values.append(function.head.values.values(rows).copy())
                if function.lstm:
                    states.append(function.lstm.after.values(rows).copy())
        return np.concatenate(values)[:, None], np.concatenate(states) if states else hidden

    def _program(self, rows: range) -> Program:
        if len(rows) not in self._programs:
            program = Program(self._team)
            record_forward(program, [self._function], rows, rows)
            self._programs[len(rows)] = program
        return self._programs[len(rows)]
