"""A Lightning model that logs its loss to the progress bar, and reads one value itself."""

import torch

try:
    import lightning
except ImportError:
    import pytorch_lightning as lightning


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(64, 64)
        self.losses = []

    def training_step(self, batch):
        loss = self.layer(batch).square().mean()
        self.losses.append(loss.item())  # item
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


loader = torch.utils.data.DataLoader(torch.ones(20 * 8, 64), batch_size=8, pin_memory=True)
trainer = lightning.Trainer(
    max_epochs=1, devices=1, logger=False, enable_checkpointing=False, enable_model_summary=False
)
trainer.fit(Model(), loader)  # fit
torch.ones(1, device="cuda")  # so that no wait is the final one
