"""An episode from one player's side: its reward, when it is over, and its result."""

from typing import TYPE_CHECKING, Any

from retrorig.fight.referee import Referee, RoundEnd

if TYPE_CHECKING:
    from retrorig.config.env import FightSpec


class Score:
    def __init__(self, spec: "FightSpec", full_health: int, player: int, matches: int) -> None:
        """Begin an episode that is `matches` wins from the top of the ladder."""
        self._spec = spec
        self._full_health = full_health
        self._player = player
        self._matches = matches if spec.episode == "ladder" else 1
        self._in_special = False
        self.finish: str | None = None
        self.winner: str | None = None
        """The winner is agent, opponent or draw, once the episode is over."""
        self.dealt = self.taken = self.specials = 0
        self.rounds = self.rounds_won = self.rounds_lost = self.matches_won = 0

    def note_special(self, in_special: bool) -> None:
        self.specials += in_special and not self._in_special
        self._in_special = in_special

    def note_damage(self, lost: tuple[int, int]) -> float:
        taken, dealt = lost[self._player], lost[1 - self._player]
        self.taken += taken
        self.dealt += dealt
        return self._worth(self._spec, dealt, taken)

    def _worth(self, spec: "FightSpec", dealt: int, taken: int) -> float:
        taken_weight = spec.dealt_weight if spec.zero_sum else spec.taken_weight
        return (spec.dealt_weight * dealt - taken_weight * taken) / self._full_health

    def earned(self, spec: "FightSpec") -> float:
        """Return the reward so far, by any weights."""
        rounds = self.rounds_won - self.rounds_lost
        return self._worth(spec, self.dealt, self.taken) + spec.round_weight * rounds

    def note_round(self, end: RoundEnd, referee: Referee) -> float:
        won = end.is_new and end.winner == self._player
        lost = end.is_new and end.winner == 1 - self._player
        self.rounds += end.is_new
        self.rounds_won += won
        self.rounds_lost += lost
        self.finish = end.finish
        match_won = referee.match_over and referee.match_winner == self._player
        self.matches_won += match_won
        if self._spec.episode == "round":
            self.winner = self._name(end.winner)
        elif referee.match_over and (not match_won or self.matches_won >= self._matches):
            self.winner = self._name(referee.match_winner)
        return self._spec.round_weight * (won - lost)

    def settle(self) -> None:
        """Decide an episode that is ended early by the rounds that it had, if it had any."""
        if self.rounds and not self.winner:
            lead = self.rounds_won - self.rounds_lost
            self.winner = "agent" if lead > 0 else "opponent" if lead < 0 else "draw"

    def _name(self, player: int | None) -> str:
        return "draw" if player is None else "agent" if player == self._player else "opponent"

    def result(self, health: tuple[int, int]) -> dict[str, Any]:
        return {
            "won": self.winner and self.winner == "agent",
            "winner": self.winner,
            "finish": self.winner and self.finish,
            "health": max(health[self._player], 0),
            "opponent_health": max(health[1 - self._player], 0),
            "damage_dealt": self.dealt,
            "damage_taken": self.taken,
            "specials": self.specials,
            "rounds_won": self.rounds_won,
            "rounds_lost": self.rounds_lost,
            "matches_won": self.matches_won,
        }
