"""prints.py FILE ROUNDS: prints each of the file's lines as four arguments."""

import sys
from pathlib import Path

lines = [line.split(" ", 3) for line in Path(sys.argv[1]).read_text().splitlines()]
for _ in range(int(sys.argv[2])):
    for date, time, level, message in lines:
        print(date, time, level, message)
