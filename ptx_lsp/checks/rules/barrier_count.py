from collections.abc import Iterator

from ptx_lsp.checks.registry import rule
from ptx_lsp.findings import Finding, Related, Severity
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.values import WARP, values


@rule("barrier-count", Severity.WARNING)
def barrier_count(body: Body) -> Iterator[Finding | None]:
    """A barrier waits for more threads than the CTA has.

    The count is in threads, rounded up to whole warps, and `.reqntid` or `.maxntid` bounds the CTA.
    Without a count, a barrier waits for all the threads that there are.

    Wrong:
        .reqntid 64
        bar.sync 1, 128;

    Right:
        .reqntid 64
        bar.sync 1, 64;
    """
    function = body.function
    for index, barrier in body.having("bar", "barrier"):
        names = [parameter and parameter.name for parameter in barrier.plan.match.parameters]
        if "threads" in names:
            known, operand = (yield from body.need(values)), barrier.operands[names.index("threads")]
            count, size = known.operand(index, operand).constant, known.launch.size
            if count is not None and count > size + -size % WARP:
                directive = function.tuning_span(".reqntid") or function.tuning_span(".maxntid")
                most = size if known.launch.exact else f"at most {size}"
                message = f"this barrier counts {count} threads, but the CTA has {most}: it hangs or faults"
                related = (Related(directive, "the size of the CTA"),) if directive else ()
                yield Finding(operand.span, message, related)
        yield None
