"""Four ranks meet at rank 0 after each step. Rank 2 fails at step 5, in the way that the argument names."""

import ctypes
import os
import signal
import sys
import time
from multiprocessing.connection import Client, Listener
from pathlib import Path


def load_batch():
    raise ValueError("bad label 17")


def save_checkpoint():
    with Path("checkpoint").open("wb") as file:
        while True:
            file.write(bytes(1 << 16))


def connect():
    while True:
        try:
            return Client("hub")
        except OSError:
            time.sleep(0.02)


def meet():
    for peer in peers:
        peer.send(None)
    for peer in peers:
        peer.recv()


FAILURES = {
    "exception": load_batch,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "segfault": lambda: ctypes.string_at(0),
    "disk": save_checkpoint,
    "hang": lambda: time.sleep(600),
}
rank = int(
    next(os.environ[name] for name in ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID") if name in os.environ)
)
hub = Listener("hub", backlog=3) if rank == 0 else None
peers = [hub.accept() for _ in range(3)] if hub else [connect()]
for step in range(10):
    print(f"step {step} loss {1 / (step + 1):.3f}", flush=True)
    if (rank, step) == (2, 5):
        FAILURES[sys.argv[1]]()
    if step == 5:
        print("entering barrier", flush=True)
    meet()
    meet()
