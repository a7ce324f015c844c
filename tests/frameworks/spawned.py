"""Two workers of torch.multiprocessing.spawn, which set the variable that is named in the arguments, if any."""

import os
import sys

import torch.multiprocessing


def work(index, variables):
    os.environ.update(dict.fromkeys(variables, str(index)))
    print("worker", index, flush=True)


if __name__ == "__main__":
    torch.multiprocessing.spawn(work, args=(sys.argv[1:],), nprocs=2)
