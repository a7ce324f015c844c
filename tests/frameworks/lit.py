"""Lightning with two processes, started by the strategy in the first argument. With a second, rank 1 crashes."""

import sys

import lightning
import torch


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def training_step(self, batch, index):
        print(f"step {index} of rank {self.global_rank}", flush=True)
        if len(sys.argv) > 2 and self.global_rank == 1 and index == 1:
            raise ValueError("the loss is upside down")
        return self.layer(batch).sum()

    def teardown(self, stage):
        # Lightning leaves gloo's threads running, and one that frees a tensor as Python ends aborts the process.
        torch.distributed.destroy_process_group()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


if __name__ == "__main__":
    trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy=sys.argv[1], max_epochs=1, barebones=True)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 2)))
