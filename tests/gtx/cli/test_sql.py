import json
import subprocess
import sys
import time

import duckdb
import polars as pl
import pytest
from web3 import Web3

import gtx
from gtx.featurestore.views import public_names
from tests.support import GTX, run_gtx
from tests.support.chain import add_blocks
from tests.support.processes import running, running_gtx
from tests.support.terminal import on_a_terminal

WIDE = f"SELECT {10**37 + 1}::HUGEINT AS height, '{2**255 + 1}'::BIGNUM AS amount"


def test_a_checksummed_address_finds_its_rows(accounts_store):
    connection = gtx.connect(accounts_store)
    busiest = "SELECT from_address, count(*) FROM transactions GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
    address, sent = connection.sql(busiest).fetchall()[0]
    checksummed = Web3.to_checksum_address(address)
    assert checksummed != address == address.lower()
    for condition in (f"= '{checksummed}'", f"IN ('{checksummed}', '0x')"):
        assert connection.sql(f"SELECT count(*) FROM transactions WHERE from_address {condition}").fetchall()[
            0
        ] == (sent,)


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "select 1"], ["status"]])
def test_light_commands_import_nothing_heavy(store, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "gtx", "--store", store.root, *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in timings}
    assert "click" in imported
    assert not imported & {"torch", "sklearn", "web3", "dask", "distributed", "polars"}


@pytest.mark.slow
def test_wide_integers_survive_every_format(store, tmp_path):
    exact = [str(10**37 + 1), str(2**255 + 1)]
    assert run_gtx(store.root, "sql", WIDE).stdout.split()[-2:] == exact
    assert run_gtx(store.root, "sql", WIDE, "--format", "csv").stdout == f"height,amount\n{','.join(exact)}\n"
    (row,) = json.loads(run_gtx(store.root, "sql", WIDE, "--format", "json").stdout)
    assert [str(value) for value in row.values()] == exact
    run_gtx(store.root, "sql", WIDE, "--output", tmp_path / "wide.parquet")
    assert [str(value) for value in pl.read_parquet(tmp_path / "wide.parquet").row(0)] == exact


@pytest.mark.slow
def test_only_a_table_is_shortened_and_it_says_so(store):
    assert "Only the first 100 rows" in run_gtx(store.root, "sql", "FROM range(120000)").stdout
    assert len(run_gtx(store.root, "sql", "FROM range(120000)", "--format", "csv").stdout.split()) == 120_001
    assert (
        len(json.loads(run_gtx(store.root, "sql", "FROM range(120000)", "--format", "json").stdout))
        == 120_000
    )


@pytest.mark.slow
def test_text_is_no_formula_in_csv_and_no_command_on_a_terminal(store):
    query = "SELECT '=1+1' AS a, '-12' AS b, '@x' AS c, chr(27) || '[2J' AS d"
    assert run_gtx(store.root, "sql", query, "--format", "csv").stdout.split()[1].startswith("'=1+1,-12,'@x,")
    assert "\x1b" not in run_gtx(store.root, "sql", query).stdout
    assert run_gtx(store.root, "sql", 'SELECT 1 AS "=1+1"', "--format", "csv").stdout == "'=1+1\n1\n"


@pytest.mark.slow
def test_a_query_comes_from_a_file_or_stdin(store, tmp_path):
    script = "CREATE TABLE t AS SELECT 6 * 7 AS answer;\nFROM t;\n"
    (path := tmp_path / "query.sql").write_text(script)
    for arguments in ([path], ["--file", path], []):
        assert (
            run_gtx(store.root, "sql", *arguments, "--format", "csv", input=script).stdout == "answer\n42\n"
        )


def test_a_closed_stdin_is_an_empty_query(store):
    with running("sh", "-c", 'exec "$@" <&-', "sh", GTX, "--store", store.root, "sql") as query:
        assert query.finish() == 1
        assert "The query is empty" in query.messages()


def test_no_option_is_silently_ignored(store, tmp_path):
    assert "only one of" in run_gtx(store.root, "sql", "SELECT 1", "--views", ok=False).stderr
    assert run_gtx(store.root, "sql", "--script", "--output", tmp_path / "views.sql").stdout == ""
    assert "CREATE" in (tmp_path / "views.sql").read_text()


def test_a_failed_query_leaves_the_output_file_alone(store, tmp_path):
    (path := tmp_path / "rows.csv").write_text("kept")
    failing = "SELECT if(range < 200000, range, error('late')) FROM range(300000)"
    assert "late" in run_gtx(store.root, "sql", failing, "--output", path, ok=False).stderr
    assert path.read_text() == "kept"


def test_an_endless_result_streams_into_a_closed_pipe(store):
    endless = ("sql", "FROM range(1000000000000)", "--format", "csv")
    with running_gtx(store.root, *endless, stdout=subprocess.PIPE) as query:
        assert [query.stdout.readline() for _ in range(2)] == [b"range\n", b"0\n"]
        query.stdout.close()
        assert (query.finish(), query.messages()) == (141, "")


@pytest.mark.slow
@pytest.mark.parametrize("format", ["table", "csv"])
def test_ctrl_c_stops_a_long_query(store, tmp_path, format):
    started = tmp_path / "started.csv"
    endless = f"COPY (SELECT 1) TO '{started}'; SELECT count(*) FROM range(1000000000000) WHERE range % 7 = 1"
    with running_gtx(store.root, "sql", endless, "--format", format) as query:
        query.wait_until(started.exists)
        time.sleep(1)  # most often the query is running by then, but Ctrl-C must work at any moment
        query.stop()


def test_output_replaces_neither_an_input_nor_the_stores_files(store, tmp_path):
    add_blocks(store, [1])
    (script := tmp_path / "query.sql").write_text("SELECT 1")
    for path, cause in ((script, "also an input"), (store.manifest_path, "belongs to a store")):
        before = path.read_bytes()
        assert cause in run_gtx(store.root, "sql", script, "--output", path, ok=False).stderr
        assert path.read_bytes() == before
    assert ".csv" in run_gtx(store.root, "sql", script, "--output", tmp_path / "rows.xlsx", ok=False).stderr


def test_a_bad_query_in_python_names_the_views(store):
    with pytest.raises(gtx.GtxError, match=r"The views are: .*sandwiches, scores"):
        gtx.query("FROM score", store=store)


def test_the_views_open_in_a_plain_duckdb_client(accounts_store):
    client = duckdb.connect()
    client.execute(run_gtx(accounts_store.root, "sql", "--script").stdout)
    assert client.sql("SELECT count(*) FROM transactions").fetchall()[0] == (94_497,)


def test_every_view_and_column_is_described(mainnet_store):
    connection = gtx.connect(mainnet_store)
    views = dict(
        connection.sql(
            "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
        ).fetchall()
    )
    assert {"transactions", "sandwiches", "features"} <= set(views) <= set(public_names())
    assert all(views.values())
    bare = connection.sql("SELECT table_name, column_name FROM duckdb_columns() WHERE comment IS NULL")
    assert [column for column in bare.fetchall() if column[0] in views] == []


@pytest.mark.parametrize("query", ["FROM stored_logs", "FROM bots", "SELECT uint256_at('a'::BLOB, 0)"])
def test_internal_views_and_macros_are_hidden(store, query):
    with pytest.raises(gtx.GtxError, match="does not exist"):
        gtx.query(query, store=store)
    with pytest.raises(duckdb.CatalogException):
        gtx.connect(store).sql(query)


def test_a_users_own_names_do_not_change_the_views(trained_store):
    connection = gtx.connect(trained_store)
    views = [name for (name,) in connection.sql("SHOW TABLES").fetchall()]
    counts = " UNION ALL ".join(f"SELECT count(*) FROM {view}" for view in views)
    before = connection.sql(counts).fetchall()
    internal = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'gtx_internal'"
    for (name,) in connection.sql(internal).fetchall():
        connection.execute(f"CREATE TABLE {name} AS SELECT 1; CREATE TEMP TABLE {name} AS SELECT 2")
    connection.execute("CREATE TEMP MACRO to_hex_text(x) AS error('the user''s')")
    assert connection.sql(counts).fetchall() == before
    assert connection.sql("SELECT min(to_address) FROM transactions").fetchall()[0][0].startswith("0x")


def test_a_wide_table_fits_a_terminal_and_is_whole_in_a_pipe(store):
    add_blocks(store, [1, 2])
    with on_a_terminal(store, "sql", "FROM transactions") as (_, type_and_expect):
        shown = type_and_expect("", r"for\s+all\.")
    assert max(map(len, shown.splitlines())) <= 80
    assert "No room for" in shown
    assert f"0x{2:064x}" in run_gtx(store.root, "sql", "FROM transactions").stdout


def test_the_prompt_lists_views_survives_errors_and_keeps_history(store, tmp_path):
    environment = {"XDG_STATE_HOME": str(tmp_path), "TERM": "dumb"}
    with on_a_terminal(store, "sql", env=environment) as (prompt, type_and_expect):
        type_and_expect("", "transactions.*gtx> ")
        type_and_expect("selec 1;\r", "syntax error.*gtx> ")
        type_and_expect(".columns transactions\r", "Gas consumed.*gtx> ")
        type_and_expect("select 1000 +\r234;\r", "1234.*gtx> ")
        type_and_expect("select 6 * 7; select 7 * 8; -- both\r", "42.*56.*gtx> ")
        type_and_expect(".columns labls\r", "does not exist.*gtx> ")
        type_and_expect("select count(*) + 321 from near_misses, leading_bots;\r", "─\r\n +321.*gtx> ")
        type_and_expect(".quit\r", "")
        assert prompt.finish() == 0
    assert "selec 1;" in (tmp_path / "gtx/sql_history").read_text()


@pytest.mark.parametrize("ending", ["; -- note", " -- note;", ";;\n/* é; */\n", "\n-- note"])
def test_a_query_may_end_in_comments(store, ending):
    query = f"select 1; select 'é;' as text{ending}"
    assert gtx.query(query, store=store).rows() == [("é;",)]
    assert run_gtx(store.root, "sql", query).stdout.split() == ["text", "────", "é;"]
