"""The patterns of PTX's tokens, for code that scans text without the parser."""

import re

NAME = r"[A-Za-z][0-9A-Za-z_$]*|[_$%][0-9A-Za-z_$]+"
NUMBER = (
    r"[0-9]++\.?[0-9]*+[eE][+-][0-9][0-9A-Za-z_.]*|[0-9][0-9A-Za-z_.]*"
    r"|(?<![0-9A-Za-z_$])\.[0-9]++(?:[eE][+-]?[0-9]+)?(?![0-9A-Za-z_])|WARP_SZ(?![0-9A-Za-z_$])"
)
DOTTED = r"\.[0-9A-Za-z_]+(?:::(?:[0-9]:(?=[0-9]))?[0-9A-Za-z_]+)*"  # with a ratio, as in .sp::2:4
STRING = r'"[^"\n]*"'
LINE_COMMENT = r"//[^\n]*"
BLOCK_COMMENT = r"/\*(?s:.*?)\*/"

TOKEN = re.compile(
    f"(?P<comment>{LINE_COMMENT}|{BLOCK_COMMENT})|(?P<string>{STRING})|(?P<number>{NUMBER})"
    rf"|(?P<name>{NAME})|(?P<dotted>{DOTTED})|(?P<mark><<|>>|[<>=!]=|&&|\|\||\S)",
    re.ASCII,
)
"""Any token; `lastgroup` tells which kind."""

_STRING_OR_COMMENT = re.compile(f"({STRING})|{LINE_COMMENT}|{BLOCK_COMMENT}")


def blank_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that offsets stay valid."""
    if "/" not in text:
        return text
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)
