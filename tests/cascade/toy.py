"""Small made-up accounts whose classes overlap by a known amount."""

import msgspec
import numpy as np
import polars as pl

from gtx.cascade.accounts import Accounts
from gtx.cascade.training.holdout import train_model

NAMES = ["gas", "value", "noise", "more_noise"]


def toy_accounts(attackers, normal, *, distance=1.5, senders_per_bot=1, seed=0):
    """Log-normal features. In the first two, an attacker's logarithm is higher by `distance`."""
    labels = np.arange(attackers + normal) < attackers
    logs = np.random.default_rng(seed).normal(size=(len(labels), len(NAMES)))
    logs[labels, :2] += distance
    bots = np.where(labels, np.arange(len(labels)) // senders_per_bot, np.arange(len(labels)))
    return Accounts(np.exp(3 * logs).astype(np.float32), labels, bots)


def addresses(count):
    return pl.Series("address", [f"0x{number:040x}" for number in range(count)])


def as_table(accounts):
    features = pl.DataFrame(accounts.features, NAMES)
    return features.with_columns(addresses(len(accounts)), label=accounts.labels.astype(int))


def train_on(accounts, **options):
    return train_model(addresses(len(accounts)), accounts, NAMES, **options)


def as_bytes(classifier):
    return msgspec.msgpack.encode(classifier, enc_hook=np.ndarray.tobytes)
