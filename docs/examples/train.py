"""A small, noisy training job for torchrun. With --crash, rank 2 fails in the second epoch."""

import logging
import sys
import warnings

import torch
import torch.distributed as dist
from tqdm import tqdm


def load_batch(epoch: int, step: int) -> torch.Tensor:
    if "--crash" in sys.argv and (dist.get_rank(), epoch, step) == (2, 2, 50):
        raise ValueError("bad label 17")
    if step % 2:
        warnings.warn(f"image {100 * epoch + step} has corrupt EXIF data", stacklevel=1)
    if step == 0:
        logging.getLogger("data").info("cache miss")
    return torch.randn(32, 8)


logging.basicConfig(level=logging.INFO)
dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.005)
for epoch in (1, 2, 3):
    for step in tqdm(range(100), disable=dist.get_rank() != 0):
        batch = load_batch(epoch, step)
        loss = (model(batch) - batch.sum(1, keepdim=True)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss:.2f}", flush=True)
dist.destroy_process_group()
