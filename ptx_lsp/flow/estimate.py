"""Predicts ptxas's register count, for the moment before it answers and for machines without it."""

from dataclasses import dataclass

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.pressure import pressure
from ptx_lsp.work import Work

_RESERVE = 4


@dataclass(frozen=True, slots=True)
class Estimate:
    registers: int
    """With no limit in force."""


def estimate(body: Body) -> Work[Estimate]:
    live = yield from body.need(pressure)
    return Estimate(live.peak + _RESERVE)
