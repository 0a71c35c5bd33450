"""The manual's entry for a name: a diagnostic code, an instruction, a directive or a special register."""

import difflib
import re
import textwrap

from ptx_lsp.checks.registry import Rule, rules
from ptx_lsp.ide import reference
from ptx_lsp.ide.markdown import code, fence
from ptx_lsp.ide.typical import special_name, typical_everywhere
from ptx_lsp.isa import lowering, queries
from ptx_lsp.isa.binding import bind
from ptx_lsp.isa.directives import directives
from ptx_lsp.isa.special import special_register, special_registers
from ptx_lsp.isa.targets import Platform
from ptx_lsp.syntax.tokens import DOTTED

_EXAMPLE = re.compile(r"^(Wrong|Right):\n((?:(?: .*)?\n)+)", re.MULTILINE)


def explain(name: str) -> str | None:
    """As Markdown."""
    if name in rules():
        return about_rule(rules()[name])
    if name.startswith("."):
        return reference.about_directive(name)
    if register := special_register(name.partition(".")[0]):
        measured = special_name(register, name.removeprefix(register.name))
        return _joined(reference.about_special(register), typical_everywhere(measured))
    if about := reference.about_instruction(name):
        return _joined(about, _typical_of_instruction(name))
    if about := _about_mnemonic(name):
        return about
    return explain(f"%{name}") or explain(f".{name}") if name[:1].isalpha() else None


def similar_entries(name: str) -> list[str]:
    instructions = dict.fromkeys(each.name for each in queries.instructions())
    if longer := [each for each in instructions if each.startswith(f"{name}.")]:
        return longer
    known = [*rules(), *instructions, *directives(), *(each.name for each in special_registers())]
    return difflib.get_close_matches(name, known)


def about_rule(rule: Rule) -> str:
    def example(match: re.Match[str]) -> str:
        text = textwrap.dedent(match[2]).strip("\n")
        return f"{match[1]}:\n\n{fence(text, 'cpp' if 'asm' in text else 'ptx')}\n\n"

    return _EXAMPLE.sub(example, rule.manual + "\n").strip()


def _about_mnemonic(mnemonic: str) -> str | None:
    """`ld.global.v4.u32`: the form that it picks, and what each modifier means there."""
    opcode, modifiers = mnemonic.partition(".")[0], tuple(re.findall(DOTTED, mnemonic))
    found = queries.signatures(opcode, modifiers, Platform())
    if not found or not modifiers or any(each not in found[0].form.places for each in modifiers):
        return None
    form, parameters = found[0].form, found[0].parameters
    points = [reference.about_modifier(form, each) for each in modifiers]
    points += [f"`{each.label}`: {reference.about_parameter(each)}" for each in parameters]
    listed = "\n".join(f"- {point}" for point in points if point)
    footer = reference.footer(queries.availability(form, modifiers), form.instruction.link)
    typical = typical_everywhere(lowering.key(form, bind(form, modifiers, Platform()).context.slots))
    return _joined(reference.about_form(form, modifiers, parameters), listed, typical, footer)


def _typical_of_instruction(name: str) -> str | None:
    """It depends on the modifiers, so where there are any this only shows how to ask."""
    if typical := typical_everywhere(name):
        return typical
    example = lowering.example(name)
    return example and f"For the SASS that it typically becomes, name the modifiers too: {code(example)}."


def _joined(*sections: str | None) -> str:
    return "\n\n".join(filter(None, sections))
