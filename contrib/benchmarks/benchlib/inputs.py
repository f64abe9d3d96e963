# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Generated inputs.  Each function gives the same text every time.

The training and the test input of a program come from different functions,
so they differ in shape and not just in their seed.
"""

import itertools
import json
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

SYLLABLES = ("ba be ko ro ra li mu sa ten vor ix an el dri po qua ne st "
             "u ga th on").split()


class Dice:
    """Random choices that do not change with the version of Python."""

    def __init__(self, seed: int) -> None:
        self.state = seed

    def below(self, limit: int) -> int:
        self.state = (self.state * 6364136223846793005 + 1) % 2**64
        return (self.state >> 33) % limit

    def choice(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def word(self) -> str:
        return "".join(self.choice(SYLLABLES)
                       for _ in range(1 + self.below(4)))

    def words(self, most: int) -> str:
        return " ".join(self.word() for _ in range(1 + self.below(most)))


def catalogue_xml() -> str:
    """Indented records with many attributes and little text."""
    dice = Dice(1)
    lines = ['<?xml version="1.0"?>', "<catalogue>"]
    for shelf in range(150):
        lines.append(f' <shelf number="{shelf}" room="{dice.word()}">')
        for item in range(5 + dice.below(15)):
            kind = dice.choice(("tool", "book", "toy", "food"))
            tags = "".join(
                f"<tag>{dice.choice(('sale', 'new', dice.word()))}</tag>"
                for _ in range(dice.below(4)))
            lines += [f'  <item id="i{shelf}.{item}" kind="{kind}" '
                      f'stock="{dice.below(90)}">',
                      f"   <name>{dice.words(3)}</name>",
                      f"   <price>{dice.below(500)}.{dice.below(99)}</price>",
                      f"   <tags>{tags}</tags>" if tags else "   <tags/>"]
            if dice.below(3) == 0:
                lines.append(f"   <note>{dice.words(20)} &amp; more</note>")
            lines.append("  </item>")
        lines.append(" </shelf>")
    return "\n".join(lines + ["</catalogue>\n"])


def _paragraph(dice: Dice) -> str:
    pieces = [
        dice.words(12) + " " + dice.choice((
            f"<em>{dice.word()}</em>",
            f'<link target="{dice.choice(("ref", "fig"))}-{dice.below(99)}">'
            f"{dice.word()}</link>",
            "&lt;&#233;&gt;", "caf\u00e9", "\n", "\n"))
        for _ in range(1 + dice.below(4))]
    return f"<para>{' '.join(pieces)}</para>"


def articles_xml() -> str:
    """Prose with mixed content, comments, entities and a namespace."""
    dice = Dice(2)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>',
             '<journal xmlns:m="urn:meta">']
    for _ in range(130):
        lines.append(f"<article year='{1980 + dice.below(45)}' language="
                     f"'{dice.choice(('en', 'de', 'fr'))}' m:state='final'>")
        lines += [f"<author>{dice.words(2)}</author>"
                  for _ in range(1 + dice.below(3))]
        for _ in range(1 + dice.below(6)):
            lines.append(f"<section><title>{dice.words(5)}</title>")
            lines += [_paragraph(dice) for _ in range(1 + dice.below(6))]
            if dice.below(4) == 0:
                entries = "".join(f"<entry>{dice.words(4)}</entry>"
                                  for _ in range(4))
                lines.append(f"<!-- {dice.words(6)} --><list>{entries}</list>")
            lines.append("</section>")
        lines.append("</article>")
    return "\n".join(lines + ["</journal>\n"])


def orders_json() -> str:
    """A long, compact array of records that all look alike."""
    dice = Dice(3)
    return json.dumps([
        {"id": number, "customer": dice.words(2), "paid": dice.below(5) > 0,
         "comment": dice.words(14) + "\n" if dice.below(3) == 0 else None,
         "lines": [{"product": dice.word(), "quantity": dice.below(12)}
                   for _ in range(1 + dice.below(4))],
         "codes": [dice.below(10**6) for _ in range(dice.below(5))]}
        for number in range(900)])


def _settings(dice: Dice, depth: int) -> object:
    kind = dice.below(8 if depth else 4)
    if kind < 4:
        return (dice.words(6), f'"{dice.word()}"', dice.below(2000) - 500,
                dice.below(2) == 0)[kind]
    members = [_settings(dice, depth - 1) for _ in range(dice.below(7))]
    return members if kind == 4 else {dice.word(): item for item in members}


def settings_json() -> str:
    """An indented, irregular tree with keys that seldom repeat."""
    dice = Dice(4)
    return json.dumps({f"{dice.word()}{number}": _settings(dice, 5)
                       for number in range(450)}, indent=1)


NINJA_RULES = """
rule cc
  command = cc $flags -MD -MF $out.d -c $in -o $out
  description = CC $out
rule link
  command = cc $in $libraries -o $out
"""


def flat_manifest() -> str:
    """Ninja's input for many programs, each object with its own flags."""
    dice = Dice(6)
    lines = [NINJA_RULES]
    for program in range(400):
        stems = [f"p{program}/{dice.word()}{unit}"
                 for unit in range(1 + dice.below(60))]
        for stem in stems:
            lines += [f"build ../{stem}.c: phony",
                      f"build {stem}.o: cc ../{stem}.c",
                      f"  flags = -O2 -I../{dice.word()} -D{dice.word()}"]
        lines.append(f"build bin/p{program}: link "
                     + " ".join(f"{stem}.o" for stem in stems))
    return "\n".join(lines) + "\n"


def layered_manifest() -> str:
    """Likewise for libraries that need earlier ones, and their headers."""
    dice = Dice(7)
    lines = [NINJA_RULES]
    for library in range(1500):
        used = sorted({dice.below(library) for _ in range(min(library, 8))})
        headers = " ".join(f"include/l{other}/api.h" for other in used)
        stems = [f"lib/l{library}/{dice.word()}/{dice.word()}{unit}"
                 for unit in range(5 + dice.below(30))]
        lines += [f"folder = lib/l{library}", "flags = -fPIC -I$folder",
                  f"build include/l{library}/api.h "
                  + " ".join(f"src/{stem}.c" for stem in stems) + ": phony"]
        lines += [f"build {stem}.o: cc src/./{stem}.c | {headers}"
                  for stem in stems]
        lines.append(f"build l{library}.so: link "
                     + " ".join(f"{stem}.o" for stem in stems) + " || "
                     + " ".join(f"l{other}.so" for other in used))
    return "\n".join(lines) + "\n"


def _clauses(clauses: Sequence[Sequence[int]]) -> str:
    return "".join(" ".join(map(str, clause)) + " 0\n" for clause in clauses)


def random_clauses(seed: int) -> str:
    """Random 3-SAT at the ratio where it is hardest."""
    dice = Dice(seed)
    variables = 150
    return _clauses([
        [(1 + dice.below(variables)) * dice.choice((1, -1)) for _ in range(3)]
        for _ in range(variables * 426 // 100)])


def colouring_clauses(seed: int) -> str:
    """Whether four colours suffice for a random graph."""
    dice = Dice(seed)
    nodes, colours = 90, range(1, 5)
    clauses = [[4 * node + colour for colour in colours]
               for node in range(nodes)]
    for node in range(nodes):
        clauses += [[-4 * node - one, -4 * node - other]
                    for one, other in itertools.combinations(colours, 2)]
    for _ in range(nodes * 43 // 10):
        one = dice.below(nodes)
        other = (one + 1 + dice.below(nodes - 1)) % nodes
        clauses += [[-4 * one - colour, -4 * other - colour]
                    for colour in colours]
    return _clauses(clauses)


LIBRARY_SCHEMA = """
CREATE TABLE book(id INTEGER PRIMARY KEY, title TEXT, author TEXT, year INT);
CREATE TABLE reader(card TEXT PRIMARY KEY, name TEXT, fines REAL DEFAULT 0);
CREATE TABLE loan(book INT REFERENCES book, card TEXT, day INT, days INT);
CREATE INDEX book_author ON book(author, year);
CREATE INDEX loan_card ON loan(card, day);
CREATE TRIGGER late AFTER INSERT ON loan WHEN new.days > 28 BEGIN
  UPDATE reader SET fines = fines + 0.25 * (new.days - 28)
  WHERE card = new.card; END;
"""

LIBRARY_REPORTS = """
SELECT author, count(*), avg(days) FROM loan JOIN book ON book.id = loan.book
  GROUP BY author HAVING count(*) > 3 ORDER BY 2 DESC, 1 LIMIT 40;
SELECT name, (SELECT max(day) FROM loan WHERE loan.card = reader.card)
  FROM reader WHERE fines > 1 ORDER BY name, card;
SELECT DISTINCT upper(substr(title, 1, 4)) FROM book
  WHERE title LIKE '%ro%' AND id NOT IN (SELECT book FROM loan) ORDER BY 1;
SELECT year / 10, group_concat(id) FROM book GROUP BY 1;
SELECT card FROM loan WHERE days < 3 INTERSECT
  SELECT card FROM reader WHERE length(name) > 8;
"""


def library_sql() -> str:
    """A lending library's month: loans, look-ups, corrections, reports."""
    dice = Dice(5)
    books, readers = 3000, 400
    lines = [LIBRARY_SCHEMA, "BEGIN;"]
    for _ in range(books // 20):
        rows = ",".join(f"(NULL,'{dice.words(6)}','{dice.word()}',"
                        f"{1900 + dice.below(120)})" for _ in range(20))
        lines.append(f"INSERT INTO book VALUES {rows};")
    lines += [f"INSERT INTO reader(card, name) VALUES('c{card}',"
              f"'{dice.words(2)}');" for card in range(readers)]
    for day in range(30):
        rows = ",".join(f"({dice.below(books)},'c{dice.below(readers)}',"
                        f"{day},{dice.below(40)})" for _ in range(150))
        lines.append(f"INSERT INTO loan VALUES {rows};")
        lines += ["SELECT title, day FROM loan, book WHERE book = id AND "
                  f"card = 'c{dice.below(readers)}' ORDER BY day, id;"
                  for _ in range(20)]
        lines += ["UPDATE book SET title = title || '.' WHERE year = "
                  f"{1900 + dice.below(120)};",
                  f"DELETE FROM loan WHERE days = {dice.below(40)};"]
        if day % 4 == 3:
            lines.append(LIBRARY_REPORTS)
    return "\n".join(lines + ["COMMIT;\n"])
