"""A sequence. The dictionary shows where its cache ends, and not where it stands."""

from dataclasses import dataclass

from standin.errors import OraError


@dataclass
class Sequence:
    increment: int
    lowest: int
    highest: int
    cache: int
    cycles: bool
    upcoming: int
    last_number: int

    def restart(self, number):
        self.upcoming = self.last_number = number

    def take(self):
        if not self.lowest <= self.upcoming <= self.highest:
            if not self.cycles:
                raise OraError(8004, text="ORA-08004: sequence exceeds its bounds")
            self.restart(self.lowest if self.increment > 0 else self.highest)
        if self.upcoming == self.last_number:
            self.last_number += self.increment * max(self.cache, 1)
        self.upcoming += self.increment
        return self.upcoming - self.increment
