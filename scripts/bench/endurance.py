"""Whether the server's memory stays flat through a long day."""

import random
import time
from collections.abc import Callable, Iterator

from scripts.bench import inputs
from scripts.editor import Editor

_TYPED = ("\tadd.s32 %r1, %r1, {};\n", "\tmov.b32 %typo{}, 1;\n", "\t.reg .b32 extra{};\n", "\tadd.s{}\n")


def endurance() -> Iterator[tuple[str, ...]]:
    yield "Server's memory", "After a tenth", "After half", "At the end"
    text = inputs.many_functions(4200)
    with Editor({"toolchain": {"enabled": False}}) as editor:
        editor.open(text)
        places = [n for n, line in enumerate(text.split("\n")) if line.startswith("\txor")]
        yield "10,000 edits", *_repeat(editor, 5000, lambda n: _type_and_undo(editor, places, n))
    with Editor({"toolchain": {"enabled": False}}) as editor:
        yield "200 files opened and closed", *_repeat(editor, 200, lambda n: _visit(editor, text, n))


def _repeat(editor: Editor, count: int, step: Callable[[int], None]) -> Iterator[str]:
    for number in range(1, count + 1):
        step(number)
        if number in (count // 10, count // 2, count):
            yield f"{editor.megabytes():.0f} MB"


def _type_and_undo(editor: Editor, places: list[int], number: int) -> None:
    draw = random.Random(number)
    line = draw.choice(places)
    editor.replace_lines(line, line, draw.choice(_TYPED).format(number))
    editor.ask("textDocument/hover", position={"line": line + 1, "character": 2})
    editor.replace_lines(line, line + 1, "")
    editor.diagnostics()
    if number % 100 == 0:
        _await_analysis(editor)


def _visit(editor: Editor, text: str, number: int) -> None:
    editor.open(text.replace("kernel", f"file{number}_"), f"untitled:{number}.ptx")
    _await_analysis(editor)
    editor.close()


def _await_analysis(editor: Editor) -> None:
    while any(row["estimate"] is None or row.get("stale") for row in editor.ask("ptx/report")["functions"]):
        time.sleep(0.02)
