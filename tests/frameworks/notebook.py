"""Runs a cell in a real kernel, over sockets in the working directory, and prints what the notebook would show."""

import os
from subprocess import DEVNULL

from jupyter_client.manager import KernelManager

CELL = """
import ctypes, time
libc = ctypes.CDLL(None)
libc.dprintf(2, b"NOISE from C\\nwanted from C\\n")
time.sleep(1)
print("wanted from Python")
"""

# Unix sockets: their paths are short, so they are named relative to here.
manager = KernelManager(transport="ipc", ip="kernel", connection_file=os.path.abspath("kernel.json"))
manager.start_kernel(stdout=DEVNULL, stderr=DEVNULL)
client = manager.client()
client.start_channels()
client.wait_for_ready(60)
client.execute_interactive(
    CELL, timeout=60, output_hook=lambda message: print(message["content"].get("text", ""), end="")
)
manager.shutdown_kernel(now=True)
