"""Find the Ethereum accounts behind sandwich attacks. Each command has a function here."""

from importlib import import_module

_MODULES = {
    "GtxError": "gtx.etl.errors",
    "Cascade": "gtx.cascade.estimator",
    "evaluate": "gtx.api.evaluating",
    "explain": "gtx.api.explaining",
    "load_model": "gtx.cascade.model",
    "score": "gtx.api.scoring",
    "train": "gtx.api.training",
    "build_features": "gtx.api.features",
    "correlate_features": "gtx.api.features",
    "export_features": "gtx.api.features",
    "list_features": "gtx.api.features",
    "open_features": "gtx.api.features",
    "remove_features": "gtx.api.features",
    "show_features": "gtx.api.features",
    "connect": "gtx.api.querying",
    "fetch": "gtx.api.fetching",
    "follow": "gtx.api.fetching",
    "import_files": "gtx.api.importing",
    "label": "gtx.api.labelling",
    "query": "gtx.api.querying",
    "verify": "gtx.api.verifying",
    "write_report": "gtx.api.reporting",
    "demo": "gtx.api.demo",
    "status": "gtx.api.status",
    "watch": "gtx.api.watching",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'gtx' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
