"""Four ranks train over gloo, and rank 2 fails at step 5 in the way that the argument names."""

import ctypes
import datetime
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist


def save_checkpoint():
    Path("/dev/full").write_bytes(b"weights")


def load_batch():
    raise ValueError("bad label 17")


FAILURES = {
    "exception": load_batch,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "segfault": lambda: ctypes.string_at(0),
    "disk": save_checkpoint,
    "hang": lambda: time.sleep(600),
    "timeout": lambda: time.sleep(600),
}
how = sys.argv[1]
rank = int(next(os.environ[name] for name in ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID") if name in os.environ))
dist.init_process_group("gloo", init_method=f"file://{Path.cwd()}/store", rank=rank, world_size=4)
group = dist.new_group(timeout=datetime.timedelta(seconds=3 if how == "timeout" else 600))
for step in range(10):
    print(f"step {step} loss {1 / (step + 1):.3f}", flush=True)
    if (rank, step) == (2, 5):
        FAILURES[how]()
    if step == 5:
        print("entering barrier", flush=True)
    dist.all_reduce(torch.ones(1), group=group)
dist.destroy_process_group()
