"""Register pressure in the gutter: a bar that grows wider and redder. It needs no inlay hints."""

from __future__ import annotations

from typing import Any

import sublime
from LSP.plugin import SessionViewProtocol

from . import server

TINTS = ["bluish", "bluish", "cyanish", "greenish", "yellowish", "orangish", "orangish", "redish"]
"""By heat. Every colour scheme has these."""
ICON_ALONE = (
    sublime.RegionFlags.DRAW_NO_FILL | sublime.RegionFlags.DRAW_NO_OUTLINE | sublime.RegionFlags.NO_UNDO
)
# In a longer file only the function at the cursor gets bars, so that an edit stays cheap.
WHOLE_FILE_LINES = 5000

drawn: dict[int, tuple[int, int]] = {}
"""By the id of a long file's view, the first and last line of the function that has bars."""


def refresh(session_view: SessionViewProtocol) -> None:
    view = session_view.view

    def on_answer(answer: dict[str, Any]) -> None:
        if answer["version"] == view.change_count():
            draw(view, answer["functions"])

    if session_view.session.config.settings.get("ptx.heatStrip") is False:
        draw(view, [])
    else:
        line = server.cursor_line(view) if is_long(view) else None
        server.ask(session_view, "ptx/pressure", line, on_answer)


def follow(session_view: SessionViewProtocol) -> None:
    view = session_view.view
    first, last = drawn.get(view.id(), (0, 0))
    if is_long(view) and not first <= server.cursor_line(view) <= last:
        refresh(session_view)


def is_long(view: sublime.View) -> bool:
    return view.rowcol(view.size())[0] >= WHOLE_FILE_LINES


def draw(view: sublime.View, functions: list[dict[str, Any]]) -> None:
    # A region has its icon on its first line alone, so each line needs one.
    by_heat: list[list[sublime.Region]] = [[] for _ in TINTS]
    for function in functions:
        first, last, steps = function["line"], function["end_line"], function["ptx"]
        lines = view.lines(sublime.Region(view.text_point(first - 1, 0), view.text_point(last, 0)))
        ends = [step[0] for step in steps[1:]] + [last + 1]
        for (start, registers, _, heat), end in zip(steps, ends):
            if registers:
                by_heat[heat] += lines[start - first : end - first]
    for heat, (regions, tint) in enumerate(zip(by_heat, TINTS)):
        icon = f"Packages/{__package__}/icons/heat{heat}.png"
        view.add_regions(f"ptx-heat-{heat}", regions, f"region.{tint}", icon, ICON_ALONE)
    drawn[view.id()] = (functions[0]["line"], functions[0]["end_line"]) if functions else (0, 0)
