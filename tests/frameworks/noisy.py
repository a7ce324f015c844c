"""Ranks that say much alike. Rank 0 says it last, so any other could use up its lines."""

import os
import sys
import time
import warnings

rank = int(os.environ["RANK"])
time.sleep(1 if rank == 0 else 0)
print("Some weights of M were not initialized from the model checkpoint at m and are newly initialized: []", file=sys.stderr)
warnings.warn("no checkpoint there, so the weights are random", stacklevel=1)
print("every rank has the same settings")
for step in range(100):
    print(f"step {step} loss 0.{step % 7}")
if sys.argv[1:] == ["fail"]:
    time.sleep(0 if rank == 0 else 2)
    raise ValueError("the labels are upside down")
