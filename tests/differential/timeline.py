"""When each step and line of a run happened, in the words of docs/guarantees.md."""

import bisect
import math
from collections import defaultdict
from dataclasses import dataclass

from program import (
    ALARM_HANDLER,
    CHILDREN,
    CLOSES,
    DIRECT_WRITES,
    FLUSHES,
    FLUSHING_ENDS,
    STDERR,
    STDIO_CALLS,
    STDOUT,
    is_round,
)


@dataclass
class Line:
    text: str
    steps: list  # those that carry its fragments
    written: float = math.inf  # when the host had flushed all of it

    @property
    def began(self):
        return self.steps[0].began

    @property
    def is_noise(self):
        return self.text[0] == "#"


def is_buffered(step):
    return step.verb in STDIO_CALLS and step.number != STDERR


def is_direct(step):
    return step.verb in DIRECT_WRITES


def flushes(step, file):
    if step.verb in ("fflush", "fflush_unlocked", "cout.flush", "fclose"):
        return file == (step.number or STDOUT)
    return step.verb in (*FLUSHES, *CLOSES, *FLUSHING_ENDS)


class Timeline:
    """It gives each step `began`, `ended` and `log`, and each that prints its `fragments`: pairs of text and Line."""

    def __init__(self, program, outcome):
        self.program, self.steps, self.lines = program, program.steps, []
        for index, step in enumerate(self.steps):
            step.began, step.ended = outcome.began[index], self.end_of(index, outcome)
            step.log = program.destination(step.fd) if step.text else None
        self.prints = [step for step in self.steps if step.text]
        self.flushes = [step for step in self.steps if step.verb in (*FLUSHES, *CLOSES, *FLUSHING_ENDS)]
        self.join_lines()
        self.races = self.find_races()

    def end_of(self, index, outcome):
        """A step that ends its process lasts until that is gone."""
        step = self.steps[index]
        if outcome.ended[index] and step.verb != "return":
            return outcome.ended[index]
        return outcome.finished if step.process < 0 else self.end_of(step.process, outcome)

    def join_lines(self):
        partial_lines = {}
        for step in self.prints:
            step.fragments, step.flush = [], self.flush_of(step)
            for text in step.text.splitlines(keepends=True):
                line = partial_lines.pop(step.letter, None)
                if not line:
                    line = Line("", [])
                    self.lines.append(line)
                line.text += text
                line.steps.append(step)
                step.fragments.append((text, line))
                if text[-1] != "\n":
                    partial_lines[step.letter] = line
                elif step.flush:
                    line.written = step.flush.ended

    def flush_of(self, step):
        """The step by whose end the host has surely flushed this one's text, or None."""
        if not is_buffered(step):
            return step
        later = (
            other
            for other in self.flushes
            if other.process == step.process
            and flushes(other, step.number)
            and (other.began >= step.ended or (other.verb == "exit" and other.ended >= step.ended))
        )
        return min(later, key=lambda other: other.ended, default=None)

    def looks_like_full_buffer(self, step):
        is_pythons = self.program.is_python and step.number == STDOUT and len(step.text) >= 4000
        is_pythons = is_pythons and self.program.streams[STDOUT] != "pty"
        return is_direct(step) and (is_pythons or is_round(len(step.text)))

    def find_races(self):
        """For each thread, the times at which it printed, flushed or started a child while another did."""
        races, running = defaultdict(list), []
        busy = [step for step in self.steps if step.text or step.verb in (*FLUSHES, *CHILDREN)]
        for step in sorted(busy, key=lambda step: step.began):
            running = [other for other in running if other.ended >= step.began]
            for other in running:
                is_own_child = other.verb in CHILDREN and other is self.steps[step.process]
                if not is_own_child and (other.writer != step.writer or ALARM_HANDLER in (other.thread, step.thread)):
                    races[step.writer].append(step.began)
                    races[other.writer].append(step.began)
            running.append(step)
        return races

    def raced_between(self, writer, start, end):
        times = self.races[writer]
        return bisect.bisect_left(times, start) < bisect.bisect_right(times, end)

    def steps_during(self, start, end):
        return [step for step in self.steps if step.began <= end and step.ended >= start]
