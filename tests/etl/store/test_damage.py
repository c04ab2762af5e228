"""No read returns rows from a damaged file."""

import os
import random
import shutil

import pytest

import gtx
from gtx.etl import checksums
from gtx.etl.checksums import DamagedFile, replacing_checked, require_intact
from gtx.etl.errors import StoreError
from gtx.etl.store import Store
from gtx.etl.store.merge import merge_small_parts
from tests.support.chain import add_blocks


def flip(path, bit):
    """Keep the size and the time of modification, as a careless copy would."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[bit // 8 % len(content)] ^= 1 << bit % 8
    while True:  # until the clock has ticked, which takes milliseconds
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        if path.stat().st_ctime_ns != before.st_ctime_ns:
            return


def count(store):
    return gtx.query("SELECT count(*) FROM transactions", store=store).item()


@pytest.fixture
def hashed(monkeypatch):
    """The files that are read to be checked. Each call stands for a new process."""
    paths, real = [], checksums.checksum_of
    monkeypatch.setattr(checksums, "checksum_of", lambda path: paths.append(path) or real(path))

    def by(work):
        checksums._passed.cache_clear()
        paths.clear()
        work()
        return len(paths)

    return by


def test_every_reader_refuses_a_flipped_bit(store):
    for number in range(9):
        add_blocks(store, [number])
    part = store.manifest().parts[4]
    path = store.root / part.path("transactions")
    for bit in random.Random(0).sample(range(8 * path.stat().st_size), 10):
        flip(path, bit)
        with pytest.raises(DamagedFile, match=rf"{path.name} is damaged.*verify --mend"):
            count(store)
        with pytest.raises(DamagedFile):
            store.load(part, "transactions", ["nonce"])
        flip(path, bit)
    assert count(store) == 9
    flip(path, 800)
    with pytest.raises(DamagedFile):
        merge_small_parts(store)
    assert len(store.manifest().parts) == 9


def test_a_flipped_bit_never_changes_the_manifest(store):
    add_blocks(store, [1, 2])
    manifest, text = store.manifest(), store.manifest_path.read_bytes()
    for index in range(len(text)):
        store.manifest_path.write_bytes(text[:index] + bytes([text[index] ^ 1]) + text[index + 1 :])
        try:
            assert store.manifest() == manifest
        except StoreError as error:
            assert "damaged" in str(error)


def test_a_file_is_checked_once_and_a_copy_once_more(store, tmp_path, hashed):
    add_blocks(store, [1])
    assert hashed(lambda: count(store)) == 0
    copy = Store(shutil.copytree(store.root, tmp_path / "copy", copy_function=shutil.copyfile))
    os.utime(copy.root / copy.manifest().parts[0].path("transactions"), (0, 0))
    assert [hashed(lambda: count(copy)) for _ in range(2)] == [1, 0]


def test_checks_are_remembered_where_the_store_cannot_keep_them(store, tmp_path, monkeypatch, hashed):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    add_blocks(store, [1])
    (store.root / "verified").unlink()
    (store.root / "verified").mkdir()  # unlike a file's mode, this also stops root
    assert [hashed(lambda: count(store)) for _ in range(2)] == [1, 0]


def test_stamps_of_replaced_files_do_not_pile_up(store, monkeypatch, hashed):
    monkeypatch.setattr(checksums, "_SPARE_STAMPS", 0)
    for _ in range(10):
        add_blocks(store, [1])
    assert len((store.root / "verified").read_bytes().split()) <= 6
    assert hashed(lambda: count(store)) == 0


def test_a_result_keeps_its_checksum_beside_it(tmp_path):
    path = tmp_path / "scores"
    path.write_text("from an older gtx")
    require_intact(tmp_path, path, "Score again.")
    for text in ("first", "second"):
        with replacing_checked(path) as temporary:
            temporary.write_text(text)
        require_intact(tmp_path, path, "Score again.")
    flip(path, 3)
    with pytest.raises(DamagedFile, match="Score again"):
        require_intact(tmp_path, path, "Score again.")
