from .api.cascade.evaluating import evaluate
from .api.cascade.explaining import explain
from .api.cascade.models import compare_models, list_models, use_model
from .api.cascade.scoring import score
from .api.cascade.training import train
from .api.checking.check import check
from .api.decoding import decode, remove_decoded
from .api.demo import demo
from .api.features import (
    build_features,
    correlate_features,
    export_features,
    list_features,
    open_features,
    remove_features,
    show_features,
)
from .api.fetching import fetch
from .api.importing import import_files
from .api.labelling import label
from .api.querying import connect, query
from .api.reporting import write_report
from .api.running import run
from .api.status import status
from .api.verifying import verify
from .api.watching.follow import follow
from .api.watching.watch import watch
from .cascade.estimator import Cascade
from .cascade.model import load_model
from .etl.errors import GtxError
from .server.running import serve

__all__ = [
    "Cascade",
    "GtxError",
    "build_features",
    "check",
    "compare_models",
    "connect",
    "correlate_features",
    "decode",
    "demo",
    "evaluate",
    "explain",
    "export_features",
    "fetch",
    "follow",
    "import_files",
    "label",
    "list_features",
    "list_models",
    "load_model",
    "open_features",
    "query",
    "remove_decoded",
    "remove_features",
    "run",
    "score",
    "serve",
    "show_features",
    "status",
    "train",
    "use_model",
    "verify",
    "watch",
    "write_report",
]
