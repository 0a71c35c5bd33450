"""The numbers that a trial makes up: arguments, loaded data, and where shared variables lie."""

from dataclasses import dataclass

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.values import WARP, Launch, values
from ptx_lsp.flow.values.numbers import mask, signed
from ptx_lsp.semantics.symbols import Literal, Variable
from ptx_lsp.work import Work, batches

_USUAL = (0, 1, 2, 3, 5, 8, 20, 32, 64, 96, 128, 256)
_FIRST_SIZES = (96, 2, 512)
"""The first launches give all arguments one size, so that loops run a few times, once and often."""
_MOST_BOUNDS = 24
_FIRST_SHARED = 1024


class Guess(int):
    """A number that depends on a made-up input. Another launch may have another."""


def certain(number: int | None) -> int | None:
    return None if type(number) is Guess else number


@dataclass(frozen=True, slots=True)
class Inputs:
    launch: Launch
    bounds: tuple[int, ...]
    """The constants that the function compares with, and their neighbours."""
    shared: dict[Variable, range]

    def draw(self, seed: int, key: object, bits: int, *, is_argument: bool) -> Guess:
        """The same for equal seeds and keys. Keys hold only numbers, so that runs repeat."""
        mixed = hash((seed, key)) * 0x9E3779B97F4A7C15 >> 40 & mask(32)
        if bits == 64 and seed % 3:
            return Guess(mixed << 12 | 1 << 46)  # Most are pointers, which should not overlap.
        if is_argument and seed < len(_FIRST_SIZES):
            return Guess(_FIRST_SIZES[seed] & mask(bits))
        choices = self.bounds if self.bounds and mixed >> 20 & 1 else _USUAL
        return Guess(choices[mixed % len(choices)] & mask(bits))

    def threads(self) -> list[int]:
        """Those that are likely to go different ways."""
        last = self.launch.size - 1
        return [t for t in dict.fromkeys([0, last, WARP - 1, *self.bounds, 1, WARP]) if 0 <= t <= last]

    def variable_at(self, address: int) -> Variable | None:
        return next((variable for variable, place in self.shared.items() if address in place), None)


def inputs(body: Body) -> Work[Inputs]:
    launch = (yield from body.need(values)).launch
    return Inputs(launch, (yield from _bounds(body)), (yield from _lay_out(body)))


def _bounds(body: Body) -> Work[tuple[int, ...]]:
    """Counts are not negative, unless the function itself asks whether one is."""
    found: dict[int, None] = {}
    for _, compare in body.having("setp"):
        for symbol in compare.symbols:
            if type(symbol) is Literal and symbol.number and isinstance(symbol.number.value, int):
                bound = signed(symbol.number.value & mask(32), 32)
                asks_sign = compare.slots.get("cmp") in (".lt", ".ge") or "-" in compare.statement.text
                found |= dict.fromkeys(n for n in (bound, bound - 1, bound + 1) if n >= 0 or asks_sign)
        if len(found) >= _MOST_BOUNDS:
            break
        yield
    return tuple(found)


def _lay_out(body: Body) -> Work[dict[Variable, range]]:
    """Variables of open size come last, and all start at the same place."""
    variables: dict[Variable, None] = {}
    for batch in batches(body.instructions, 256):
        variables |= {
            s: None for i in batch for s in i.symbols if type(s) is Variable and s.space == ".shared"
        }
        yield
    places, start = {}, _FIRST_SHARED
    for variable in sorted(variables, key=lambda variable: variable.size is None):
        start += -start % max(variable.align, _FIRST_SHARED)
        places[variable] = range(start, start + (variable.size or 1 << 20))
        start += variable.size or 0
    return places
