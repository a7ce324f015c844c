"""Ranks that print in fragments, with DataLoader workers that are forked again each epoch and all warn."""

import warnings

import torch
import torch.distributed as dist


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        warnings.warn("this image is upside down", stacklevel=1)
        return torch.ones(2)


dist.init_process_group("gloo")
rank = dist.get_rank()
for _epoch in range(3):
    for batch in torch.utils.data.DataLoader(Images(), batch_size=2, num_workers=2):
        dist.all_reduce(batch)
    for step in range(100):
        print("rank", rank, "step", step, "loss", 0.5)
    print("detail of rank", rank)
dist.destroy_process_group()
