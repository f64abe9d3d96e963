# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""A seeded edit of a third of a program's hot functions.

It stands for maintenance, and keeps what the program prints.  Each function
that is picked has several changes made to its body, each of a kind drawn
evenly from Editor.kinds.  It may also be renamed, moved, or given another
parameter.  A new test is as likely to be true as false, whatever its form, so
that no rule for new branches is favoured.
"""

import random
import re
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import c_source, elf, pmu
from .c_source import Source, Span
from .cache import digest_files
from .process import Failure, run
from .subject import Subject

# The hot functions are the fewest that execute this share of the program.
HOT_SHARE = 0.99

# A function gets a change for each so many lines or part of them, up to a
# limit.
LINES_FOR_A_CHANGE = 8
MAX_CHANGES = 4

# The settings are weak, so the compiler cannot know that they stay as they
# are.
SETTINGS = range(10, 26)
PRELUDE = f"""\
#ifndef SEEDED_EDIT
#define SEEDED_EDIT
__attribute__ ((weak)) unsigned seeded_count, seeded_sum;
__attribute__ ((weak)) int seeded_setting[]
  = {{ {", ".join(map(str, SETTINGS))} }};
#endif
"""

HELPER = """\
#ifndef {name}_defined
#define {name}_defined
static __attribute__ (({attribute})) void
{name} (unsigned amount)
{{
  if ({test})
    seeded_sum ^= amount;
  seeded_sum += amount;
}}
#endif
"""


class Function(NamedTuple):
    path: Path
    line: int
    symbol: str
    local: bool


def hot_functions(subject: Subject, counts: Path) -> list[Function]:
    """Return those of SUBJECT, by the exact COUNTS of its plain build."""
    binary = subject.plain()
    functions = elf.Functions(binary)
    executed: Counter[str] = Counter()
    for address, count in pmu.read_exact_counts(counts).items():
        executed[functions.name_at(address)] += count.executions

    hot, left = set(), HOT_SHARE * executed.total()
    for name, executions in executed.most_common():
        if left > 0:
            hot.add(name)
        left -= executions

    external = set(run(["nm", "-g", "-j", binary]).split())
    found = {}
    for start, _, symbol in functions.extents:
        name = symbol.partition(".")[0]
        if name in hot and name not in found and ".cold" not in symbol:
            # The last place is that of the outermost function.
            place = run(["addr2line", "-i", "-e", binary, hex(start)]).split(
                "\n")[-2].split()[0]
            path, _, line = place.rpartition(":")
            if line.isdigit() and Path(path).is_relative_to(subject.tree):
                found[name] = Function(Path(path), int(line), name,
                                       name not in external)
    return sorted(found.values())


class Editor:
    """Changes to one file.

    Each kind takes a function's body, and returns it changed or, if it has no
    place for that, None.
    """

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.prelude = PRELUDE
        self.kinds: list[Callable[[Source], Source | None]] = [
            lambda body: self.add_test(body, self.fixed_test(False)),
            lambda body: self.add_test(body, self.fixed_test(True)),
            lambda body: self.add_test(body, self.varying_test()),
            lambda body: self.insert(body, self.statement()),
            self.add_call, self.enclose, self.extend_condition, self.swap_arms]

    def fixed_test(self, truth: bool) -> str:
        """Return a test that always comes out as TRUTH."""
        index = self.chance.randrange(len(SETTINGS))
        operator, if_true, if_false = self.chance.choice(
            [("==", 0, 3), ("!=", 3, 0), ("<", 3, -3), (">", -3, 3)])
        bound = SETTINGS[index] + (if_true if truth else if_false)
        return f"seeded_setting[{index}] {operator} {bound}"

    def varying_test(self) -> str:
        return f"++seeded_count % 8 < {self.chance.randint(1, 7)}"

    def statement(self) -> str:
        return f"seeded_sum += {self.chance.randint(1, 99)};"

    def insert(self, body: Source, *lines: str) -> Source:
        """Add a comment and LINES at the start of one of the blocks."""
        start = self.chance.choice(
            [0, *(block.start for block in body.blocks())]) + 1
        first = body.skip_space(start)
        indent = body.text[body.text.rfind("\n", 0, first) + 1:first]
        comment = ["/* An edit.  */"] * self.chance.randint(0, 3)
        return body.replaced((Span(start, start), "".join(
            "\n" + (indent if indent.isspace() else "") + line
            for line in [*comment, *lines])))

    def add_test(self, body: Source, test: str) -> Source:
        return self.insert(body, f"if ({test})", f"  {self.statement()}")

    def add_call(self, body: Source) -> Source:
        """Call a new function, which has a test of its own."""
        name = f"seeded_helper_{self.chance.randrange(10 ** 6)}"
        self.prelude += HELPER.format(
            name=name, attribute=self.chance.choice(["unused", "noinline"]),
            test=self.chance.choice([self.fixed_test(False),
                                     self.fixed_test(True),
                                     self.varying_test()]))
        return self.insert(body, f"{name} (seeded_count);")

    def enclose(self, body: Source) -> Source | None:
        """Put a block under a test that is true, and indent it."""
        blocks = [block for block in body.blocks()
                  if "#" not in block.of(body.code)]
        if not blocks:
            return None
        block = self.chance.choice(blocks)
        return body.replaced((block, (
            f"{{\nif ({self.fixed_test(True)}) "
            + block.of(body.text).replace("\n", "\n  ") + "\n}")))

    def extend_condition(self, body: Source) -> Source | None:
        choices = list(body.choices())
        if not choices:
            return None
        condition = self.chance.choice(choices).condition
        more = self.chance.choice([f"&& {self.fixed_test(True)}",
                                   f"|| {self.fixed_test(False)}"])
        return body.replaced(
            (condition, f"({condition.of(body.text)} {more})"))

    def swap_arms(self, body: Source) -> Source | None:
        """Negate a condition, and let its arms change places."""
        choices = [
            (condition, then, otherwise)
            for condition, then, otherwise in body.choices()
            if then and otherwise
            and "#" not in body.code[then.start:otherwise.end]]
        if not choices:
            return None
        condition, then, otherwise = self.chance.choice(choices)
        return body.replaced((condition, f"(!{condition.of(body.text)})"),
                             (then, otherwise.of(body.text)),
                             (otherwise, then.of(body.text)))

    def change_body(self, text: str) -> str:
        body = Source(text)
        left = min(text.count("\n") // LINES_FOR_A_CHANGE + 1, MAX_CHANGES)
        while left > 0:
            if changed := self.chance.choice(self.kinds)(body):
                body, left = changed, left - 1
        return body.text


def name_of(source: Source, body: Span) -> str | None:
    """Return the name of the function with BODY, if its heading is simple."""
    found = re.fullmatch(r"[^(]*?([\w:]+)\s*\([^()]*\)[\s\w]*",
                         source.heading(body).of(source.code))
    return found[1] if found else None


def move_down(source: Source, body: Span, is_c: bool) -> Source:
    """Move the function with BODY below the next, where that is simple."""
    heading, name = source.heading(body), name_of(source, body)
    following = next((other for other in source.function_bodies()
                      if other.start > body.start), None)
    if (not following or not name or not (is_c or "::" in name)
            or re.search("[#{}]", source.code[body.end:following.start])
            or "#" in source.code[body.start:following.end]):
        return source
    whole = Span(heading.start, body.end)
    return source.replaced(
        (whole, heading.of(source.code).rstrip() + ";" if is_c else ""),
        (Span(following.end, following.end), "\n\n" + whole.of(source.text)))


def add_parameter(source: Source, name: str, is_c: bool) -> Source:
    """Give one to the function NAME, which no other file mentions."""
    bodies = list(source.function_bodies())
    uses = list(re.finditer(rf"\b{name}\b\s*(\((?!\s*(void\s*)?\)))?",
                            source.uncommented))
    if not all(use[1] for use in uses):
        return source
    declarations = [use for use in uses if source.code[use.start()] != "#"
                    and not any(body.holds(use.start()) for body in bodies)]
    if is_c:
        return source.replaced(*(
            (Span(use.end(), use.end()),
             "int seeded_parameter, " if use in declarations else "0, ")
            for use in uses))
    if len(declarations) != 1:
        return source
    end = source.bracketed(declarations[0].end() - 1).end - 1
    return source.replaced((Span(end, end), ", int = 0"))


def edit_file(path: Path, functions: list[Function],
              chance: random.Random) -> None:
    """Edit the FUNCTIONS of PATH."""
    source = Source(path.read_text("latin-1"))
    editor, is_c = Editor(chance), path.suffix == ".c"
    line_starts = [0, *(found.end() for found in re.finditer("\n",
                                                             source.text))]
    bodies = list(source.function_bodies())
    others = "".join(
        other.read_text("latin-1") for other in path.parent.iterdir()
        if other != path and other.suffix.startswith((".c", ".h")))

    # From the end, so that the places of the rest stay as they are.
    names = []
    for body in sorted({body for function in functions for body in [
            body for body in bodies
            if body.end > line_starts[function.line - 1]][:1]}, reverse=True):
        names.append(name_of(source, body))
        text = editor.change_body(body.of(source.text))
        source = source.replaced((body, text))
        if chance.random() < 0.5:
            source = move_down(
                source, Span(body.start, body.start + len(text)), is_c)

    symbols = {function.symbol for function in functions if function.local}
    for name in names:
        if not name or ":" in name or re.search(rf"\b{name}\b", others):
            continue
        if (name in symbols or not is_c) and chance.random() < 0.5:
            source = add_parameter(source, name, is_c)
        if name in symbols and chance.random() < 0.5:
            editor.prelude += f"#define {name} renamed_{name}\n"
    path.write_text(editor.prelude + source.text, "latin-1")


def edited_tree(subject: Subject, counts: Path, seed: int) -> Path:
    """Return a copy of SUBJECT's tree with the edit for SEED."""
    def make(folder: Path) -> None:
        chance = random.Random(seed)
        hot = hot_functions(subject, counts)
        if not hot:
            raise Failure(f"{subject.name}: found no hot function to edit")
        chosen = chance.sample(hot, (len(hot) + 2) // 3)

        shutil.copytree(subject.tree, folder / "tree", symlinks=True)
        for path in sorted({function.path for function in chosen}):
            edit_file(folder / "tree" / path.relative_to(subject.tree),
                      [one for one in chosen if one.path == path], chance)
        (folder / "edited").write_text(
            "".join(f"{function.symbol}\n" for function in chosen))

    key = [counts, seed,
           digest_files([Path(__file__), Path(c_source.__file__)])]
    return subject.cache.step(f"{subject.name}/edited", key, make) / "tree"
