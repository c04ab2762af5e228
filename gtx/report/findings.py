"""What a store says about attacks and accounts, as the records that the page draws its views from."""

from typing import Any

import polars as pl

from gtx.cascade.explanation import reasons
from gtx.cascade.model import load_model
from gtx.cascade.registry import model_in_use
from gtx.etl.store import Store
from gtx.featurestore.features.index import indexed_activity
from gtx.featurestore.labels.views import labellable
from gtx.featurestore.scores import require_intact_scores, scores_behind
from gtx.featurestore.snapshots.records import list_snapshots
from gtx.featurestore.views import SUPPLIED, connect

Row = dict[str, Any]
Records = dict[str, list[Row]]  # by kind: attacks, bots, builders, pools, accounts and tokens

# Each is computed once, in this order, and all later queries read the copies.
_COPIED = (
    *("found_attacks", "attack_balances", "token_details", "victim_figures", "attack_figures"),
    *("attack_totals", "pool_totals", "account_findings", "attacks_by_block"),
)
_MOST_EXPLAINED = 1000

# Such an account has nothing to show but its score or label.
_IS_ORDINARY = "(attacks = 0 AND times_sandwiched = 0 AND NOT is_suspect)"
_COUNTS = """
SELECT
    (SELECT count(*) FROM attack_figures) AS attacks,
    (SELECT count(*) FROM attack_totals WHERE total_of = 'bot') AS bots,
    (SELECT count(*) FROM attack_totals WHERE total_of = 'builder') AS builders,
    (SELECT count(*) FROM pool_totals) AS pools,
    count(*) FILTER (times_sandwiched > 0) AS victims,
    count(*) FILTER (is_suspect) AS suspects,
    count(*) FILTER (is_scored) AS scored,
    count(*) AS accounts
FROM account_findings
"""

# The queries below keep the `$most` weightiest rows in which `$text` occurs.
_ATTACK_IDS = """
SELECT attack_id
FROM attack_figures
WHERE contains(lower(concat_ws(' ', attack_id, bot_id, builder, contract)), $text)
    OR contains((senders || leg_hashes)::VARCHAR, $text)
    OR attack_id IN (
        SELECT attack_id FROM victim_figures
        WHERE contains(concat_ws(' ', address, transaction_hash, pool), $text)
    )
ORDER BY greatest(revenue_ether, loss_ether) DESC, attack_id
LIMIT $most
"""
_TOTALS_OF = """
SELECT * EXCLUDE (total_of, {other})
FROM attack_totals
WHERE total_of = '{kind}' AND contains(lower(coalesce({key}, '')), $text)
ORDER BY {weight} DESC, {key}
LIMIT $most
"""
_BOTS = _TOTALS_OF.format(kind="bot", key="bot_id", other="builder", weight="attacks")
_BUILDERS = _TOTALS_OF.format(kind="builder", key="builder", other="bot_id", weight="to_builders_ether")
_POOLS = """
FROM pool_totals
WHERE contains(concat(pool, tokens::VARCHAR), $text)
    OR list_has_any(tokens, (SELECT list(token) FROM token_details WHERE contains(lower(symbol), $text)))
ORDER BY loss_ether DESC, pool
LIMIT $most
"""
# Attackers, suspects and victims are limited apart, so that many of one kind cannot crowd out the others.
_ACCOUNTS = f"""
SELECT * EXCLUDE (is_scored)
FROM account_findings
WHERE contains(concat_ws(' ', address, lower(bot_id)), $text) AND ($text <> '' OR NOT {_IS_ORDINARY})
QUALIFY $most >= row_number() OVER (
    PARTITION BY attacks > 0, is_suspect
    ORDER BY attacks DESC, if(is_suspect, probability, loss_ether) DESC, address
)
ORDER BY attacks DESC, probability DESC, address
"""
_ORDINARY_LINES = f"""
SELECT string_agg(line, '')
FROM (
    SELECT concat(
        address, ',', verdict, ',', round(probability, 3), ',',
        if(used_in_training, '1', ''), ',', user_label, chr(10)
    ) AS line
    FROM account_findings
    WHERE {_IS_ORDINARY}
    ORDER BY probability DESC, address
    LIMIT $most
)
"""


class Findings:
    """Holds one version of a store in memory. Several threads may ask it at once."""

    def __init__(self, store: Store) -> None:
        self.model = load_model(path) if (path := model_in_use(store.root)) else None
        self.snapshot = next(iter(list_snapshots(store)), None)
        require_intact_scores(store)
        self.scores_behind = scores_behind(store)
        with store.read() as reader:
            self.manifest = reader.manifest
            self._database = connect(
                reader,
                [*_COPIED, "attack_details"],
                blocks=labellable(self.manifest),
                supplied=SUPPLIED | {"checked_activity": lambda *_: indexed_activity(reader, None)},
            )
            for view in _COPIED:
                self._database.execute(f"CREATE TABLE copied_{view} AS FROM {view}")
                self._database.execute(f"CREATE OR REPLACE VIEW {view} AS FROM copied_{view}")
        [self.counts] = self._rows(_COUNTS)
        [self.totals] = self._rows("FROM attack_totals WHERE total_of = 'all'")

    def records(self, text: str, most: int) -> Records:
        """Up to `most` records of each kind that mention the text. Only a text finds ordinary accounts."""
        wanted = {"text": text.lower(), "most": most}
        ids = [row["attack_id"] for row in self._rows(_ATTACK_IDS, **wanted)]
        attacks, pools = (
            self._rows("FROM attack_details($ids::VARCHAR[])", ids=ids),
            self._rows(_POOLS, **wanted),
        )
        tokens = {token for pool in pools for token in pool["tokens"]}
        for attack in attacks:
            tokens.update(balance["token"] for balance in attack["balances"])
            tokens.update(pool[side] for pool in attack["pools"] for side in ("token_in", "token_out"))
        return {
            "attacks": attacks,
            "bots": self._rows(_BOTS, **wanted),
            "builders": self._rows(_BUILDERS, **wanted),
            "pools": pools,
            "accounts": self._with_reasons(self._rows(_ACCOUNTS, **wanted)),
            "tokens": self._rows(
                "FROM token_details WHERE token IN (SELECT unnest($tokens::VARCHAR[])) ORDER BY token",
                tokens=list(tokens),
            ),
        }

    def ordinary_accounts(self, most: int) -> str:
        """A line of text for each of the other accounts, because a day has hundreds of thousands of them."""
        [(lines,)] = self._database.cursor().execute(_ORDINARY_LINES, {"most": most}).fetchall()
        return lines or ""

    def attacks_by_block(self) -> pl.DataFrame:
        return pl.DataFrame(self._database.cursor().sql("FROM attacks_by_block").to_arrow_table())

    def _with_reasons(self, accounts: list[Row]) -> list[Row]:
        """Add why the model flags them, to the likeliest of those that it flags."""
        model, snapshot = self.model, self.snapshot
        if not (model and snapshot and {*model.features} <= {*snapshot.definition.names}):
            return accounts
        flagged = [row for row in accounts if (row["probability"] or 0) >= model.classifier.threshold]
        flagged.sort(key=lambda row: -row["probability"])
        chosen = {row["address"]: row for row in flagged[:_MOST_EXPLAINED]}
        features = snapshot.read(pl.col("address").is_in(list(chosen)))
        # Old scores can flag an account that the model now clears, and its reasons would then mislead.
        for address, sentences in reasons(
            model, features.filter(model.score(features)["is_attacker"])
        ).rows():
            chosen[address]["reasons"] = sentences
        return accounts

    def _rows(self, query: str, **parameters: object) -> list[Row]:
        result = self._database.cursor().execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
