"""torch-geometric's attention layer, with what its release 2.8 needs on the newest torch and Python."""

import tempfile
import typing
from typing import Any
from unittest.mock import patch

import torch

# On import it compiles two classes that gtx never uses, with a function that torch 2.16 has removed.
with patch.object(torch.jit, "script", lambda each: each, create=True):
    from torch_geometric.nn import GATConv


def attention_layer(*sizes: Any, **options: Any) -> Any:
    """Takes the arguments of `GATConv`."""
    with (
        # It generates code, and never deletes the files.
        tempfile.TemporaryDirectory() as folder,
        patch("tempfile.tempdir", folder),
        # It reads type hints with a private function, which takes one more argument from Python 3.15 on.
        patch("torch_geometric.inspector.eval_type", _evaluate_hint),
    ):
        return GATConv(*sizes, **options)


def _evaluate_hint(hint: Any, names: dict[str, Any]) -> Any:
    return (
        typing.evaluate_forward_ref(typing.ForwardRef(hint), globals=names) if isinstance(hint, str) else hint
    )
