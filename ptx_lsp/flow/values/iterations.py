"""What changes from one iteration of a loop to the next, and what runs in each."""

from dataclasses import dataclass

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import Graph, control_flow
from ptx_lsp.flow.dominators import Tree, dominators
from ptx_lsp.flow.loops import Loop, Loops, loops
from ptx_lsp.flow.values.expressions import inverted
from ptx_lsp.flow.values.queries import Values, values
from ptx_lsp.flow.values.value import Value
from ptx_lsp.work import Work

_DEEPEST_BRANCHING = 16
_DEEPEST_EXPRESSION = 4
_FIXED = frozenset(["constant", "variable", "parameter"])


@dataclass(frozen=True, slots=True)
class Iterations:
    graph: Graph
    dominators: Tree
    loops: Loops
    values: Values

    def counted_by(self, term: Value, index: int) -> Loop | None:
        """The loop around an instruction whose progress a term of a linear form stands for."""
        if term.op not in ("iteration", "advance") or not isinstance(term.detail, int):
            return None
        loop = self.loops.by_header[term.detail]
        return loop if self.loops.contains(loop, self.graph.block_of(index)) else None

    def is_invariant(self, value: Value, loop: Loop, depth: int = 0) -> bool:
        if value.op in _FIXED or value.steps is not None:
            return True
        if value.op in ("merge", "iteration", "advance") and isinstance(value.detail, int):
            return not self.loops.contains(loop, value.detail)
        if value.index is None or not self.loops.contains(loop, self.graph.block_of(value.index)):
            return True
        if not value.arguments:
            return value.op == "special" and str(value.detail).startswith(
                ("%tid", "%ntid", "%ctaid", "%nctaid")
            )
        return depth < _DEEPEST_EXPRESSION and all(
            self.is_invariant(a, loop, depth + 1) for a in value.arguments
        )

    def conditions(self, index: int, loop: Loop) -> list[Value] | None:
        """The predicates that decide whether an iteration which goes round has run this instruction."""
        guard, block = self.values.guard(index), self.graph.block_of(index)
        found = [guard] if guard else []
        for _ in range(_DEEPEST_BRANCHING):
            if all(self.dominators.dominates(block, latch) for latch in loop.latches):
                return found
            before = self.graph.blocks[block].predecessors
            if len(before) != 1:
                return None
            block = before[0]
            if block in self.values.conditions:
                found.append(self.values.conditions[block])
            elif len(self.graph.blocks[block].successors) > 1:
                return None
        return None

    def runs_in_a_row(self, index: int, loop: Loop) -> bool:
        """Whether it runs in consecutive iterations: nothing skips it but fixed tests and unknown bounds."""
        found = self.conditions(index, loop)
        return found is not None and all(self.is_invariant(p, loop) or _is_bound(p) for p in found)


def iterations(body: Body) -> Work[Iterations]:
    graph, tree = (yield from body.need(control_flow)), (yield from body.need(dominators))
    return Iterations(graph, tree, (yield from body.need(loops)), (yield from body.need(values)))


def _is_bound(predicate: Value) -> bool:
    test = inverted(predicate) or predicate
    return test.op in ("lt.u", "lt.s") and all(each.constant is None for each in test.arguments)
