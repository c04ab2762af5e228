"""Fit the second stage with torch-geometric, in rounds of a few epochs, until validation stops improving."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from .attention_layer import attention_layer
from .network import NEGATIVE_SLOPE, Neighbourhood, Network

_MOST_ROUNDS = 10
_EPOCHS_PER_ROUND = 5
_PATIENCE = 2  # rounds without a better validation loss


class Settings(NamedTuple):
    hidden: int = 16
    dropout: float = 0.2
    learning_rate: float = 0.05
    weight_decay: float = 1e-3


class TrainingGraph(NamedTuple):
    seen: Neighbourhood  # of the nodes themselves
    sent: np.ndarray  # (nodes, sent) what a node tells its neighbours
    offsets: np.ndarray  # (nodes,) logits that the network's own are added to
    labels: np.ndarray  # (nodes,)
    trains: np.ndarray  # (nodes, heads) whether a head learns from a node
    validates: np.ndarray  # (nodes, heads) whether a head is checked on a node


class Attention(torch.nn.Module):
    def __init__(self, graph: TrainingGraph, hidden: int, dropout: float, device: torch.device) -> None:
        super().__init__()
        heads, (sources, targets, gaps) = graph.trains.shape[1], graph.seen.edges
        self.sent, self.inputs, self.gaps = (
            torch.tensor(array, dtype=torch.float32, device=device)
            for array in (graph.sent, graph.seen.inputs, gaps)
        )
        self.edges = torch.tensor(np.stack([sources, targets]), device=device)
        self.layer = attention_layer(
            (self.sent.shape[1], self.inputs.shape[1]),
            hidden,
            heads,
            negative_slope=NEGATIVE_SLOPE,
            add_self_loops=False,
            edge_dim=gaps.shape[1],
            residual=True,
        )
        self.dropout = torch.nn.Dropout(dropout)
        # With a readout of zeros, training starts from the offsets.
        self.readout = torch.nn.Parameter(torch.zeros(heads, hidden))
        self.readout_bias = torch.nn.Parameter(torch.zeros(heads))
        self.to(device)

    def forward(self) -> torch.Tensor:
        """Each head's logit, (nodes, heads)."""
        hidden = self.layer((self.sent, self.inputs), self.edges, self.gaps).relu()
        hidden = self.dropout(hidden).view(-1, *self.readout.shape)
        logits: torch.Tensor = (hidden * self.readout).sum(-1) + self.readout_bias
        return logits

    @torch.no_grad()
    def export(self) -> Network:
        layer = self.layer

        def by_head(rows: torch.Tensor) -> torch.Tensor:
            return rows.reshape(-1, *self.readout.shape)

        messages = by_head(layer.lin_src(self.sent))
        tensors = {
            "messages": messages,
            "source_attention": (messages * layer.att_src).sum(-1),
            "target_attention": (by_head(layer.lin_dst.weight.T) * layer.att_dst).sum(-1),
            "edge_attention": (by_head(layer.lin_edge.weight.T) * layer.att_edge).sum(-1),
            "own_weights": layer.res.weight.T,
            "own_bias": layer.bias,
            "readout": self.readout,
            "readout_bias": self.readout_bias,
        }
        return Network(**{name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()})


def fit_network(graph: TrainingGraph, seed: int, settings: Settings | None = None) -> tuple[float, Network]:
    """The lowest validation loss of any round, and the network as it was then."""
    with _repeatable(seed) as device:
        return _train(graph, settings or Settings(), device)


def _train(graph: TrainingGraph, settings: Settings, device: torch.device) -> tuple[float, Network]:
    model = Attention(graph, settings.hidden, settings.dropout, device)
    optimiser = torch.optim.Adam(
        model.parameters(), lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    offsets, labels, trains, validates = (
        torch.tensor(array, dtype=torch.float32, device=device)
        for array in (graph.offsets[:, None], graph.labels[:, None], graph.trains, graph.validates)
    )

    def loss(counted: torch.Tensor) -> torch.Tensor:
        weights = counted / counted.sum()
        return torch.nn.functional.binary_cross_entropy_with_logits(
            offsets + model(), labels.expand_as(counted), weights, reduction="sum"
        )

    best_loss, best_round, best = float("inf"), 0, model.export()
    for this_round in range(_MOST_ROUNDS):
        model.train()
        for _ in range(_EPOCHS_PER_ROUND):
            optimiser.zero_grad()
            loss(trains).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            checked = loss(validates).item()
        if checked < best_loss:
            best_loss, best_round, best = checked, this_round, model.export()
        elif this_round - best_round >= _PATIENCE:
            break
    return best_loss, best


@contextmanager
def _repeatable(seed: int) -> Iterator[torch.device]:
    """Choose the device and make it deterministic, then put the caller's settings back."""
    threads, on_gpu = torch.get_num_threads(), torch.cuda.is_available()
    switch_determinism = on_gpu and not torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(1)
    if switch_determinism:
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield torch.device("cuda" if on_gpu else "cpu")
    finally:
        torch.set_num_threads(threads)
        if switch_determinism:
            torch.use_deterministic_algorithms(False)
