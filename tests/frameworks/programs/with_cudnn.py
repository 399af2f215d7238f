"""A convolutional model on cuDNN, with images of many sizes. In `after`, none is benchmarked."""

import sys

import torch
from torch import nn

assert torch.backends.cudnn.enabled
torch.backends.cudnn.benchmark = sys.argv[1:] != ["after"]
model = nn.Sequential(
    nn.Conv2d(3, 32, 3, padding=1),
    nn.BatchNorm2d(32),
    nn.ReLU(),
    nn.Conv2d(32, 64, 3, stride=2, padding=1),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(64, 10),
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
labels = torch.zeros(32, dtype=torch.long, device="cuda")
for step in range(20):
    side = 64 + 2 * (step // 4)
    images = torch.ones(32, 3, side, side, device="cuda")
    scores = model(images)  # forward
    loss = nn.functional.cross_entropy(scores, labels)
    optimizer.zero_grad()
    loss.backward()  # backward
    loss.item()  # item
    optimizer.step()
