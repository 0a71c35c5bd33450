"""Long work as generators: the server runs them in slices, the commands run them to the end.

A bare `yield` offers a pause. It costs little, so offer one at least every millisecond.
"""

from collections.abc import Generator, Iterator, Sequence
from typing import TypeVar, cast

T = TypeVar("T")
Work = Generator[None, None, T]


def finish(work: Work[T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as done:
        return cast(T, done.value)


def batches(items: Sequence[T], size: int = 64) -> Iterator[Sequence[T]]:
    """The items in runs, for a loop that is too tight to pause after each one."""
    for start in range(0, len(items), size):
        yield items[start : start + size]
