"""Streams, events, pinned memory, a mask, a graph and Adam."""

import torch

x = torch.ones(256, 256, device="cuda", requires_grad=True)
optimizer = torch.optim.Adam([x])
(x @ x).sum().backward()
optimizer.step()

with torch.no_grad():
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        y = torch.ones(256, 256).pin_memory().to("cuda", non_blocking=True)
        done = side.record_event()
    done.synchronize()
    assert y.cpu().sum() == 256 * 256

    chosen = y[y > 0]  # mask

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        z = (y + 1).relu()
    graph.replay()
    graph.replay()
torch.cuda.synchronize()
print("done")
