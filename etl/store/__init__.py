"""A store: a folder of Parquet files for one chain, and the manifest that lists them."""

from .store import Store, StoreLike, StoreReader

__all__ = ["Store", "StoreLike", "StoreReader"]
