"""Checks the operands that were written against the parameters of a form."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ptx_lsp.isa import types
from ptx_lsp.isa.arguments import Argument, Kind
from ptx_lsp.isa.forms import Role, Shape
from ptx_lsp.isa.parameters import VALUE_KINDS, Parameter
from ptx_lsp.isa.problems import Problem, either

_COMPONENTS = frozenset([".x", ".y", ".z", ".w", ".r", ".g", ".b", ".a"])
_GENERIC_SPACES = (".global", ".shared", ".local")


def assignments(parameters: Sequence[Parameter], count: int) -> Iterator[Sequence[Parameter]]:
    """The ways to leave out optional parameters so that `count` remain, the last ones first."""
    if count == len(parameters):
        yield parameters
    elif count < len(parameters):
        optional = [index for index, parameter in enumerate(parameters) if parameter.optional]
        for dropped in itertools.combinations(reversed(optional), len(parameters) - count):
            yield [parameter for index, parameter in enumerate(parameters) if index not in dropped]


def name_arguments(parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> dict[str, Argument]:
    """The arguments, and their parts, by the names that the table gives them."""
    check = OperandCheck("")
    for chosen in itertools.islice(assignments(parameters, len(arguments)), 1):
        check.run(chosen, arguments)
    return check.given


@dataclass(slots=True)
class OperandCheck:
    """One attempt to fit the operands of an instruction to parameters."""

    mnemonic: str
    index: int = 0
    given: dict[str, Argument] = field(default_factory=dict)
    depends_on_values: bool = False
    misshapen: int = 0
    """Grows with each operand of the wrong kind or length, which suggests that another form was meant."""

    def run(self, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> list[Problem]:
        problems = []
        for self.index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
            if problem := self.operand(parameter, argument):
                problems.append(problem)
        return problems

    def operand(self, parameter: Parameter, argument: Argument) -> Problem | None:
        self.given[parameter.name] = argument
        if argument.kind is Kind.UNKNOWN:
            return None
        if parameter.shape is Shape.PLAIN:
            return self.vector(parameter, argument) if parameter.lengths else self.scalar(parameter, argument)
        if parameter.shape is Shape.ADDRESS:
            return self.address(parameter, argument)
        return self.composite(parameter, argument)

    def mismatch(self, argument: Argument, found: str, needed: str, code: str = "operand-type") -> Problem:
        place = f"operand {self.index + 1} of {self.mnemonic}"
        return Problem(code, f"`{argument.text}` {found}, but {place} takes {needed}", argument)

    def wrong_kind(self, argument: Argument, needed: str, code: str = "operand-type") -> Problem:
        self.misshapen += 2
        return self.mismatch(argument, f"is {_article(_kind_of(argument))}", needed, code)

    def scalar(self, parameter: Parameter, argument: Argument) -> Problem | None:
        kind = argument.kind
        if parameter.role is Role.READ and _is_symbolic(argument, parameter):
            return self.symbolic(parameter, argument)
        if kind is Kind.ADDRESS and argument.text.startswith("["):  # only `tile[2]` may stand for a value
            return self.wrong_kind(argument, _needed(parameter))
        if kind is Kind.SPECIAL and kind not in parameter.kinds:
            return self.special(parameter, argument)
        if kind not in parameter.kinds or (argument.lanes > 1 and kind is not Kind.VARIABLE):
            return self.wrong_kind(argument, _needed(parameter))
        return self.decoration(parameter, argument) or self.value(parameter, argument)

    def symbolic(self, parameter: Parameter, argument: Argument) -> Problem | None:
        """ptxas checks `name+4` for being integer or float, and not for its width."""
        if argument.kind is Kind.FUNCTION or argument.kind is Kind.KERNEL or not parameter.types:
            return None
        declared = argument.type or ".b32"
        is_float = types.is_float(declared) and argument.kind is Kind.REGISTER
        fits = (types.is_float(wanted) == is_float or types.is_untyped(wanted) for wanted in parameter.types)
        if (types.is_untyped(declared) and argument.kind is Kind.REGISTER) or any(fits):
            return None
        return self.mismatch(argument, f"is {'a float' if is_float else 'an integer'}", _needed(parameter))

    def special(self, parameter: Parameter, argument: Argument) -> Problem:
        if parameter.role is not Role.READ:
            return Problem("special-register-write", f"`{argument.text}` is read-only", argument)
        message = (
            f"{self.mnemonic} cannot read the special register `{argument.text}`: copy it with mov first"
        )
        return Problem("special-register-operand", message, argument)

    def decoration(self, parameter: Parameter, argument: Argument) -> Problem | None:
        """Checks the `!`, `-`, `.b0` or `+4` around a name."""
        if argument.prefix == "-" and not parameter.negatable:
            return self.mismatch(argument, "is negated", "no `-`")
        if argument.prefix == "!" and (argument.type != ".pred" or parameter.role is not Role.READ):
            return self.mismatch(argument, "is negated", "no `!`")
        if argument.offset is not None and parameter.role is not Role.READ:
            return self.mismatch(argument, "has an offset", _needed(parameter))
        selector = argument.selector
        if selector and selector not in parameter.selectors and selector not in _COMPONENTS:
            needed = either(parameter.selectors) or "none"
            return self.mismatch(argument, f"has the selector {selector}", needed)
        return None

    def value(self, parameter: Parameter, argument: Argument) -> Problem | None:
        kind = argument.kind
        if kind is Kind.REGISTER or kind is Kind.SPECIAL:
            if argument.type is None or _register_fits(argument.type, parameter):
                return None
            if kind is Kind.SPECIAL and _is_legacy_read(argument, parameter):
                return None
            return self.mismatch(argument, f"is {argument.type}", _needed_type(argument.type, parameter))
        if not parameter.types:
            fits = True
        elif kind is Kind.INTEGER:
            fits = any(map(types.integer_fits, parameter.types))
        elif kind is Kind.FLOAT:
            fits = any(types.float_fits(argument.type or ".f64", wanted) for wanted in parameter.types)
        elif kind is Kind.VARIABLE and not types.OPAQUE_TYPES.isdisjoint(parameter.types):
            fits = argument.type in parameter.types or argument.space == ".tex"
        else:
            is_pointer = kind is Kind.VARIABLE or kind is Kind.ADDRESS
            fits = not is_pointer or any(types.integer_fits(t) and t != ".pred" for t in parameter.types)
        if not fits:
            return self.mismatch(argument, f"is {_article(_kind_of(argument))}", _needed(parameter))
        return self.range(parameter, argument) if parameter.values and kind is Kind.INTEGER else None

    def range(self, parameter: Parameter, argument: Argument) -> Problem | None:
        self.depends_on_values = True
        if argument.value is None or any(argument.value in allowed for allowed in parameter.values):
            return None
        needed = either([describe_range(allowed) for allowed in parameter.values])
        message = (
            f"`{argument.text}` is out of range: operand {self.index + 1} of {self.mnemonic} takes {needed}"
        )
        return Problem("immediate-range", message, argument)

    def vector(self, parameter: Parameter, argument: Argument) -> Problem | None:
        is_vector = argument.kind is Kind.VECTOR
        length = len(argument.items) if is_vector else argument.lanes
        needed = f"a vector of {either([str(n) for n in parameter.lengths])}"
        if not is_vector and (length == 1 or argument.kind is Kind.VARIABLE):
            if (
                (1 in parameter.lengths and not parameter.braces)
                or parameter.bare
                or argument.kind is Kind.SINK
            ):
                return self.scalar(parameter, argument)
            return self.wrong_kind(argument, needed, "vector-shape")
        if length not in parameter.lengths:
            self.misshapen += 1
            needed = "one value" if parameter.lengths == (1,) else needed
            return self.mismatch(
                argument, f"has {length} element{'s' * (length != 1)}", needed, "vector-shape"
            )
        if is_vector:
            return self.elements(parameter, argument)
        if argument.kind is Kind.SPECIAL and Kind.SPECIAL not in parameter.kinds:
            return self.special(parameter, argument)
        return self.decoration(parameter, argument) or self.value(parameter, argument)

    def elements(self, parameter: Parameter, vector: Argument) -> Problem | None:
        """ptxas gives a vector one type from its elements, and checks that type alone."""
        items = [item for item in vector.items if item.kind not in (Kind.SINK, Kind.UNKNOWN)]
        for item in vector.items:
            if item.kind is Kind.SINK and parameter.role is Role.READ and Kind.SINK not in parameter.kinds:
                return self.wrong_kind(item, "values to read")
            if item.kind is Kind.SPECIAL and parameter.role is not Role.READ:
                return self.special(parameter, item)
            is_constant = item.kind in (Kind.INTEGER, Kind.FLOAT)
            if (is_constant and item.kind not in parameter.kinds) or item.items or item.lanes > 1:
                return self.wrong_kind(item, "a vector of registers")
        if all(item.kind is Kind.SINK for item in vector.items):
            return self.mismatch(vector, "has only sinks", "at least one register")
        named = [item for item in items if item.kind not in (Kind.INTEGER, Kind.FLOAT) and item.type]
        if parameter.layer:
            return _uneven(named) or self.layered(parameter, vector.items)
        if problem := _uneven(named) or _mixed(items):
            return problem
        if not named:
            return self.value(parameter, items[0]) if items else None
        found = named[0].type or ""
        if items[0] is not named[0] or _elements_fit(items, parameter):
            return None
        same_width = any(types.bits(found) == types.bits(wanted) for wanted in parameter.types)
        code = "operand-type" if same_width else "vector-shape"
        return self.mismatch(named[0], f"is {found}", f"elements of {_needed_type(found, parameter)}", code)

    def layered(self, parameter: Parameter, items: Sequence[Argument]) -> Problem | None:
        """The coordinates of an array of textures, where a layer and floats share one vector."""
        layer = items[parameter.layer - 1]
        if _number_class(layer) not in ("", "an integer") or _width(layer) not in (0, 32):
            return self.mismatch(layer, f"is {_article(_kind_of(layer))}", "a 32-bit integer as the layer")
        return _mixed([item for item in items[parameter.layer :] if item.kind is not Kind.UNKNOWN])

    def address(self, parameter: Parameter, argument: Argument) -> Problem | None:
        if parameter.bare and not argument.items:
            if argument.kind in (Kind.VARIABLE, Kind.INTEGER):
                return self.base(parameter, argument)
            return self.scalar(replace(parameter, kinds=VALUE_KINDS), argument)
        if argument.kind is not Kind.ADDRESS or len(argument.items) != 1:
            return self.wrong_kind(argument, "an address in [ ]")
        return self.decoration(parameter, argument) or self.base(parameter, argument.items[0])

    def base(self, parameter: Parameter, base: Argument) -> Problem | None:
        if base.kind is Kind.UNKNOWN:
            return None
        if base.kind not in parameter.kinds:
            needed = "a register or a variable" if Kind.VARIABLE in parameter.kinds else "a register"
            return self.mismatch(base, f"is {_article(_kind_of(base))}", f"an address based on {needed}")
        if not types.OPAQUE_TYPES.isdisjoint(parameter.types):
            return self.scalar(parameter, base)
        if base.kind is Kind.VARIABLE:
            return self.state_space(parameter, base)
        if base.kind is Kind.INTEGER or base.type is None:
            return None
        if (
            base.lanes > 1
            or base.selector
            or base.type == ".b128"
            or not (types.is_integer(base.type) or types.is_untyped(base.type))
        ):
            return self.mismatch(base, f"is {_kind_of(base)}", "an address in an integer register")
        return self.value(parameter, base) if parameter.types else None

    def state_space(self, parameter: Parameter, variable: Argument) -> Problem | None:
        allowed = (parameter.space,) if parameter.space else _GENERIC_SPACES
        if variable.space is None or variable.space in allowed:
            return None
        needed = f"an address in {either(allowed)}"
        return self.mismatch(variable, f"is in {variable.space}", needed, "state-space")

    def composite(self, parameter: Parameter, argument: Argument) -> Problem | None:
        kind = {Shape.PAIR: Kind.PAIR, Shape.TUPLE: Kind.VECTOR}.get(parameter.shape, Kind.ADDRESS)
        items = argument.items if argument.kind is kind else [argument] if kind is Kind.PAIR else []
        problems = []
        for parts in assignments(parameter.parts, len(items)) if items else ():
            found = [self.part(parameter, part, item) for part, item in zip(parts, items, strict=True)]
            if not any(found):
                return None
            problems += filter(None, found)
        return problems[0] if problems else self.wrong_kind(argument, f"`{parameter.label}`")

    def part(self, whole: Parameter, part: Parameter, item: Argument) -> Problem | None:
        if part.shape is Shape.ADDRESS:
            self.given[part.name] = item
            return self.base(part, item)
        if whole.shape is Shape.TUPLE and item.kind is Kind.SPECIAL:
            return None
        return self.operand(part, item)


def describe_range(allowed: range) -> str:
    if len(allowed) == 1:
        return str(allowed[0])
    span = f"{allowed[0]} to {allowed[-1]}"
    return span if allowed.step == 1 else f"{span} in steps of {allowed.step}"


def _is_symbolic(argument: Argument, parameter: Parameter) -> bool:
    """Whether ptxas reads it as an expression to work out later: `name+4`, or the name of a function."""
    if argument.kind is Kind.FUNCTION or argument.kind is Kind.KERNEL:
        return Kind.INTEGER in parameter.kinds and Kind.REGISTER in parameter.kinds
    return argument.offset is not None and not argument.items and Kind.REGISTER in parameter.kinds


def _register_fits(declared: str, parameter: Parameter) -> bool:
    if parameter.exactly:
        return declared in parameter.exactly
    wanted = parameter.types
    if declared == ".f16x2" and parameter.typed_by_modifier:
        if any(types.half_pair_fits(one, parameter.relaxed) for one in wanted):
            return True
    return not wanted or any(types.register_fits(declared, one, parameter.relaxed) for one in wanted)


def _is_legacy_read(special: Argument, parameter: Parameter) -> bool:
    """The registers that were narrower in PTX 1.x may still be read at that width."""
    name = special.special_name
    widths = (
        (16, 32) if name == "%gridid" else (16,) if name in ("%tid", "%ntid", "%ctaid", "%nctaid") else ()
    )
    return types.bits(parameter.type or "") in widths


def _width(element: Argument) -> int:
    return 32 if element.type == ".pred" else types.bits(element.type or "")


def _uneven(named: list[Argument]) -> Problem | None:
    widths = [_width(item) for item in named]
    if len(set(widths)) < 2:
        return None
    usual = max(widths, key=widths.count)
    odd = next(item for item in named if _width(item) != usual)
    message = f"`{odd.text}` is {odd.type}, but the other elements of this vector have {usual} bits"
    return Problem("vector-shape", message, odd)


def _mixed(items: list[Argument]) -> Problem | None:
    """ptxas compares only neighbours, and an untyped element gets on with any."""
    for first, second in itertools.pairwise(items):
        classes = _number_class(first), _number_class(second)
        if classes[0] != classes[1] and all(classes):
            message = (
                f"`{second.text}` is {classes[1]}, but `{first.text}` in the same vector is {classes[0]}"
            )
            return Problem("operand-type", message, second)
    return None


def _number_class(item: Argument) -> str:
    declared = item.type or ""
    if item.kind is Kind.SPECIAL or types.is_untyped(declared):
        return ""
    if item.kind is Kind.INTEGER or types.is_integer(declared):
        return "an integer"
    return "a float" if declared in (".f16", ".f32", ".f64") else declared


def _elements_fit(items: list[Argument], parameter: Parameter) -> bool:
    """Elements of different types count as untyped, and so do integers of just the right width."""
    first = items[0].type or ""
    if all(item.type == ".pred" for item in items):
        return parameter.type == ".pred"
    if parameter.exactly and all(item.type in parameter.exactly for item in items):
        return True
    if all(item.type == first and item.kind is not Kind.SPECIAL for item in items):
        right_width = any(types.bits(first) == types.bits(wanted) for wanted in parameter.types)
        if parameter.exactly or not (types.is_integer(first) and right_width):
            return _register_fits(first, parameter)
    return _register_fits(f".b{_width(items[0])}", parameter)


def _kind_of(argument: Argument) -> str:
    if argument.lanes > 1 and argument.kind is not Kind.VARIABLE:
        return "vector register"
    if argument.kind is Kind.REGISTER and argument.type:
        return f"{argument.type} register"
    return argument.kind.value


def _article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _needed_type(found: str, parameter: Parameter) -> str:
    if parameter.exactly:
        return either(parameter.exactly)
    wanted = [name for name in parameter.types if name not in types.OPAQUE_TYPES]
    widths = sorted({types.bits(name) for name in wanted})
    too_wide = types.bits(found) > max(widths, default=0) and parameter.relaxed
    if 1 not in widths and found != ".pred" and types.bits(found) not in widths and not too_wide:
        return f"{'at least ' * parameter.relaxed}{either([str(width) for width in widths])} bits"
    return either(
        [name if name in types.REGISTER_TYPES else f"{name} in a .b{types.bits(name)}" for name in wanted]
    )


def _needed(parameter: Parameter) -> str:
    kinds = parameter.kinds
    if Kind.REGISTER not in kinds:
        if Kind.INTEGER in kinds:
            return "a constant" if Kind.FLOAT in kinds else "an integer constant"
        return either(sorted(_article(kind.value) for kind in kinds))
    constants = Kind.INTEGER in kinds and any(
        types.integer_fits(t) or t in (".f32", ".f64") for t in parameter.types
    )
    what = "register to write" if parameter.role is not Role.READ else "value" if constants else "register"
    return _article(f"{either(parameter.types)} {what}".strip())
