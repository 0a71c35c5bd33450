"""A function under one variant: the limit in force, and what ptxas allocated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ptx_lsp.document.builds import Build, Variant
from ptx_lsp.document.document import Document
from ptx_lsp.document.units import Unit
from ptx_lsp.isa.limits import Limit, register_limit
from ptx_lsp.semantics.functions import Function

if TYPE_CHECKING:
    from ptx_lsp.toolchain.ptxas import Usage


@dataclass(frozen=True, slots=True)
class Allocation:
    unit: Unit
    variant: Variant
    limit: Limit
    block_size: int | None
    """From the directives, else from the settings."""
    build: Build | None
    """For the current text only. For a `.func` it may be the build of a kernel that calls it."""

    @property
    def function(self) -> Function:
        return self.unit.function

    @property
    def usage(self) -> Usage | None:
        return self.build.usage(self.function.name) if self.build else None


def allocations(document: Document, unit: Unit) -> list[Allocation]:
    """One for each variant in force, the main one first."""
    function = unit.function
    maxntid, reqntid = function.tuning(".maxntid"), function.tuning(".reqntid")
    maxnreg, minnctapersm = function.tuning(".maxnreg"), function.tuning(".minnctapersm")
    configured = document.settings.block_size
    block_size = reqntid or min(filter(None, (maxntid, configured)), default=None)
    return [
        Allocation(
            unit,
            variant,
            register_limit(
                variant.arch,
                maxnreg=maxnreg,
                maxntid=maxntid,
                reqntid=reqntid,
                minnctapersm=minnctapersm,
                cap=variant.cap,
            ),
            block_size,
            next(document.builds_of(unit, variant), None),
        )
        for variant in document.variants
    ]
