"""A script in the making: its lines, its dice, and the one place where it may go wrong on purpose."""

from collections.abc import Sequence
from random import Random

from differential.programs import Item


class Draft:
    def __init__(self, seed: str, slip: int | None = None) -> None:
        self.random = Random(seed)
        self.lines: list[str] = []
        self.slip = slip  # Which of the offered mistakes is made.
        self.offered: list[str] = []
        self.names = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose(self, *items: Item) -> Item:
        return self.random.choice(items)

    def slips(self, mistake: str) -> bool:
        """Offers a mistake. A first draft makes none, and a second one, from the same seed, one of those offered."""
        self.offered.append(mistake)
        return self.slip == len(self.offered) - 1

    @property
    def mistake(self) -> str:
        """The one that was made, if any has been by now."""
        return self.offered[self.slip] if self.slip is not None and self.slip < len(self.offered) else ""

    def write(self, line: str) -> None:
        self.lines.append(line)

    def bind(self, value: str, stem: str = "l") -> str:
        self.names += 1
        self.write(f"{stem}{self.names} = {value}")
        return f"{stem}{self.names}"

    def unpack(self, value: str, count: int) -> list[str]:
        names = [f"l{self.names + 1 + i}" for i in range(count)]
        self.names += count
        if names:
            self.write(f"{listed(names) if count > 1 else f'({names[0]},)'} = {value}")
        return names


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))
