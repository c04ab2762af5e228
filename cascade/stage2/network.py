"""The second stage as fitted: a graph attention network (Veličković et al., 2018).

`network_fitting` trains it with torch-geometric. Scoring repeats its forward pass in numpy, which spares
each scoring process the seconds and the memory that importing torch takes.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from .graph import Edges

NEGATIVE_SLOPE = 0.2


class Neighbourhood(NamedTuple):
    """What the network sees of some accounts."""

    inputs: np.ndarray  # (accounts, inputs)
    edges: Edges


class Network(msgspec.Struct, frozen=True):
    """One attention layer. Each head was trained without one fold, and gives a logit of its own."""

    messages: np.ndarray  # (nodes, heads, hidden) what each training account sends along its edges
    source_attention: np.ndarray  # (nodes, heads)
    target_attention: np.ndarray  # (inputs, heads)
    edge_attention: np.ndarray  # (2, heads)
    own_weights: np.ndarray  # (inputs, heads * hidden)
    own_bias: np.ndarray  # (heads * hidden,)
    readout: np.ndarray  # (heads, hidden)
    readout_bias: np.ndarray  # (heads,)

    def logits(self, seen: Neighbourhood) -> np.ndarray:
        """Each head's logit, (accounts, heads)."""
        hidden = (seen.inputs @ self.own_weights + self.own_bias).reshape(-1, *self.readout.shape)
        linked, first_edges = np.unique(seen.edges.targets, return_index=True)
        heard = self.attention(seen)[:, :, None] * self.messages[seen.edges.sources]
        hidden[linked] += np.add.reduceat(heard, first_edges)
        return np.asarray(np.einsum("ahd,hd->ah", np.maximum(hidden, 0), self.readout) + self.readout_bias)

    def attention(self, seen: Neighbourhood) -> np.ndarray:
        """(edges, heads). The edges into one account sum to 1."""
        sources, targets, gaps = seen.edges
        scores = self.source_attention[sources] + gaps @ self.edge_attention
        scores += (seen.inputs @ self.target_attention)[targets]
        scores = np.maximum(scores, NEGATIVE_SLOPE * scores)
        _, first_edges, account = np.unique(targets, return_index=True, return_inverse=True)
        return np.asarray(np.exp(scores - np.logaddexp.reduceat(scores, first_edges)[account]))
