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
        """Each silence that begins as the user stops, and ends as the agent starts."""
        stops, starts = {end for _, end in self.of("user")}, {start for start, _ in self.of("assistant")}
        turns = joined([*self.of("user"), *self.of("assistant")], pause=1e-9)
        return [(before[1], after[0]) for before, after in pairwise(turns) if before[1] in stops and after[0] in starts]

    @property
    def is_never_answered(self) -> bool:
        """The agent says nothing once the user has begun."""
        user = self.of("user")
        return bool(user) and all(end <= user[0][0] for _, end in self.of("assistant"))

    def silences(self) -> list[Stretch]:
        """Between the first word and the last. That at the end counts only if the user was left in it."""
        anyone, user = self.anyone, self.of("user")
        found = [(before[1], after[0]) for before, after in pairwise(anyone)]
        if self.end is not None and user and user[-1][1] == anyone[-1][1]:
            found.append((user[-1][1], max(self.end, user[-1][1])))
        return found

    def talking_over(self) -> list[Stretch]:
        """Where the agent starts while the user speaks. A user who cuts in is not held against it."""
        user = self.of("user")
        return [
            (start, min(end, user_end))
            for start, end in self.of("assistant")
            for user_start, user_end in user
            if user_start < start < user_end
        ]
