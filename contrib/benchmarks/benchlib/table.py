# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Tables, as Markdown that also reads well on a terminal."""

from collections.abc import Sequence


def number(value: float | None, places: int) -> str:
    """Return VALUE with so many decimal PLACES, or a dash for None."""
    return "-" if value is None else f"{value:,.{places}f}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]],
             text_columns: int = 1) -> str:
    """Lay out ROWS.  Columns after the first TEXT_COLUMNS hold numbers."""
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(cells, widths))) + " |"

    widths = [max(3, *map(len, column))
              for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if column < text_columns else ":")
            for column, width in enumerate(widths)]
    return "\n".join(map(line, [header, rule, *rows])) + "\n"
