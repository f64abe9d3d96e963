# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Just enough of the syntax of C and C++ to edit ordinary code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NOT_CODE = re.compile(
    r"//[^\n]*|/\*.*?\*/|'(\\.|[^'\\\n])+'|\"(\\.|[^\"\\\n])*\"", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#(\\\n|[^\n])*", re.M)
HEADING_END = re.compile(
    r"\)(?![\s\w]*\b(namespace|struct|class|union|enum|extern)\b)[\s\w]*$")
CONTROL = re.compile(r"\b(if|for|while)\s*\(|\b(else|do)\b")
DECLARES = re.compile(r"\(\s*(const\s+)?[\w:<>]+[\s*&]+\w+\s*=[^=]")


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start:self.end]

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


class Choice(NamedTuple):
    """An if statement.  The CONDITION includes its parentheses."""

    condition: Span
    then: Span | None
    otherwise: Span | None


class Source:
    """TEXT, and as CODE the same without comments and literals.

    A directive is left as a row of "#".
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.uncommented = NOT_CODE.sub(
            lambda found: re.sub(r"[^\n]", " " if found[0][0] == "/" else "0",
                                 found[0]), text)
        self.code = DIRECTIVE.sub(lambda found: "#" * len(found[0]),
                                  self.uncommented)

    def skip_space(self, offset: int) -> int:
        while self.code[offset:offset + 1].isspace():
            offset += 1
        return offset

    def bracketed(self, start: int) -> Span:
        """Return the span of the bracket that opens at START."""
        pair = "()" if self.code[start] == "(" else "{}"
        depth = 0
        for found in re.compile(f"[{pair}]").finditer(self.code, start):
            depth += 1 if found[0] == pair[0] else -1
            if depth == 0:
                return Span(start, found.end())
        return Span(start, len(self.code))

    def function_bodies(self) -> Iterator[Span]:
        offset = 0
        while (start := self.code.find("{", offset)) >= 0:
            offset = start + 1
            if HEADING_END.search(self.code, max(start - 80, 0), start):
                body = self.bracketed(start)
                offset = body.end
                yield body

    def heading(self, body: Span) -> Span:
        """Return what stands between BODY and whatever came before."""
        start = max(self.code.rfind(mark, 0, body.start) for mark in "{};#")
        return Span(self.skip_space(start + 1), body.start)

    def blocks(self) -> Iterator[Span]:
        """Yield the braces that belong to a condition or a loop."""
        for found in CONTROL.finditer(self.code):
            start = self.skip_space(self.bracketed(found.end() - 1).end
                                    if found[1] else found.end())
            if self.code.startswith("{", start):
                yield self.bracketed(start)

    def _arm(self, start: int) -> Span | None:
        """Return the block, or the simple statement, after START."""
        first = self.skip_space(start)
        if self.code.startswith("{", first):
            return Span(start, self.bracketed(first).end)
        simple = re.compile(r"[^;{}#\n]*;").match(self.code, first)
        if simple and not CONTROL.search(simple[0]):
            return Span(start, simple.end())
        return None

    def choices(self) -> Iterator[Choice]:
        """Yield the if statements whose condition is a plain expression."""
        for found in re.finditer(r"\bif\s*\(", self.code):
            condition = self.bracketed(found.end() - 1)
            if ("#" in condition.of(self.code)
                    or DECLARES.match(condition.of(self.code))):
                continue
            then = self._arm(condition.end)
            keyword = then and re.compile(r"\s*else\b").match(self.code,
                                                              then.end)
            yield Choice(condition, then,
                         self._arm(keyword.end()) if keyword else None)

    def replaced(self, *changes: tuple[Span, str]) -> "Source":
        """Return this with each span of CHANGES replaced by its text."""
        text = self.text
        for span, new in sorted(changes, reverse=True):
            text = text[:span.start] + new + text[span.end:]
        return Source(text)
