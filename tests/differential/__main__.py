"""Runs random programs with and without the library, and compares what they print.

A case is a seed, or a seed and the moves that are left of it (12:3,7,7.2). Without one, a fixed set is run.
Each line of a printed program is one of player.cc's verbs, with its descriptor or other number and its text.
"""

import argparse
import itertools
import math
import multiprocessing
import os
import random
import sys
import time
from collections import Counter

from compare import compare
from execute import Failure, execute
from generate import generate

FIXED_SEEDS = range(400)
PLAYER_IS_BROKEN = 99

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("player", type=os.path.abspath)
parser.add_argument("library", type=os.path.abspath)
parser.add_argument("cases", nargs="*")
parser.add_argument("--seconds", type=float, help="tries new seeds for this long")
parser.add_argument("--patience", type=float, default=30, help="seconds before a program counts as hung")
parser.add_argument("--reductions", type=int, default=1, help="how many failures of each kind to reduce and print")
parser.add_argument("--as-it-is", action="store_true", help="prints a failing program without reducing it")
options = parser.parse_intermixed_args()


def program_of(case):
    seed, colon, moves = case.partition(":")
    return generate(int(seed), set(moves.split(",")) if colon else None)


def attempt(case, patience=options.patience):
    """Returns the case, and a Failure or the counts of what was checked."""
    program = program_of(case)
    try:
        plain = execute(program, options.player, options.patience)
        if plain.status == PLAYER_IS_BROKEN:
            raise Failure("the player fails by itself", "".join(plain.output.values())[-200:])
        return case, compare(program, plain, execute(program, options.player, patience, options.library, plain))
    except Failure as failure:
        return case, failure


def reduce(case, failure):
    """Leaves out ever smaller stretches of moves, as long as the same kind of failure remains."""
    seed, moves = case.partition(":")[0], program_of(case).moves
    deadline = time.monotonic() + 30
    size = len(moves)
    while size and time.monotonic() < deadline:
        start = 0
        while start < len(moves) and time.monotonic() < deadline:
            fewer = program_of(f"{seed}:{','.join(moves[:start] + moves[start + size :])}").moves
            smaller, result = attempt(f"{seed}:{','.join(fewer)}", patience=1.5)
            if isinstance(result, Failure) and result.args[0] == failure.args[0]:
                case, failure, moves = smaller, result, fewer
            else:
                start += size
        size = size // 2 if size == 1 else math.ceil(size / 2)
    return case, failure


def report(case, failure):
    kind, particulars = failure.args
    rows = str(program_of(case)).split("\n")
    if len(rows) > 200:
        rows[100:-100] = [f"    ... {len(rows) - 200} more steps"]
    print(f"\nFAILED, seed {case.partition(':')[0]}: {kind}: {particulars}", *rows, sep="\n")
    print(
        "Replay: python3 -B",
        *map(os.path.relpath, (sys.argv[0], options.player, options.library)),
        "--as-it-is",
        case,
        flush=True,
    )


def batches():
    if not options.seconds:
        yield options.cases or map(str, FIXED_SEEDS)
        return
    deadline, seeds = time.monotonic() + options.seconds, itertools.count(random.randrange(10**9))
    while time.monotonic() < deadline:
        yield map(str, itertools.islice(seeds, 200))


def main():
    failures, passed, checked = Counter(), 0, Counter()
    # More jobs than processors, as the programs spend most of their time waiting.
    with multiprocessing.get_context("fork").Pool(6) as pool:
        for batch in batches():
            reductions = []
            for case, result in pool.imap_unordered(attempt, batch):
                if isinstance(result, Failure):
                    failures[result.args[0]] += 1
                    print(f"seed {case}: {result.args[0]}", flush=True)
                    if failures[result.args[0]] <= options.reductions:
                        reductions.append((case, result))
                else:
                    passed += 1
                    checked.update(result)
            for case, failure in reductions if options.as_it_is else pool.starmap(reduce, reductions, 1):
                report(case, failure)
    for kind, count in failures.most_common():
        print(f"{count:6} {kind}")
    print(f"differential: {passed} passed, {sum(failures.values())} failed")
    print("in those that passed:", ", ".join(f"{count} {what}" for what, count in checked.items()))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
