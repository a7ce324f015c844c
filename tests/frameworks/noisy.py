"""Four ranks that say much alike. Rank 0 says it last, so any other could use up its lines, and then it fails."""

import os
import sys
import time
import warnings
from pathlib import Path

rank = int(os.environ["RANK"])
finished = Path(os.environ["TORCHELASTIC_ERROR_FILE"]).parent.parent
while rank == 0 and len(list(finished.glob("*.finished"))) < 3:
    time.sleep(0.05)
NEW = "Some weights of M were not initialized from the model checkpoint at m and are newly initialized: []"
print(NEW, file=sys.stderr)
warnings.warn("no checkpoint there, so the weights are random", stacklevel=1)
print("every rank has the same settings")
for step in range(100):
    print(f"step {step} loss 0.{step % 7}", flush=True)
if rank == 0:
    raise ValueError("the labels are upside down")
(finished / f"{rank}.finished").touch()
time.sleep(600)
