"""Cutting a C file down to the functions that bear on some of its lines.

The peers spend their time function by function, and a compiler's error in any function stops its analyzer in all.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

DIRECTIVE = r"^[ \t]*#(?:\\\r?\n|/\*(?s:.*?)\*/|.)*"
NOT_CODE = re.compile(rf"""(?m){DIRECTIVE}|/\*(?s:.*?)\*/|//.*|"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)*'""")


@dataclass(frozen=True)
class Function:
    # Each word that a parenthesis follows in its head, since one may be a macro.
    names: frozenset[str]
    mentions: frozenset[str]
    body: slice
    lines: range


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def functions(text: str) -> list[Function]:
    """A file's definitions, or none if its conditionals unbalance its braces."""
    code = NOT_CODE.sub(lambda found: blank(found[0]), text)
    found, depth, start, opening = list[Function](), 0, 0, 0
    for mark in re.finditer(r"[{};]", code):
        if mark[0] == "{" and depth == 0:
            opening = mark.start()
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        if depth < 0:
            return []
        if depth > 0:
            continue
        head = code[start:opening].strip()
        if mark[0] == "}" and head.endswith(")") and not re.search(r"=|\b(struct|union|enum)\s+__attribute__", head):
            names = frozenset(re.findall(r"(\w+)\s*\(", head)) - {"__attribute__"}
            body = slice(opening, mark.end())
            first, last = (code.count("\n", 0, at) + 1 for at in (code.index(head, start), body.stop))
            found.append(Function(names, frozenset(re.findall(r"\w+", code[body])), body, range(first, last + 1)))
        start = mark.end()
    return found if depth == 0 else []


def focused(text: str, lines: Collection[int]) -> str:
    """Keeps the functions on these lines, their direct callers and all that they call. The others become prototypes.

    Every line keeps its number.
    """
    defined = functions(text)
    kept = [function for function in defined if any(line in function.lines for line in lines)]
    callers = [function for function in defined if any(function.mentions & own.names for own in kept)]
    for caller in kept:
        kept.extend([function for function in defined if function.names & caller.mentions and function not in kept])
    for function in reversed(defined):
        if function not in kept + callers:
            parts = NOT_CODE.finditer(text, function.body.start, function.body.stop)
            inside = list(blank(text[function.body]))
            for part in (part for part in parts if part[0].lstrip().startswith("#")):
                inside[part.start() - function.body.start : part.end() - function.body.start] = part[0]
            text = f"{text[: function.body.start]};{''.join(inside[1:])}{text[function.body.stop :]}"
    return text
