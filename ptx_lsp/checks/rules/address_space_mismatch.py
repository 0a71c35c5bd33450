from collections.abc import Iterator

from ptx_lsp.checks.addresses import base_name, origin_of
from ptx_lsp.checks.registry import rule
from ptx_lsp.findings import Edit, Finding, Fix, Severity
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.values import Access, Pointer, arrivals, memory_accesses, values
from ptx_lsp.isa.arguments import Kind
from ptx_lsp.semantics.operands import Operand

_IN_GLOBAL_MEMORY = (".global", ".const", ".param")
"""Generic addresses of these can all lead to global memory."""
_SHARED_ONLY = ("ldmatrix", "stmatrix", "mbarrier")


@rule("address-space-mismatch", Severity.WARNING)
def address_space_mismatch(body: Body) -> Iterator[Finding | None]:
    """An address works only in the state space that it was made for.

    `mov` of a variable's name gives an offset into its space, for `ld.shared` and the like. `cvta.shared`
    turns that into a generic address, for instructions that name no space, and `cvta.to.shared` turns it
    back. ptxas sees only numbers, so a conversion that is missing or made twice assembles, and the
    access then faults or hits other data.

    Wrong:
        .shared .align 4 .b8 tile[128];
        mov.u64 %rd8, tile;
        st.u32 [%rd8], %r0;

    Right:
        .shared .align 4 .b8 tile[128];
        mov.u64 %rd8, tile;
        st.shared.u32 [%rd8], %r0;
    """
    accesses = yield from body.need(memory_accesses)
    known, reach = (yield from body.need(values)), (yield from body.need(arrivals))
    asks = body.has("isspacep")
    for index, instruction in body.having("cvta"):
        source, space = instruction.operands[1], instruction.slots["space"].partition("::")[0]
        value = known.operand(index, source)
        needed = Pointer(space, ".to" in instruction.modifiers, None)
        if (
            value.pointer
            and not _fits(value.pointer, needed, asks)
            and (yield from reach.running(index)).mask
        ):
            message = _message(
                source, value.pointer, instruction.mnemonic, needed, "the result points nowhere"
            )
            yield Finding(source.span, message, origin_of(body, value))
        yield None
    for access in accesses:
        pointer, base = access.address.pointer, access.operand.items[0]
        # For a variable's own name, ptxas does the conversion.
        if pointer and base.kind is not Kind.VARIABLE:
            needed = _needed(access, pointer)
            if not _fits(pointer, needed, asks) and (yield from reach.running(access.index)).mask:
                outcome = "it faults or hits other data"
                message = _message(base, pointer, access.instruction.mnemonic, needed, outcome)
                related = origin_of(body, access.address)
                yield Finding(access.operand.span, message, related, _naming_the_space(access, pointer))
        yield None


def _needed(access: Access, pointer: Pointer) -> Pointer:
    if access.parameter.space:
        return Pointer(access.parameter.space, False, None)
    return Pointer(".shared" if access.instruction.opcode in _SHARED_ONLY else pointer.space, True, None)


def _fits(pointer: Pointer, needed: Pointer, asks: bool) -> bool:
    """A function that `asks` for the space with isspacep has a path for each, of which one runs."""
    if pointer.space == needed.space:
        return pointer.generic == needed.generic or pointer.space == ".global"
    is_generic = pointer.generic or pointer.space == ".global"
    return asks or (is_generic and pointer.space in _IN_GLOBAL_MEMORY and needed.space == ".global")


def _message(operand: Operand, pointer: Pointer, mnemonic: str, needed: Pointer, outcome: str) -> str:
    name = f" (`{pointer.variable.name}`)" if pointer.variable else ""
    if pointer.space != needed.space:
        found, wanted = f"points into {pointer.space}{name}", f"an address in {needed.space}"
    elif pointer.generic:
        found, wanted = f"is a generic address{name}", f"an offset into {needed.space}"
    else:
        found, wanted = f"is an offset into {pointer.space}{name}", "a generic address"
    already = mnemonic.startswith("cvta") and pointer.space == needed.space
    found = found.replace("is", "is already", 1) if already else found
    return f"`{base_name(operand)}` {found}, but {mnemonic} takes {wanted}: {outcome}"


def _naming_the_space(access: Access, pointer: Pointer) -> tuple[Fix, ...]:
    instruction = access.instruction
    is_plain = instruction.opcode in ("ld", "st") and set(instruction.slots.values()) <= {
        "",
        *(instruction.slots.get(slot) for slot in ("vec", "type")),
    }
    if not is_plain or pointer.generic or pointer.space not in (".shared", ".local"):
        return ()
    return (
        Fix(
            f"Use `{instruction.opcode}{pointer.space}`",
            (Edit(instruction.opcode_span.after, pointer.space),),
        ),
    )
