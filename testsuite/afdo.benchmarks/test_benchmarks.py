# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Tests of contrib/benchmarks, which must be on Python's path."""

import argparse
import json
import platform
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import accuracy
import bolt
import gain
import speed
from benchlib import (by_function, elf, gain_report, measures, pmu, process,
                      raw_counts, rewriter, table, toolchain)
from benchlib.cache import Cache
from benchlib.gain_report import Build, Trial
from benchlib.large_captures import Capture
from benchlib.process import Failure
from benchlib.programs import Program
from benchlib.subject import Subject, check_counts_were_used


class Arithmetic(unittest.TestCase):
    def test_overlap_ignores_scale(self) -> None:
        self.assertEqual(measures.overlap({1: 1, 2: 3}, {1: 10, 2: 30}), 1)

    def test_overlap_adds_the_smaller_shares(self) -> None:
        one, other = {1: 2, 2: 2}, {1: 1, 2: 2, 3: 1}
        self.assertEqual(measures.overlap(one, other), 0.75)
        self.assertEqual(measures.overlap(other, one), 0.75)

    def test_overlap_with_nothing_is_zero(self) -> None:
        self.assertEqual(measures.overlap({1: 5}, {1: 0}), 0)

    def test_ranges_include_both_ends_and_add_up(self) -> None:
        ranges = [(2, 7, 10), (7, 9, 1), (9, 2, 500), (3, 4, 500)]
        self.assertEqual(measures.spread(ranges, [0, 2, 5, 7, 9, 12]),
                         {2: 10, 5: 10, 7: 11, 9: 1})

    def test_share_of_the_gain(self) -> None:
        self.assertEqual(measures.share_of_gain(100, 60, 70), 0.75)
        self.assertEqual(measures.share_of_gain(100, 60, 110), -0.25)

    def test_no_share_of_no_gain(self) -> None:
        self.assertIsNone(measures.share_of_gain(1000, 995, 900))
        self.assertIsNone(measures.share_of_gain(1000, 1100, 1200))

    def test_rounded_periods_still_give_the_stated_records(self) -> None:
        spe = pmu.SOURCES["spe"]
        self.assertEqual(pmu.plan_runs(spe, 200), (1, 200))
        self.assertEqual(pmu.plan_runs(spe, 3035), (1, 3072))
        self.assertEqual(pmu.plan_runs(spe, 384), (2, 768))
        self.assertEqual(pmu.plan_runs(pmu.SOURCES["stacks"], 384), (1, 384))

    def test_intervals_are_those_of_the_sign_test(self) -> None:
        # The tables give ranks 4 and 12 of 15, and 10 and 21 of 30.
        self.assertEqual(measures.estimate(range(15, 0, -1)), (8, 4, 12))
        self.assertEqual(measures.estimate(range(1, 31)), (15.5, 10, 21))
        self.assertEqual(measures.estimate([3, 1, 2]), (2, 1, 3))

    def test_means_leave_out_unknowns(self) -> None:
        self.assertEqual(measures.mean([1, None, 2]), 1.5)
        self.assertAlmostEqual(measures.geometric_mean([2, None, 8]) or 0, 4)
        self.assertIsNone(measures.geometric_mean([None]))


class Parsing(unittest.TestCase):
    MAPS = ("PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x2000 <ab>]: r-xp /a\n"
            "PERF_RECORD_MMAP2 7/7: [0x9000(0x1000) @ 0 <cd>]: r-xp /lib/ba\n")

    def test_raw_ranges_lie_between_branches(self) -> None:
        script = raw_counts.Script(
            self.MAPS + " 0x5030/0x5000/P/-/-/0/ 0x5010/0x5020/P/-/-/0/"
            " 0x9010/0x5000/P/-/-/0/ 0x5100/0x9000/P/-/-/0/\n"
            " 0x5030/0x5000/P/-/-/0/ 0x5010/0x5020/P/-/-/0/\n", "a")
        self.assertEqual(sorted(script.ranges()),
                         [(0x2000, 0x2010, 1), (0x2020, 0x2030, 2)])
        self.assertEqual(script.whole_stacks(),
                         [[(0x2030, 0x2000), (0x2010, 0x2020)]])

    def test_raw_samples_are_a_histogram(self) -> None:
        script = raw_counts.Script(self.MAPS + " 5004\n 9004\n 5004\n", "a")
        self.assertEqual(script.ranges(), [(0x2004, 0x2004, 2)])

    def test_a_capture_of_another_program_is_refused(self) -> None:
        with self.assertRaisesRegex(Failure, "0 mappings of b"):
            raw_counts.Script(self.MAPS, "b")

    def test_only_the_ranges_of_a_text_profile_count(self) -> None:
        text = "2\n10-1f:7\n20-20:3\n1\n30:9\n1\n1f->20:3\n// /a-b:1\n"
        self.assertEqual(accuracy.parse_ranges(text),
                         [(0x10, 0x1f, 7), (0x20, 0x20, 3)])

    def test_a_converter_that_skips_records_fails(self) -> None:
        def check(read: int, used: int) -> None:
            speed.check_report(
                json.dumps({"samples": 0, "spe_records": read,
                            "binaries": [{"records": used}]}),
                Capture(Path(), [Path()], "spe", 100))

        check(100, 90)
        self.assertRaises(Failure, check, 99, 90)
        self.assertRaises(Failure, check, 100, 10)

    def test_options_of_the_fair_baseline(self) -> None:
        before = (" -fa [enabled]\n -fb [disabled]\n -fc [enabled]\n"
                  " -fd=[x|y] x\n -fbranch-probabilities [disabled]\n")
        after = (" -fa [enabled]\n -fb [enabled]\n -fc [disabled]\n"
                 " -fd=[x|y] y\n -fbranch-probabilities [enabled]\n")
        self.assertEqual(toolchain.changed_options(before, after),
                         ["-fb", "-fno-c", "-fd=y"])


def trial_with(program: str, **costs: float) -> Trial:
    """Return a trial in which every cost of each variant is as given."""
    return Trial("GCC <12>", program, {
        variant: Build(Path(), Path(), dict.fromkeys(gain_report.COSTS, cost),
                       [cost, cost * 2])
        for variant, cost in costs.items()})


def cells(text: str, first: str) -> list[str]:
    """Return the cells after FIRST in the last row of TEXT that has it."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in text.splitlines()]
    row = [row for row in rows if first in row][-1]
    return row[row.index(first) + 1:]


class Reports(unittest.TestCase):
    VARIANTS = ("plain", "pgo", "ours")

    def setUp(self) -> None:
        self.trials = [trial_with("a", plain=100, pgo=50, ours=64),
                       trial_with("b", plain=100, pgo=50, ours=121)]

    def test_markdown_lines_up(self) -> None:
        self.assertEqual(table.markdown(["Name", "N"], [["a", "1,000"]]),
                         "| Name |     N |\n| ---- | ----: |\n"
                         "| a    | 1,000 |\n")

    def test_summary_has_the_means_and_the_worst(self) -> None:
        text = gain_report.tables(self.trials, self.VARIANTS)
        self.assertEqual(cells(text, "ours"),
                         ["0.880 [0.880, 0.880]"] + ["0.880 (0.15)"] * 2
                         + ["0.880"] * 4 + ["1.210", "b"])

    def test_a_mean_admits_a_failure(self) -> None:
        del self.trials[1].builds["ours"]
        self.trials[1].failures["ours"] = "internal compiler error"
        text = gain_report.tables(self.trials, self.VARIANTS)
        self.assertEqual(cells(text, "ours")[1], "0.640 (0.72), 1 of 2")
        self.assertEqual(cells(text, "b")[-1], "failed")

    def test_bars_are_as_long_as_the_change(self) -> None:
        picture = ElementTree.fromstring(gain_report.chart(self.trials))
        pgo_a, ours_a, _, ours_b = (
            float(shape.attrib["height"]) for shape in picture
            if shape.tag.endswith("rect") and float(shape.attrib["y"]) > 50
            and float(shape.attrib["height"]) > 1)
        self.assertAlmostEqual(ours_a / pgo_a, 36 / 50, places=2)
        self.assertAlmostEqual(ours_b / pgo_a, 21 / 50, places=2)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = Cache(self.folder)
        for name in ("benchlib.cache.say", "gain.say"):
            self.enterContext(mock.patch(name))


class Plumbing(InFolder):
    def test_a_step_runs_once_for_each_key(self) -> None:
        made: list[Path] = []
        found = [self.cache.step("a/b", key, made.append) for key in (1, 2, 1)]
        self.assertEqual(found, made + made[:1])
        self.assertNotEqual(*made)

    def test_a_failed_step_starts_afresh(self) -> None:
        def fail(folder: Path) -> None:
            (folder / "stale").touch()
            raise Failure()

        self.assertRaises(Failure, self.cache.step, "a", 1, fail)
        contents: list[list[Path]] = []
        self.cache.step("a", 1,
                        lambda folder: contents.append([*folder.iterdir()]))
        self.assertEqual(contents, [[]])

    def test_a_failed_command_gives_its_messages(self) -> None:
        with self.assertRaisesRegex(Failure, "status 3:\nwhy"):
            process.run(["sh", "-c", "echo why >&2; exit 3"])

    @unittest.skipUnless(shutil.which("time"), "needs GNU time")
    def test_peak_memory_is_the_commands_own(self) -> None:
        large = process.cost_of([sys.executable, "-c", "b'x' * 50_000_000"])
        self.assertGreater(large.peak_bytes, 50e6)
        self.assertLess(process.cost_of(["true"]).peak_bytes, 5e6)


SMALL_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#ifndef SLIP
#define SLIP 0
#endif
static volatile int sum;
__attribute__ ((noipa)) static void step (int i) { sum += i; }
int main (int argc, char **argv)
{
  for (int i = atoi (argv[1]); i > 0; i--)
    step (i);
  printf ("%d\\n", sum + SLIP);
}
"""


@unittest.skipUnless(all(map(shutil.which, (
    "gcc", "emulated-pmu", f"qemu-{platform.machine()}"))),
    "needs GCC and the emulated PMU")
class WithRealTools(InFolder):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "small.c").write_text(SMALL_PROGRAM)
        program = Program("small", "none", ("small.c",), (), ("900",),
                          ("5000",))
        self.enterContext(mock.patch("benchlib.programs.unpack",
                                     return_value=self.folder))
        self.subject = Subject(self.cache, program, toolchain.Toolchain("gcc"))
        self.emulator = pmu.Emulator(Path(shutil.which("emulated-pmu") or ""),
                                     self.cache)

    def trial(self, *variants: str) -> Trial:
        return gain.run_trial(gain.Experiment(
            self.subject, "stacks", self.emulator,
            argparse.Namespace(variants=variants)))

    def test_a_build_with_wrong_output_fails(self) -> None:
        with mock.patch.dict(gain.VARIANTS, ours=lambda _: self.subject.build(
                "wrong", ["-DSLIP=1"])):
            trial = self.trial("plain", "ours", "pgo")
        self.assertEqual(list(trial.builds), ["plain", "pgo"])
        self.assertRegex(trial.failures["ours"], "output differs")

    def test_pgo_without_counts_fails(self) -> None:
        with mock.patch.object(self.subject, "_instrumented_counts",
                               return_value=self.folder):
            self.assertRegex(self.trial("pgo").failures["pgo"],
                             "missing-profile")

    def test_objects_without_hot_code_fail(self) -> None:
        process.run(["gcc", "-O2", "-c", "small.c"], self.folder)
        self.assertRaises(Failure, check_counts_were_used, self.folder)

    def test_functions_get_their_own_branches(self) -> None:
        text = by_function.comparison(self.trial("plain"), "plain", "plain")
        self.assertEqual(cells(text, "step")[:3], ["0", "5", "5"])

    @unittest.skipUnless(shutil.which("llvm-bolt-19"), "needs BOLT")
    def test_an_edge_that_bolt_lacks_is_found(self) -> None:
        self.subject.options += rewriter.BUILD_OPTIONS
        experiment = bolt.Experiment(
            self.subject, self.emulator,
            Path(shutil.which("afdo_create") or ""))
        trial = experiment.measure(["ours-stacks"])
        self.assertEqual(bolt.mismatches([trial]), [])

        profile = self.folder / "wrong.fdata"
        profile.write_text("1 main 1 1 step/1 0 0 5\n")
        trial.builds["ours-stacks"].binary = experiment.rewrite(profile)
        self.assertEqual(len(bolt.mismatches([trial])), 1)

    def test_exact_counts_score_one(self) -> None:
        segment = elf.code_segment(self.subject.plain())
        bias = segment.address - segment.offset
        exact = pmu.read_exact_counts(
            self.emulator.run(self.subject.training()))
        ranges = [(address - bias, address - bias, count.executions)
                  for address, count in exact.items()]
        judge = accuracy.Judge(self.subject, self.emulator)
        self.assertEqual(judge.overlap(ranges), 1)
        self.assertLess(judge.overlap([(0, 1 << 32, 1)]), 0.5)


if __name__ == "__main__":
    unittest.main()
