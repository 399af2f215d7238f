"""Waits inside transformers and accelerate. With the argument `after`, each has its fix."""

import contextlib
import sys

import torch
from accelerate import Accelerator, DataLoaderConfiguration
from transformers import (
    BertConfig,
    BertModel,
    CompileConfig,
    LlamaConfig,
    LlamaForCausalLM,
    Trainer,
    TrainingArguments,
)

FIXED = sys.argv[1] == "after"
STEPS = 6
SIZES = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def tiny_model():
    with torch.device("cuda"):
        return LlamaForCausalLM(LlamaConfig(**SIZES))


def trainer():
    tokens = torch.ones(8, dtype=torch.long)
    arguments = TrainingArguments(
        "trainer",
        per_device_train_batch_size=1,
        max_steps=STEPS,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        fp16=True,
        optim="adamw_torch_fused" if FIXED else "adamw_torch",
        logging_steps=STEPS if FIXED else 1,
        logging_nan_inf_filter=not FIXED,
        accelerator_config={"non_blocking": FIXED},
    )
    data = [{"input_ids": tokens, "labels": tokens}] * STEPS
    Trainer(tiny_model(), arguments, train_dataset=data).train()


def prepared_loader():
    accelerator = Accelerator(dataloader_config=DataLoaderConfiguration(non_blocking=FIXED))
    loader = torch.utils.data.DataLoader(torch.ones(STEPS, 64), pin_memory=FIXED)
    for batch in accelerator.prepare(loader):
        batch.sum()


def padding_check():
    with torch.device("cuda"):
        model = BertModel(BertConfig(**SIZES))
        tokens = torch.ones((1, 8), dtype=torch.long)
    for _ in range(STEPS):
        model(tokens, attention_mask=None if FIXED else tokens)


def generate():
    def stop(tokens, scores):
        if tokens.shape[1] > STEPS:
            raise EOFError  # the simulator computes no stop flag
        return scores

    model = tiny_model().eval()
    tokens = torch.ones((1, 1), dtype=torch.long, device="cuda")
    with contextlib.suppress(EOFError):
        model.generate(
            tokens,
            max_new_tokens=20,
            pad_token_id=0,
            logits_processor=[stop],
            cache_implementation="static" if FIXED else None,
            compile_config=CompileConfig(backend="eager", mode=None),  # which compiles in seconds
        )


for case in (trainer, prepared_loader, padding_check, generate):
    case()
torch.ones(1, device="cuda")  # so that no wait is the final one
