"""Time one account's row from Feast's local online store. This runs in Feast's own environment.

    python benchmarks/features_feast.py SNAPSHOT.parquet EMPTY_FOLDER

It prints the median seconds of a look-up.
"""

import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.types import Float64


def main(snapshot: Path, folder: Path) -> None:
    rows, now = pd.read_parquet(snapshot).set_index("address").astype("float64"), datetime.now(UTC)
    rows.assign(event_timestamp=now).reset_index().to_parquet(folder / "rows.parquet")
    account = Entity(name="account", join_keys=["address"], value_type=ValueType.STRING)
    view = FeatureView(
        name="paper",
        entities=[account],
        schema=[Field(name=name, dtype=Float64) for name in rows.columns],
        source=FileSource(path=str(folder / "rows.parquet"), timestamp_field="event_timestamp"),
    )
    config = RepoConfig(
        project="benchmark",
        provider="local",
        registry=str(folder / "registry.db"),
        online_store={"type": "sqlite", "path": str(folder / "online.db")},
        entity_key_serialization_version=3,
    )
    store = FeatureStore(config=config)
    store.apply([account, view])
    store.materialize(now - timedelta(days=1), now + timedelta(days=1))

    features, seconds = [f"paper:{name}" for name in rows.columns], []
    for address in rows.index:
        started = time.perf_counter()
        found = store.get_online_features(features, [{"address": address}]).to_dict()
        seconds.append(time.perf_counter() - started)
        assert found["tx_count"] == [rows.tx_count[address]]
    print(median(seconds))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
