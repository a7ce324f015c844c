"""A training loop under the profiler, with a progress bar. With an argument, it ends in a real error."""

import sys

import torch
from tqdm import tqdm

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.Flatten(), torch.nn.Linear(8 * 30 * 30, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
schedule = torch.profiler.schedule(wait=1, warmup=1, active=1, repeat=3)
with torch.profiler.profile(schedule=schedule) as profiler:
    for step in tqdm(range(10), desc="train", mininterval=0):
        loss = model(torch.randn(4, 3, 32, 32)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        profiler.step()
        print("step", step, "loss", f"{loss.item():.4f}")
if len(sys.argv) > 1:
    torch.zeros(2, 3) @ torch.zeros(2, 3)
