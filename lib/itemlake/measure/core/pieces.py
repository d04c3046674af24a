"""Work that a scheduler may spread out. The result is the same however the pieces are run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Pieces(Generic[T]):
    # Each takes a device.
    pieces: Sequence[Callable[[str], Any]]
    join: Callable[[list[Any]], T]

    def run(self, device: str | None) -> T:
        return self.join([piece(device or "cpu") for piece in self.pieces])

    def then(self, convert: Callable[[T], U]) -> "Pieces[U]":
        return Pieces(self.pieces, partial(_converted, self.join, convert))


def _converted(join: Callable[[list[Any]], T], convert: Callable[[T], U], values: list[Any]) -> U:
    return convert(join(values))
