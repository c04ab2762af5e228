"""Fit the second stage with torch-geometric: a Bayesian search, each trial trained in rounds."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import optuna
import torch
from torch_geometric.nn import GATConv

from .network import NEGATIVE_SLOPE, Neighbourhood, Network

_TRIALS = 4
_MOST_ROUNDS = 10
_EPOCHS_PER_ROUND = 5
_PATIENCE = 2  # rounds without a better validation loss
_FIRST_GUESS = {"hidden": 16, "learning_rate": 0.05, "dropout": 0.2, "weight_decay": 1e-3}


class TrainingGraph(NamedTuple):
    seen: Neighbourhood  # of the nodes themselves
    sent: np.ndarray  # (nodes, sent) what a node tells its neighbours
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
        with _discarding_temporary_files():  # torch-geometric generates code, and never deletes the files
            self.layer = GATConv(
                (self.sent.shape[1], self.inputs.shape[1]),
                hidden,
                heads,
                negative_slope=NEGATIVE_SLOPE,
                add_self_loops=False,
                edge_dim=gaps.shape[1],
                residual=True,
            )
        self.dropout = torch.nn.Dropout(dropout)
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


def search_network(graph: TrainingGraph, seed: int) -> Network:
    """The network with the lowest validation loss in any round of any trial."""
    outcomes: list[tuple[float, Network]] = []
    with _repeatable(seed) as device:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=2, seed=seed))
        study.enqueue_trial(_FIRST_GUESS)
        for _ in range(_TRIALS):
            trial = study.ask()
            outcomes.append(_train(graph, trial, device))
            study.tell(trial, outcomes[-1][0])
    return min(outcomes, key=lambda outcome: outcome[0])[1]


def _train(graph: TrainingGraph, trial: optuna.Trial, device: torch.device) -> tuple[float, Network]:
    hidden, dropout = trial.suggest_int("hidden", 8, 24, step=4), trial.suggest_float("dropout", 0, 0.5)
    model = Attention(graph, hidden, dropout, device)
    optimiser = torch.optim.Adam(
        model.parameters(),
        lr=trial.suggest_float("learning_rate", 0.02, 0.1, log=True),
        weight_decay=trial.suggest_float("weight_decay", 1e-4, 3e-3, log=True),
        fused=True,
    )
    labels, trains, validates = (
        torch.tensor(array, dtype=torch.float32, device=device)
        for array in (graph.labels[:, None], graph.trains, graph.validates)
    )

    def loss(counted: torch.Tensor) -> torch.Tensor:
        weights = counted / counted.sum()
        return torch.nn.functional.binary_cross_entropy_with_logits(
            model(), labels.expand_as(counted), weights, reduction="sum"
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
    threads, verbosity = torch.get_num_threads(), optuna.logging.get_verbosity()
    on_gpu = torch.cuda.is_available()
    switch_determinism = on_gpu and not torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if switch_determinism:
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield torch.device("cuda" if on_gpu else "cpu")
    finally:
        torch.set_num_threads(threads)
        optuna.logging.set_verbosity(verbosity)
        if switch_determinism:
            torch.use_deterministic_algorithms(False)


@contextmanager
def _discarding_temporary_files() -> Iterator[None]:
    usual = tempfile.tempdir
    try:
        with tempfile.TemporaryDirectory() as tempfile.tempdir:
            yield
    finally:
        tempfile.tempdir = usual
