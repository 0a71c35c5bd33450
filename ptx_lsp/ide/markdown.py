"""Markdown in which text from the user's file stays text: never a link, a command or HTML."""

import re

_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~#!$:@]|(?<=www)\.")
_BACKTICKS = re.compile(r"`+")
_MARKUP = re.compile(r"(?ms)^(`{3,})\w*\n(.*?)\n\1$|(`+) ?(.+?) ?\3|\\(.)|\[([^\]\n]*)\]\(([^)\n]*)\)|\*\*")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    text = " ".join(text.split())
    ticks = _more_ticks_than(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fence(text: str, language: str = "") -> str:
    ticks = _more_ticks_than(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def plain(markdown: str) -> str:
    """Our own Markdown as plain text, for clients and terminals that do not render it."""

    def bare(match: re.Match[str]) -> str:
        return f"{match[6]} ({match[7]})" if match[7] else match[2] or match[4] or match[5] or ""

    return _MARKUP.sub(bare, markdown)


def _more_ticks_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
