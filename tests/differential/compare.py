"""Holds a run under the library to the run without it, as docs/guarantees.md says."""

import math
import os
import re
from collections import defaultdict, namedtuple
from dataclasses import dataclass

from execute import Failure
from program import (
    CHECKPOINTS,
    CHILDREN,
    CLOSES,
    DEATHS,
    ENDS,
    FLUSHES,
    FLUSHING_ENDS,
    STDIO_CALLS,
    STDOUT,
    SYSTEM_CALLS,
    excerpt,
    is_round,
)

# An unfinished line goes out at these steps, and after 100 ms. So a slow machine may tear any line that took long.
RELEASES = (*CHILDREN, *CHECKPOINTS, *CLOSES, *ENDS, "join", "fsync", "dup2")
SURELY_IN_TIME = 0.05
WAIT_BEFORE_CHILD = 0.95  # for a stream that refuses text; a second by a coarse clock
PIPE_BUF = 4096
LONGEST_HELD = 8192
NOISE_LINE = re.compile(r"####\d+\.+!\n")
ONE_AUTHORS_LINE = re.compile(r"(?i)([a-z])\1*\n?")

Stretch = namedtuple("Stretch", "began written letter is_buffered")


@dataclass
class Line:
    text: str
    steps: list  # the indices of those that carry its pieces
    began: float = 0
    written: float = 0  # when all of it had left stdio's buffer; infinite if it never did
    may_be_torn: bool = False

    @property
    def is_noise(self):
        return self.text[0] == "#"


def lines_of(program):
    lines, unfinished = [], {}
    for index, step in enumerate(program.steps):
        for piece in step.text.splitlines(keepends=True):
            line = unfinished.pop(step.letter, None)
            if not line:
                line = Line("", [])
                lines.append(line)
            line.text += piece
            line.steps.append(index)
            if piece[-1] != "\n":
                unfinished[step.letter] = line
    return lines


def first_difference(expected, actual):
    place = len(os.path.commonprefix([expected, actual]))
    start = max(0, place - 12)
    return (
        f"{len(expected)} bytes expected, {len(actual)} came; they differ at byte {place}. From byte {start}:\n"
        f"    expected {excerpt(expected[start : place + 100])}\n    came     {excerpt(actual[start : place + 100])}"
    )


class Comparison:
    def __init__(self, program, plain, actual):
        self.program, self.steps, self.plain, self.actual = program, program.steps, plain, actual
        self.verbs = {step.verb for step in self.steps}
        self.has_interruptions = any(step.verb == "at-once" and not step.number for step in self.steps)
        self.ended = [self.end_of(index) for index in range(len(self.steps))]
        self.flushes = self.by_process((*FLUSHES, *CLOSES, *FLUSHING_ENDS))
        self.releases = self.by_process(RELEASES)
        # Held text is lost at SIGKILL. At another death it is given up if the reader keeps the process waiting.
        deaths = [(index, step) for index, step in enumerate(self.steps) if step.verb in DEATHS]
        self.killed = {step.process for _, step in deaths if step.verb == "SIGKILL"}
        self.gave_up = {step.process for i, step in deaths if self.ended[i] - actual.began[i] > SURELY_IN_TIME}
        # The rest of a short write is held text too.
        self.gave_up |= self.killed if program.is_nonblocking or "at-once" in self.verbs else set()
        self.lines = lines_of(program)
        for line in self.lines:
            self.find_times(line)
        self.excuse_mixed_lines()

    def end_of(self, index):
        """A step that ends its process lasts until that is gone."""
        step = self.steps[index]
        if self.actual.ended[index] and step.verb != "return":
            return self.actual.ended[index]
        return self.actual.finished if step.process < 0 else self.end_of(step.process)

    def by_process(self, verbs):
        found = defaultdict(list)
        for index, step in enumerate(self.steps):
            if step.verb in verbs:
                found[step.process].append(index)
        return found

    def is_buffered(self, index):
        return self.steps[index].verb in STDIO_CALLS and self.steps[index].number == STDOUT

    def steps_within(self, line):
        process, began = self.steps[line.steps[0]].process, self.actual.began
        for index, step in enumerate(self.steps):
            if step.process == process and began[index] <= line.written and self.ended[index] >= line.began:
                yield step

    def meets_other_text(self, line):
        """The cases in which a piece goes out by itself, so that it stays ahead of a later write."""
        first = self.steps[line.steps[0]]
        direct = [self.steps[index] for index in line.steps[:-1] if not self.is_buffered(index)]
        if not direct:
            return False
        flushers = {step.thread for step in self.steps_within(line) if step.verb in (*FLUSHES, *ENDS, *CLOSES)}
        # The tail of a large write, before text from another thread or from stdio's buffer.
        if any(len(step.text) >= 4000 or is_round(len(step.text)) for step in direct):
            others = any(step.letter not in ("", first.letter) for step in self.steps_within(line))
            if others or flushers or any(map(self.is_buffered, line.steps)):
                return True
        if first.number == STDOUT:
            # A write on a stdout that stands apart, before another thread writes stdio's buffer.
            return self.program.stdout_stands_apart and bool(flushers - {first.thread})
        # A piece on stderr, before its own thread writes stdout's buffer to the same place.
        return self.program.is_together and (first.thread in flushers or first.thread < 0 < len(flushers))

    def find_times(self, line):
        began, first, last = self.actual.began, line.steps[0], line.steps[-1]
        step = self.steps[last]
        line.began, line.written, flush = began[first], self.ended[last], None
        if self.is_buffered(last):
            later = (
                i
                for i in self.flushes[step.process]
                if self.ended[i] >= line.written and (began[i] >= line.written or self.steps[i].verb == "exit")
            )
            flush = min(later, key=self.ended.__getitem__, default=None)
            line.written = math.inf if flush is None else self.ended[flush]
            if flush is not None and self.steps[flush].verb == "pthread_exit":
                flush = None  # the threads end first, which is a release like any other
        if line.text[-1] != "\n":
            line.written = math.inf
        if line.written == math.inf or (self.program.is_careless and self.program.destination(step.number) == STDOUT):
            line.may_be_torn = True
        elif first != last or step.verb not in SYSTEM_CALLS:
            # Only a full buffer can part such pieces, and its tail waits however long.
            stays_in_buffer = (
                all(map(self.is_buffered, range(first, last + 1)))
                and len(line.steps) == last + 1 - first
                and not step.is_concurrent
                and "setvbuf" not in self.verbs
                and self.program.streams[STDOUT] != "pty"
            )
            is_late = line.written - line.began > SURELY_IN_TIME and not stays_in_buffer
            is_released = any(
                i != flush and began[i] <= line.written and self.ended[i] >= line.began
                for i in self.releases[step.process]
            )
            line.may_be_torn = is_late or is_released or "listen" in self.verbs or self.meets_other_text(line)

    def excuse_mixed_lines(self):
        """On a stdout that stands apart, writes keep their order, so lines that overlap in time mix. They then show."""
        alike = defaultdict(list)
        for line in self.lines:
            step = self.steps[line.steps[0]]
            if step.number == STDOUT and self.program.stdout_stands_apart:
                alike[Stretch(line.began, line.written, step.letter, all(map(self.is_buffered, line.steps)))].append(
                    line
                )
        mixed, unfinished = set(), []
        for stretch in sorted(alike):
            unfinished = [other for other in unfinished if other.written >= stretch.began]
            for other in unfinished:
                if other.letter != stretch.letter and not (other.is_buffered and stretch.is_buffered):
                    mixed |= {stretch, other}
            unfinished.append(stretch)
        for line in (line for stretch in mixed for line in alike[stretch]):
            line.may_be_torn = True

    def kernel_may_split(self, line):
        """Another writer can get into the middle of a write that a pipe or a terminal takes in parts."""
        steps = [self.steps[index] for index in line.steps]
        kind = self.program.streams[steps[0].number]
        is_large = any(map(self.is_buffered, line.steps)) or len(line.text) + len(steps[-1].text) > PIPE_BUF
        # Where a write is refused, the part of a line that the host cannot be handed back counts as written.
        is_in_parts = len(steps) > 1 or "#" in steps[0].text
        may_be_refused = is_in_parts and kind != "file" and (self.program.is_nonblocking or self.has_interruptions)
        if steps[-1].is_concurrent:
            return kind == "pty" or (kind == "pipe" and is_large) or may_be_refused
        return may_be_refused and self.timer_may_write_during(line)

    def timer_may_write_during(self, line):
        """It does so for another author's piece that is still held."""
        step = self.steps[line.steps[0]]
        return any(
            other.began <= line.written
            and other.written >= line.began
            and self.steps[other.steps[0]].letter != step.letter
            and self.program.destination(self.steps[other.steps[0]].number) == self.program.destination(step.number)
            for other in self.lines
        )

    def outputs_of(self, step):
        destination = self.program.destination(step.number)
        return self.plain.output[destination], self.actual.output[destination]

    def check_results(self):
        if self.actual.status != self.plain.status:
            said = "".join(re.findall(r".*not so.*", "".join(self.actual.output.values())))
            raise Failure("the exit status differs", f"{self.actual.status}, not {self.plain.status} {said}")
        for step, expected, actual in zip(self.steps, self.plain.results, self.actual.results):
            if actual != expected:
                raise Failure("a call's result differs", f"{step.verb} gave {actual}, not {expected}")

    def check_each_authors_text(self):
        """Wanted text arrives once and in its author's order, whatever becomes of the lines."""
        for letter, step in {step.letter: step for step in self.steps if step.letter}.items():
            others = bytes(set(range(256)) - {ord(letter), ord(letter.upper())})
            expected, actual = (output.encode().translate(None, others).decode() for output in self.outputs_of(step))
            if actual == expected or (step.process in self.killed | self.gave_up and expected.startswith(actual)):
                continue
            if sorted(actual) == sorted(expected) and self.copy_may_overtake(letter):
                continue
            kind = {-1: "lost", 0: "out of order", 1: "added"}[
                (len(actual) > len(expected)) - (len(actual) < len(expected))
            ]
            raise Failure(f"text is {kind}", f"of author {letter}, {first_difference(expected, actual)}")

    def shows(self, noise, output):
        """By its number, unless another line was cut at the same digits, which any author's dots may follow."""
        start = noise.text[: noise.text.index(".")]
        others = (step for index, step in enumerate(self.steps) if index not in noise.steps)
        return start + "." in output and not any(step.text.endswith(start) for step in others)

    def check_lines(self):
        for line in self.lines:
            step = self.steps[line.steps[0]]
            output = self.outputs_of(step)[1]
            if line.may_be_torn or step.process in self.gave_up:
                continue
            if line.is_noise and self.shows(line, output):
                raise Failure("noise shows", excerpt(line.text))
            if line.is_noise or len(line.text) > LONGEST_HELD:
                continue
            if line.text not in output and not self.kernel_may_split(line):
                raise Failure("a line is torn", excerpt(line.text))

    def check_the_rest(self):
        """Of all that is no letter, only noise is missing, and nothing is added."""
        for fd, output in self.actual.output.items():
            noise = [
                line
                for line in self.lines
                if line.is_noise and self.program.destination(self.steps[line.steps[0]].number) == fd
            ]
            all_noise = "".join(line.text for line in noise)
            hidden = "".join(line.text for line in noise if not line.may_be_torn)
            for char in set(output + "\n"):
                before, now = self.plain.output[fd].count(char), output.count(char)
                least = 0 if self.killed | self.gave_up else before - all_noise.count(char)
                if not least <= now <= before - hidden.count(char):
                    raise Failure(
                        "other bytes differ",
                        f"{now} of {char!r}, from {before} of which {hidden.count(char)} are to be hidden",
                    )

    def may_be_overtaken(self, line):
        """A thread that still runs as another starts a child may finish its line first."""
        thread = self.steps[line.steps[0]].thread
        is_in_pieces = len(line.steps) > 1 or line.text[-1] != "\n"
        return is_in_pieces and any(s.verb in CHILDREN and s.thread != thread for s in self.steps_within(line))

    def copy_may_overtake(self, letter):
        """A child that flushes its copy of stdout's buffer prints the rest of such a line ahead of its start."""
        lines = (line for line in self.lines if self.steps[line.steps[0]].letter == letter)
        return self.program.is_careless and any(
            self.is_buffered(line.steps[-1]) and self.may_be_overtaken(line) for line in lines
        )

    def child_stopped_waiting(self):
        """It then overtakes its parent's text."""
        return self.program.is_nonblocking and any(
            step.verb in CHILDREN and self.ended[index] - self.actual.began[index] > WAIT_BEFORE_CHILD
            for index, step in enumerate(self.steps)
        )

    def check_whole_output(self):
        """Without concurrency the output is certain, unless lines of several authors were mixed and are now joined."""
        if (
            "at-once" in self.verbs
            or self.killed | self.gave_up
            or self.child_stopped_waiting()
            or any(line.is_noise and line.may_be_torn for line in self.lines)
        ):
            return
        for fd, plain in self.plain.output.items():
            rows = plain.splitlines(keepends=True)
            is_unmixed = all(ONE_AUTHORS_LINE.fullmatch(row) or NOISE_LINE.fullmatch(row) for row in rows)
            keeps_order = fd == STDOUT and self.program.stdout_stands_apart and "#" not in plain
            keeps_order = keeps_order and not any(map(self.is_buffered, range(len(self.steps))))
            keeps_order = keeps_order and not any(map(self.may_be_overtaken, self.lines))
            if keeps_order or (is_unmixed and not self.program.is_careless):
                expected = NOISE_LINE.sub("", plain)
                if self.actual.output[fd] != expected:
                    raise Failure("the order differs", first_difference(expected, self.actual.output[fd]))

    def continues_stdio_piece(self, index):
        """A careless thread has one letter for stdio and one for its direct writes, but they share a line."""
        step = self.steps[index]
        own = [i for i in range(index) if self.is_buffered(i) and self.steps[i].thread == step.thread]
        return self.program.is_careless and any(self.steps[i].text[-1] != "\n" for i in own)

    def check_writes_stay_whole(self):
        starts_lines = {line.steps[0] for line in self.lines} - {i for line in self.lines for i in line.steps[1:]}
        for index in sorted(starts_lines):
            step = self.steps[index]
            is_whole_lines = step.verb in SYSTEM_CALLS and step.text[-1] == "\n" and "#" not in step.text
            if not is_whole_lines or self.program.streams[step.number] != "packets" or step.process in self.gave_up:
                continue
            packets = self.actual.packets[self.program.destination(step.number)]
            if not any(step.text in packet for packet in packets) and not self.continues_stdio_piece(index):
                raise Failure("a write of whole lines is split", excerpt(step.text))


def compare(program, plain, actual):
    """Raises a Failure, or returns how many lines had to stay whole or be hidden, and how many there were."""
    comparison = Comparison(program, plain, actual)
    comparison.check_results()
    comparison.check_each_authors_text()
    comparison.check_lines()
    comparison.check_the_rest()
    comparison.check_whole_output()
    comparison.check_writes_stay_whole()
    return sum(not line.may_be_torn for line in comparison.lines), len(comparison.lines)
