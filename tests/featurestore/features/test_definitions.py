"""Built-in features are read from their SQL, and a model needs only its own columns to keep their meaning."""

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.featurestore.features.definitions import Column, OwnFeatures, columns_of, define
from gtx.sql import catalog
from tests.featurestore.features.chains import ALICE, compute_features

LAST_FEATURE = "AS zero_value_ratio\n"


@pytest.fixture
def edit_paper_set(monkeypatch):
    original = catalog.definition

    def edit(old, new):
        edited = catalog.Definition("paper_set", original("paper_set").text.replace(old, new))
        monkeypatch.setattr(
            catalog, "definition", lambda name: edited if name == edited.name else original(name)
        )
        columns_of.cache_clear()

    yield edit
    columns_of.cache_clear()


def test_every_built_in_feature_has_a_description_and_a_unit():
    assert len(define("paper").columns) == 13
    assert [column.name for column in define().columns if not (column.description and column.unit)] == []


@pytest.mark.parametrize(
    ("added", "column"),
    [
        ("-- Most gas used [gas]\n    max(gas) AS max_gas", Column("max_gas", "gas", "Most gas used")),
        ("max(gas) as max_gas", Column("max_gas", "", "")),
        ("max(\n CAST(gas AS BIGINT)\n) AS max_gas,  -- Most [gas]", Column("max_gas", "gas", "Most")),
    ],
)
def test_a_feature_added_to_the_sql_shows_up_everywhere(small_store, edit_paper_set, added, column):
    before = gtx.build_features(set="paper", store=small_store).snapshot
    edit_paper_set(LAST_FEATURE, f"AS zero_value_ratio,\n    {added}\n")
    after = gtx.build_features(set="paper", store=small_store).snapshot
    assert after.definition.columns == (*before.definition.columns, column)
    assert after.read()["max_gas"].to_list() == [50_000, 30_000, 21_000]
    assert gtx.query("SELECT max(max_gas) FROM paper_features", store=small_store).item() == 50_000

    assert before.definition.missing_from(after.definition) == []
    assert after.definition.missing_from(before.definition) == ["max_gas"]
    assert compute_features(small_store, before.definition, before.blocks, [ALICE]).equals(before.read()[0])


def test_a_new_meaning_strands_only_what_uses_that_column(small_store, edit_paper_set):
    before = define("paper")
    edit_paper_set("[ether]\n    avg(", "[ether, version 2]\n    avg(")
    assert before.missing_from(define("paper")) == ["avg_value"]
    with pytest.raises(InputError, match="cannot compute avg_value"):
        compute_features(small_store, before, BlockSet.between(1, 100), [ALICE])


def test_a_window_and_own_sql_are_part_of_a_meaning():
    def with_own(sql):
        return define("paper", own=(OwnFeatures("own.sql", sql, (Column("own", "", ""),)),))

    assert define("paper", "600s").digest == define("paper").digest != define("paper", "5m").digest
    assert "short_term_bursts" in define("paper").missing_from(define("paper", "5m"))
    assert with_own("SELECT 1").missing_from(with_own("SELECT 2")) == ["own"]
    assert define("paper").missing_from(with_own("SELECT 1")) == define("paper").missing_from(define()) == []
