"""The values of literals and constant expressions, by PTX's rules: 64-bit integers and doubles."""

import math
import operator
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ptx_lsp.syntax.nodes import Constant, Word

_MASK = 2**64 - 1
_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|(0[0-7]*)|([1-9][0-9]*))(U?)")
_BASES = (16, 2, 8, 10)
_HEX_FLOAT = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")
_DECIMAL_FLOAT = re.compile(r"(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][+-]?[0-9]+)?")
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


class ConstantError(Exception):
    """The message says what is wrong with the constant."""


class Number(NamedTuple):
    value: int | float
    type: str
    """`.s64`, `.u64`, `.f64`, or `.f32` for a `0f` literal."""


def literal(text: str) -> Number:
    if match := _INTEGER.fullmatch(text):
        base, digits = next((b, d) for b, d in zip(_BASES, match.groups(), strict=False) if d)
        digits = digits.lstrip("0") or "0"
        # ptxas notices an overflow only once the digits before the last have filled 63 bits.
        if len(digits) > 66 or int(digits, base) // base >= 2**63:
            raise ConstantError(f"`{_short(text)}` does not fit in 64 bits")
        value = int(digits, base) & _MASK
        return _integer(value, unsigned=bool(match[5]) or value >= 2**63)
    if _HEX_FLOAT.fullmatch(text):
        single = len(text) == 10
        (real,) = struct.unpack(">f" if single else ">d", bytes.fromhex(text[2:]))
        return Number(real, ".f32" if single else ".f64")
    if _DECIMAL_FLOAT.fullmatch(text):
        if math.isinf(real := float(text)):
            raise ConstantError(f"`{_short(text)}` is too large for a double")
        return Number(real, ".f64")
    if text == "WARP_SZ":
        return Number(32, ".s64")
    raise ConstantError(f"`{_short(text)}` is not a PTX number{_advice(text)}")


def integer(word: Word | None) -> int | None:
    """The value of a word, if it is an integer literal."""
    try:
        value = literal(word.text).value if word else None
    except ConstantError:
        return None
    return value if isinstance(value, int) else None


def evaluate(constant: Constant, spelling: Callable[[Word], str] = lambda word: word.text) -> Number:
    stack: list[Number] = []
    for step in constant.steps:
        if isinstance(step, Word):
            stack.append(literal(spelling(step)))
        elif step == "?":
            otherwise, chosen, test = stack.pop(), stack.pop(), stack.pop()
            stack.append(chosen if _bits(test, "?") else otherwise)
        elif step[0] in "u.":
            stack.append(_unary(step, stack.pop()))
        else:
            right = stack.pop()
            stack.append(_binary(step, stack.pop(), right))
    return stack[0]


def _unary(step: str, operand: Number) -> Number:
    if step == "u(":
        return operand._replace(type=".f64") if operand.type == ".f32" else operand
    _refuse_single(operand)
    if step == "u+":
        return operand
    if step == "u-":
        if isinstance(operand.value, float):
            return Number(-operand.value, operand.type)
        return _integer(-operand.value, operand.type == ".u64")
    bits = _bits(operand, step.lstrip("u"))
    if step == "u!":
        return _integer(not bits)
    if step == "u~":
        return _integer(~bits, unsigned=True)
    if step not in (".s64", ".u64"):
        raise ConstantError(f"a constant can be cast to `.s64` or `.u64`, not to `{step}`")
    return _integer(bits, step == ".u64")


def _binary(symbol: str, left: Number, right: Number) -> Number:
    _refuse_single(left)
    _refuse_single(right)
    if isinstance(left.value, float) != isinstance(right.value, float):
        raise ConstantError(f"`{symbol}` cannot mix an integer with a floating-point number")
    if symbol in "/%" and right.value == 0:
        raise ConstantError("this constant divides by zero")
    if isinstance(left.value, float):
        if symbol in _COMPARISONS:
            return _integer(_COMPARISONS[symbol](left.value, right.value))
        if real_operation := {**_ARITHMETIC, "/": operator.truediv}.get(symbol):
            return Number(real_operation(left.value, right.value), ".f64")
    a, b = _bits(left, symbol), _bits(right, symbol)
    if symbol in ("<<", ">>"):
        return _integer(a << (b & 63) if symbol == "<<" else a >> (b & 63), left.type == ".u64")
    if symbol in ("&&", "||"):
        return _integer(bool(a and b if symbol == "&&" else a or b))
    unsigned = ".u64" in (left.type, right.type) or symbol == "%"
    if unsigned:
        a, b = a & _MASK, b & _MASK
    if symbol in _COMPARISONS:
        return _integer(_COMPARISONS[symbol](a, b))
    if symbol == "/":
        return _integer(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1), unsigned)
    return _integer({**_ARITHMETIC, **_BITWISE, "%": operator.mod}[symbol](a, b), unsigned)


def _integer(value: int, unsigned: bool = False) -> Number:
    value &= _MASK
    return Number(value, ".u64") if unsigned else Number(value - (value >> 63 << 64), ".s64")


def _bits(number: Number, symbol: str) -> int:
    if isinstance(number.value, float):
        raise ConstantError(f"`{symbol}` takes integers, not floating-point numbers")
    return number.value


def _refuse_single(number: Number) -> None:
    if number.type == ".f32":
        raise ConstantError("a `0f` literal takes no operator, not even a sign: its sign is its top bit")


def _short(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def _advice(text: str) -> str:
    if text[:2] in ("0f", "0F", "0d", "0D"):
        return ": `0f` takes 8 hex digits and `0d` takes 16"
    if text.isdigit():
        return ": a leading 0 makes it octal"
    if text[-1] in "fFuUlL":
        return ": the only suffix is `U`, for unsigned integers"
    return ""
