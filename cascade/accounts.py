"""Labelled accounts as arrays, and the splits that keep each bot's senders together."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gtx.etl.errors import InputError
from gtx.etl.wording import count

from .limits import FEWEST_BOTS, FEWEST_NORMAL_ACCOUNTS, MOST_FEATURES


class TooFewBotsError(InputError):
    def __init__(self, bots: int, attackers: int, remedy: str, needed: int = FEWEST_BOTS) -> None:
        self.bots, self.attackers = bots, attackers
        super().__init__(
            f"Too few independent bots to train on: the labels hold {count(attackers, 'attacker')} from "
            f"{count(bots, 'bot')}, and at least {needed} bots are needed. {remedy}"
        )


@dataclass(frozen=True)
class Accounts:
    features: np.ndarray  # (accounts, features)
    labels: np.ndarray  # (accounts,) true for an attacker
    bots: np.ndarray  # (accounts,) a number from 0 that only the senders of one bot share
    labels_are_derived: bool = False  # then a normal label means only that the sandwich rule saw nothing
    # (accounts,) true for a normal account that is known to be a bot, such as an arbitrageur
    other_bots: np.ndarray | None = None

    @classmethod
    def from_table(
        cls, table: pl.DataFrame, features: list[str], labels_are_derived: bool = False
    ) -> Accounts:
        """Take rows of `address`, `label`, the features and, where known, `bot_id` and `is_other_bot`."""
        bot = pl.col("address")
        if "bot_id" in table.columns:
            bot = pl.coalesce("bot " + pl.col("bot_id").cast(pl.String), bot)
        bots = table.select(bot.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
        labels = table["label"].cast(pl.Boolean).to_numpy()
        other_bots = table["is_other_bot"].to_numpy() if "is_other_bot" in table.columns else None
        return cls(feature_matrix(table, features), labels, bots, labels_are_derived, other_bots)

    @property
    def is_other_bot(self) -> np.ndarray:
        return np.zeros(len(self), bool) if self.other_bots is None else self.other_bots

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Accounts:
        return Accounts(
            self.features[rows],
            self.labels[rows],
            self.bots[rows],
            self.labels_are_derived,
            self.is_other_bot[rows],
        )

    def count_bots(self) -> int:
        """How many independent attackers there are."""
        return len(np.unique(self.bots[self.labels]))

    def assign_folds(self, folds: int, seed: int) -> np.ndarray:
        """Give each account a fold. The folds share out the bots evenly, and the normal accounts too."""
        attacks = np.bincount(self.bots, self.labels) > 0
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(np.bincount(self.bots)))
        fold_of_bot = np.zeros(len(attacks), np.int8)
        for of_one_class in (shuffled[attacks[shuffled]], shuffled[~attacks[shuffled]]):
            fold_of_bot[of_one_class] = np.arange(len(of_one_class)) % folds
        return np.asarray(fold_of_bot[self.bots])

    def require_trainable(
        self, fewest_bots: int = FEWEST_BOTS, fewest_normal: int = FEWEST_NORMAL_ACCOUNTS
    ) -> None:
        if (features := self.features.shape[1]) > MOST_FEATURES:
            raise InputError(
                f"There are {features:,} features, and a model takes {MOST_FEATURES}. Drop some."
            )
        attackers, normal = int(self.labels.sum()), len(np.unique(self.bots[~self.labels]))
        if not normal and attackers:
            raise InputError("The labels hold one class only: all are attackers. Add normal accounts.")
        if (bots := self.count_bots()) < fewest_bots:
            one_class = "" if attackers else "They hold one class only. "
            raise TooFewBotsError(bots, attackers, f"{one_class}Label more attackers.", fewest_bots)
        if normal < fewest_normal:
            shared = ", or empty their bot_id, since those that share one count once"
            raise InputError(
                f"Too few normal accounts to train on: the labels hold {normal}, and at least "
                f"{fewest_normal} are needed. Label more{shared * (normal < len(self) - attackers)}."
            )


def feature_matrix(table: pl.DataFrame, features: list[str]) -> np.ndarray:
    """The named columns as (accounts, features). Single precision hides the order in which SQL summed."""
    matrix = table[features].cast(pl.Float32).to_numpy(order="c")
    if not np.isfinite(matrix).all():
        row, column = (int(index) for index in np.argwhere(~np.isfinite(matrix))[0])
        raise InputError(
            f"The feature {features[column]} of {table['address'][row]} is empty, infinite or beyond 1e38. "
            "Give every account a number, such as 0."
        )
    return matrix
