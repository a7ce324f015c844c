"""A stand-in for torchrun --tee: two ranks write to a file each, and it repeats their lines in turn, with labels."""

import argparse
import itertools
import os
import socket
import string
import subprocess
import sys
import threading

RANK = """
import sys, time
for line in sys.argv[1].splitlines():
    time.sleep(0.3) if line == "pause" else print(line, flush=True)
"""

parser = argparse.ArgumentParser()
parser.add_argument("lines", help="what each rank prints, with # for its number")
parser.add_argument("--only", type=int, help="the one rank to repeat")
parser.add_argument("--threads", action="store_true", help="the main thread and new ones write to stderr by turns")
parser.add_argument("--role", default="default")
parser.add_argument("--log-line-prefix-template", default="[${role_name}${rank}]:")
options = parser.parse_args()

labelled = []
for rank in range(2):
    variables = {"RANK": str(rank), "WORLD_SIZE": "2", "TORCHELASTIC_ERROR_FILE": f"{rank}/error.json"}
    with open(f"{rank}.log", "w") as log:
        command = [sys.executable, "-c", RANK, options.lines.replace("#", str(rank))]
        subprocess.run(command, env={**os.environ, **variables}, stdout=log, stderr=log, check=True)
    template = string.Template(options.log_line_prefix_template)
    label = template.substitute(role_name=options.role, rank=rank, hostname=socket.gethostname())
    with open(f"{rank}.log") as log:
        labelled.append([label + line for line in log if options.only in (None, rank) and "quietlog: " not in line])

for number, line in enumerate(itertools.chain(*itertools.zip_longest(*labelled, fillvalue=""))):
    if options.threads and number % 5 == 0:
        sys.stderr.write("closing\n" * (number % 2) + line)
    elif options.threads:
        thread = threading.Thread(target=sys.stderr.write, args=[line])
        thread.start()
        thread.join()
    else:
        sys.stdout.write(line)
