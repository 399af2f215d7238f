"""Waits inside Lightning. With the argument `after`, each has its fix."""

import sys

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger

FIXED = sys.argv[1] == "after"
STEPS = 6
LOADER = torch.utils.data.DataLoader(torch.ones(STEPS, 64), pin_memory=True)


class Model(lightning.LightningModule):
    def __init__(self, log):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(64))
        self.log_loss = log

    def training_step(self, batch):
        loss = (self.weight * batch).sum()
        self.log_loss(self, loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def trainer(**options):
    options = {"logger": False, "enable_progress_bar": False, **options}
    return lightning.Trainer(
        max_epochs=1, enable_checkpointing=False, enable_model_summary=False, **options
    )


def progress_bar():
    model = Model(lambda model, loss: model.log("loss", loss, prog_bar=not FIXED))
    trainer(enable_progress_bar=True).fit(model, LOADER)


def logger():
    model = Model(lambda model, loss: model.log("loss", loss))
    trainer(logger=CSVLogger("."), log_every_n_steps=STEPS if FIXED else 1).fit(model, LOADER)


def logged_number():
    def log(model, _):
        model.log("rate", torch.full((), 0.1, device=model.device) if FIXED else 0.1)

    trainer().fit(Model(log), LOADER)


for case in (progress_bar, logger, logged_number):
    case()
torch.ones(1, device="cuda")  # so that no wait is the final one
