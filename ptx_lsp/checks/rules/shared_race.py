from collections.abc import Iterator

from ptx_lsp.checks.registry import rule
from ptx_lsp.findings import LINE, Finding, Related, Severity
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.hazards.exchanges import exchanges
from ptx_lsp.flow.values import WARP


@rule("shared-race", Severity.WARNING)
def shared_race(body: Body) -> Iterator[Finding | None]:
    """A warp can read what another warp stored in shared memory only after a barrier.

    Warps run at their own pace, so without one the load may come first and return the old value.
    `bar.warp.sync` and fences do not wait for other warps. The rule needs `.reqntid` or `.maxntid`, and
    addresses that are known functions of `%tid`. Anything between the two accesses that might be a
    hand-made barrier, such as an atomic or a volatile load, keeps it silent.

    Wrong:
        .reqntid 64
        .shared .align 4 .u32 note;
        mov.u32 %r8, %tid.x;
        setp.eq.u32 %p8, %r8, 0;
        @%p8 st.shared.u32 [note], %r0;
        ld.shared.u32 %r9, [note];

    Right:
        .reqntid 64
        .shared .align 4 .u32 note;
        mov.u32 %r8, %tid.x;
        setp.eq.u32 %p8, %r8, 0;
        @%p8 st.shared.u32 [note], %r0;
        bar.sync 0;
        ld.shared.u32 %r9, [note];
    """
    if (body.function.tuning(".reqntid") or body.function.tuning(".maxntid") or 0) <= WARP:
        return
    for exchange in (yield from exchanges(body)):
        when = " in the iteration before" if exchange.goes_round else ""
        message = (
            f"thread {exchange.reader} reads what thread {exchange.writer}, of another warp, stores at line "
            f"{LINE}{when}, with no barrier in between: it may get the old value"
        )
        related = (Related(exchange.store.operand.span, "the other warp stores here"),)
        yield Finding(exchange.load.operand.span, message, related)
