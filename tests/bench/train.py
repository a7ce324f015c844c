"""train.py STEPS: trains a small network on one core, and prints every step."""

import sys

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
inputs, targets = torch.randn(32, 64), torch.randn(32, 1)
for step in range(int(sys.argv[1])):
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print("step", step, "loss", loss.item())
print("done")
