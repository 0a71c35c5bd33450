"""Tells a compiler's output from what a person wrote. Compilers leave loose ends on purpose."""

from ptx_lsp.semantics.functions import Function

_STEMS = frozenset(
    {"%p", "%r", "%rc", "%rd", "%rh", "%rl", "%rq", "%rs", "%rv", "%f", "%fd", "%fl", "%h", "%hh"}
)


def is_generated(function: Function) -> bool:
    """It goes by the names that nvcc and LLVM give, as those outlast formatting and a lost banner."""
    families, parameters = function.scope.families, function.routine.parameters if function.routine else ()
    return (
        bool(families)
        and families.keys() <= _STEMS
        and all(p.name.startswith((f"{function.name}_param_", "__cudaparm")) for p in parameters)
        and (bool(parameters) or function.name.startswith("_"))
    )
