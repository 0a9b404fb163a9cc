"""Waits, silences and interruptions in a call, from when each side spoke."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from judgeflow.media.loudness import Stretch, joined


@dataclass(frozen=True)
class Timeline:
    """`spoken` is by speaker, with None for one who is not known. `end` is the recording's, if there is one."""

    spoken: Mapping[str | None, list[Stretch]]
    end: float | None = None

    def of(self, speaker: str) -> list[Stretch]:
        return joined(self.spoken.get(speaker, []))

    @property
    def anyone(self) -> list[Stretch]:
        return joined([stretch for own in self.spoken.values() for stretch in own])

    def reply_delays(self) -> list[Stretch]:
        """Each silence that begins as the user stops, whether the agent ends it, or the user, or nobody."""
        stops = {end for _, end in self.of("user")}
        turns = joined([*self.of("user"), *self.of("assistant")], pause=1e-9)
        return [gap for gap in self._gaps(turns) if gap[0] in stops]

    @property
    def is_never_answered(self) -> bool:
        """The agent says nothing once the user has begun."""
        user = self.of("user")
        return bool(user) and all(end <= user[0][0] for _, end in self.of("assistant"))

    def silences(self) -> list[Stretch]:
        opening = [] if self.end is None else [(0.0, self.anyone[0][0])]
        return [*opening, *self._gaps(self.anyone)]

    def talking_over(self) -> list[Stretch]:
        """Where the agent starts while the user speaks. A user who cuts in is not held against it."""
        user = self.of("user")
        return [
            (start, min(end, user_end))
            for start, end in self.of("assistant")
            for user_start, user_end in user
            if user_start < start < user_end
        ]

    def _gaps(self, turns: list[Stretch]) -> list[Stretch]:
        """That at the end counts only if the user was left in it."""
        found, user = [(before[1], after[0]) for before, after in pairwise(turns)], self.of("user")
        if self.end is not None and user and user[-1][1] == turns[-1][1]:
            found.append((user[-1][1], max(self.end, user[-1][1])))
        return found
