"""Holds a run under the library to the run without it. All that it knows is in docs/guarantees.md.

Each check is one promise of that page, and each allowance one of its sentences.
"""

import math
import os
import re
from collections import Counter, defaultdict

from execute import Failure
from program import (
    ALARM_HANDLER,
    CHECKPOINTS,
    CHILDREN,
    CLOSES,
    DEATHS,
    ENDS,
    FLUSHES,
    STDOUT,
    SYSTEM_CALLS,
    excerpt,
    is_large,
)
from timeline import Timeline, flushes, is_buffered, is_direct

# "A partial line shows within 100 ms, and before ..."
RELEASES = (*CHILDREN, *CHECKPOINTS, *CLOSES, *ENDS, "join", "fsync", "dup2")
# The page's numbers, in seconds, each with a margin for a coarse clock.
SURELY_HELD = 0.05
TAIL_SURELY_HELD = 4.5
SURELY_WAITED_FOR, WHILE_SPENT_IS_BELOW = 0.02, 0.08
RACE_IS_REMEMBERED = 1.1
READER_IS_STUCK = 0.9
LONGEST_HELD = 8192
PIPE_BUF = 4096


def first_difference(expected, actual):
    place = len(os.path.commonprefix([expected, actual]))
    start = max(0, place - 12)
    return (
        f"{len(expected)} bytes expected, {len(actual)} came; they differ at byte {place}. From byte {start}:\n"
        f"    expected {excerpt(expected[start : place + 100])}\n    came     {excerpt(actual[start : place + 100])}"
    )


def only_letters_of(source, text):
    return re.sub(f"[^{source}{source.upper()}]+", "", text)


class Comparison(Timeline):
    def __init__(self, program, plain, actual):
        super().__init__(program, actual)
        self.plain, self.actual, self.checked = plain, actual, Counter()
        self.verbs = {step.verb for step in self.steps}
        self.may_refuse = program.is_nonblocking or any(s.verb == "at-once" and not s.number for s in self.steps)
        # "SIGKILL", and "abort or a fatal signal while the reader is stuck".
        deaths = [step for step in self.steps if step.verb in DEATHS]
        self.killed = {step.process for step in deaths if step.verb == "SIGKILL"}
        self.gave_up = {step.process for step in deaths if step.ended - step.began > SURELY_HELD}
        self.gave_up |= self.killed if program.is_nonblocking or "at-once" in self.verbs else set()
        self.was_stuck = any(
            step.ended - step.began > READER_IS_STUCK for step in self.steps if step.text or step.verb in CHILDREN
        )
        for line in self.lines:
            line.may_be_cut = self.may_be_cut(line)
            line.may_show = line.is_noise and (line.may_be_cut or self.may_be_in_doubt(line))

    def stays_in_buffer(self, line):
        first, last = line.steps[0], line.steps[-1]
        flushes_by_itself = self.program.streams[first.fd] == "pty" or (
            first.number == STDOUT and ("setvbuf" in self.verbs or "from=" in self.program.rules)
        )
        during = self.steps_during(first.began, last.ended) if is_buffered(first) and not flushes_by_itself else None
        return during and not any(
            step.process == first.process and step.verb not in ENDS and flushes(step, first.number) for step in during
        )

    def may_be_a_turn(self, line, end):
        """A contender waits for the owner to print again, as long as the ration lasts."""
        waits = (step for step in self.steps if step.began < end and (step.text or step.verb in (*FLUSHES, *CHILDREN)))
        spent = sum(min(step.ended, end) - step.began for step in waits)
        return end - line.began > SURELY_WAITED_FOR or spent > WHILE_SPENT_IS_BELOW

    def may_be_cut(self, line):
        """Whether it may go out as a partial line."""
        first, last = line.steps[0], line.steps[-1]
        if line.written == math.inf:
            return True
        if first is last and is_direct(first):
            return False
        during = self.steps_during(line.began, line.written)
        releases = (step for step in during if step.verb in RELEASES and step.process == first.process)
        if "listen" in self.verbs or any(step is not last.flush or step.verb == "pthread_exit" for step in releases):
            return True
        others = [step for step in during if step.letter not in ("", first.letter) and step.log == first.log]
        if self.stays_in_buffer(line):
            sharers = (step for step in others if (step.process, step.number) == (first.process, first.number))
            has_contender = any(is_buffered(step) and step.began <= last.ended for step in sharers)
            is_overdue = line.written - line.began > TAIL_SURELY_HELD
            return is_overdue or (has_contender and self.may_be_a_turn(line, last.ended))
        if all(map(self.looks_like_full_buffer, line.steps[:-1])) and is_direct(first) and not others:
            return line.written - line.began > TAIL_SURELY_HELD or any(step.verb in FLUSHES for step in during)
        # "The next direct write to its stream, from any thread, continues it."
        direct = [step for step in others if is_direct(step) and step.process == first.process]
        if is_direct(first) and direct and any(map(self.looks_like_full_buffer, line.steps[:-1] + direct)):
            return True
        flushers = [step for step in during if step.verb in (*FLUSHES, *CLOSES, *ENDS)]
        others += [step for step in flushers if not (step.verb == "fflush" and step.number == first.number == STDOUT)]
        threads = {step.writer for step in line.steps}
        threads |= {step.writer for step in flushers if is_buffered(first) and first.number != STDOUT}
        return (
            line.written - line.began > SURELY_HELD
            or len(threads) > 1
            or (self.may_refuse and any(step.verb == "write-by-pool" for step in line.steps))
            or any(step.writer in threads for step in others)
            or any(step.writer in threads and not is_buffered(first) for step in flushers)
            or (bool(others or flushers) and self.may_be_a_turn(line, line.written))
        )

    def follows_own_fragment(self, step):
        """A write that is no full buffer "is its thread's own", though another thread went on with that buffer."""
        own = (other for other in self.prints if (other.writer, other.letter) == (step.writer, step.letter))
        earlier = [other for other in own if other.ended <= step.began]
        ends_in_fragment = bool(earlier) and earlier[-1].text[-1] != "\n"
        return ends_in_fragment and earlier[-1].fragments[-1][1] is not step.fragments[0][1]

    def may_be_in_doubt(self, line):
        """Direct writes that "may come from the buffer or go past it", and a pool's line on a stdout of its own."""
        first = line.steps[0]
        if not is_direct(first):
            return False
        large = [is_large(len(step.text)) for step in line.steps]
        is_one_place = len({step.verb for step in line.steps}) == 1 and len(set(large)) == 1
        if not is_one_place and (self.program.is_python or any(large)):
            return True
        if line is first.fragments[0][1] and self.follows_own_fragment(first):
            return True
        may_be_joined = self.program.is_python or (self.program.stdout_may_be_data and first.number == STDOUT)
        return line is first.fragments[0][1] and any(
            is_direct(step)
            and step.letter != first.letter
            and (step.process, step.number) == (first.process, first.number)
            and step.began <= first.ended
            and step.fragments[-1][1].written >= first.began
            and step.text[-1] != "\n"
            and (may_be_joined or is_large(len(step.text)))
            for step in self.prints
        )

    def check_host_behaves_the_same(self):
        if self.actual.status != self.plain.status:
            said = "".join(re.findall(r".*not so.*", "".join(self.actual.output.values())))
            raise Failure("the exit status differs", f"{self.actual.status}, not {self.plain.status} {said}")
        for step, expected, actual in zip(self.steps, self.plain.results, self.actual.results):
            if actual != expected:
                raise Failure("a call's result differs", f"{step.verb} gave {actual}, not {expected}")

    def check_nothing_is_lost(self):
        """Each source's wanted text arrives once, whatever noise other sources print between its fragments."""
        for letter, step in {step.letter: step for step in self.prints}.items():
            expected, actual = (only_letters_of(letter, run.output[step.log]) for run in (self.plain, self.actual))
            if actual != expected and not (step.process in self.killed | self.gave_up and expected.startswith(actual)):
                kind = "lost" if len(actual) < len(expected) else "added or out of order"
                raise Failure(f"text is {kind}", f"of source {letter}, {first_difference(expected, actual)}")

    def may_end_noise(self, step, noise):
        """Where a write may come from the buffer or go past it, "a bare newline goes with the part before it"."""
        if not is_direct(step) or step.text[0] != "\n":
            return False
        starts = (line.steps[0] for line in noise if line.began <= step.ended and line.written >= step.began)
        return any(
            is_direct(other) and other.process == step.process and other.letter != step.letter for other in starts
        )

    def check_only_noise_is_missing(self):
        for log, output in self.actual.output.items():
            noise = [line for line in self.lines if line.is_noise and line.steps[0].log == log]
            all_noise = "".join(line.text for line in noise)
            all_noise += "\n" * sum(step.log == log and self.may_end_noise(step, noise) for step in self.prints)
            hidden = "".join(line.text for line in noise if not line.may_show)
            for char in set(output + "\n"):
                before, now = self.plain.output[log].count(char), output.count(char)
                least = 0 if self.killed | self.gave_up else before - all_noise.count(char)
                if not least <= now <= before - hidden.count(char):
                    particulars = f"{now} of {char!r}, from {before} of which {hidden.count(char)} are to be hidden"
                    raise Failure("other bytes differ", particulars)

    def due_times(self, step, text, line):
        """From when on a fragment comes before all that is printed: to its log, and to the same FILE."""
        flushed = step.flush.ended if step.flush else math.inf
        if text[-1] == "\n":
            return flushed, step.ended
        if self.raced_between(step.writer, line.began - RACE_IS_REMEMBERED, line.written):
            return line.written, line.steps[-1].ended if line.text[-1] == "\n" else math.inf
        is_tail = self.looks_like_full_buffer(step) or (step.flush and step.flush.verb == "libc.fflush(NULL)")
        return line.written if is_tail else flushed, step.ended

    def may_overtake_backlog(self, step):
        return step.thread == ALARM_HANDLER and self.program.streams[step.fd] != "file"

    def check_nothing_is_reordered(self):
        places = {}
        for letter, step in {step.letter: step for step in self.prints}.items():
            places[letter] = (found.start() for found in re.finditer(f"(?i){letter}", self.actual.output[step.log]))
        queues = defaultdict(list)  # events by log or FILE: a fragment is printed (0), or is due (1)
        for step in self.prints:
            for text, line in step.fragments:
                own = [place for _, place in zip(only_letters_of(step.letter, text), places[step.letter])]
                log = (step.log, step.process) if self.was_stuck else step.log
                orders = (log, (step.log, step.process, step.number))
                for order, due in zip(orders[: 1 + is_buffered(step)] if own else (), self.due_times(step, text, line)):
                    queues[order] += [(step.began, 0, own[0], text, step), (due, 1, own[-1], text, step)]
        for events in queues.values():
            latest = (-1, "", None)
            for _, is_due, place, text, step in sorted(events, key=lambda event: event[:3]):
                if is_due and place > latest[0]:
                    latest = (place, text, step)
                elif not is_due and place < latest[0] and not self.may_overtake_backlog(step):
                    raise Failure("text is reordered", f"{excerpt(text)} came before {excerpt(latest[1])}")
                elif not is_due and latest[2] and latest[1][-1] != "\n" and latest[2].writer != step.writer:
                    self.checked["turns in mid-line"] += 1

    def check_whole_output(self):
        """Where each print is due before the next begins, the output is certain, newlines and all."""
        if "at-once" in self.verbs or self.killed | self.gave_up or self.was_stuck:
            return
        for log, output in self.actual.output.items():
            prints = [step for step in self.prints if step.log == log]
            dues = [self.due_times(step, *step.fragments[-1])[0] for step in prints]
            is_certain = math.inf not in dues and all(
                due <= later.began
                or (
                    is_buffered(step)
                    and (step.process, step.number) == (later.process, later.number)
                    and is_buffered(later)
                )
                for due, step, later in zip(dues, prints, prints[1:])
            )
            fragments = [fragment for step in prints for fragment in step.fragments]
            if is_certain and not any(line.may_show for _, line in fragments):
                expected = "".join(text for text, line in fragments if not line.is_noise)
                if output != expected:
                    raise Failure("the output differs", first_difference(expected, output))
                self.checked["logs byte for byte"] += 1

    def shows(self, noise, output):
        """By its number, unless another line was cut at the same digits, which any source's dots may follow."""
        start = noise.text[: noise.text.index(".")]
        if start + "." not in output:
            return False
        return not any(step.text.endswith(start) for step in self.prints if step.letter != noise.steps[0].letter)

    def kernel_may_split(self, line):
        """Another writer can get into the middle of a write that a pipe or a terminal takes in parts."""
        last = line.steps[-1]
        kind = self.program.streams[last.fd]
        is_long = is_buffered(last) or len(line.text) + len(last.text) > PIPE_BUF
        return last.is_concurrent and (kind == "pty" or (kind == "pipe" and is_long))

    def check_lines_are_whole_and_noise_goes(self):
        for line in self.lines:
            step = line.steps[0]
            output = self.actual.output[step.log]
            if line.may_be_cut or line.may_show or step.process in self.gave_up or len(line.text) > LONGEST_HELD:
                self.checked["lines excused"] += 1
                continue
            if line.is_noise and self.shows(line, output):
                raise Failure("noise shows", excerpt(line.text))
            if not line.is_noise and line.text not in output and not self.kernel_may_split(line):
                raise Failure("a line is torn", excerpt(line.text))
            self.checked["lines whole or hidden"] += 1
            self.checked["of them in fragments among racers"] += len(line.steps) > 1 and step.is_concurrent

    def check_writes_stay_whole(self):
        for step in self.prints:
            is_whole_lines = all(len(line.steps) == 1 and not line.is_noise for _, line in step.fragments)
            if step.verb not in SYSTEM_CALLS or self.program.streams[step.fd] != "packets" or step.text[-1] != "\n":
                continue
            if not is_whole_lines or step.process in self.gave_up or self.may_be_in_doubt(step.fragments[0][1]):
                continue
            if not any(step.text in packet for packet in self.actual.packets[step.log]):
                raise Failure("a write of whole lines is split", excerpt(step.text))


def compare(program, plain, actual):
    """Raises a Failure, or returns counts of what was checked."""
    comparison = Comparison(program, plain, actual)
    comparison.check_host_behaves_the_same()
    comparison.check_nothing_is_lost()
    comparison.check_nothing_is_reordered()
    comparison.check_lines_are_whole_and_noise_goes()
    comparison.check_only_noise_is_missing()
    comparison.check_whole_output()
    comparison.check_writes_stay_whole()
    return comparison.checked
