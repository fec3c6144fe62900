"""The archive of the files that a status does not list, which a sandbox wrote."""

import os
import random
import tarfile

import pytest
from fake_store import inline, tar

from toolcell import Client, NotSaved

GOOD = ("good", b"content")


@pytest.fixture
def save(store):
    with Client() as client:

        def run(archive, count, folder):
            unlisted = store.keep(archive, count=count)
            store.outcome = {"files": [inline("listed", b"")], "filesOmitted": count, "unlistedFiles": unlisted}
            return client.run("python").save_files(folder)

        yield run


SPARSE = {"pax_headers": {"GNU.sparse.map": "0,1", "GNU.sparse.size": str(1 << 40)}}
BAD_ARCHIVES = {
    "a parent": (tar(GOOD, ("a/../../b", b"")), "no path below"),
    "a link": (tar(GOOD, ("a", b"", {"type": tarfile.SYMTYPE, "linkname": ".."})), "no regular file"),
    "a hard link": (tar(GOOD, ("a", b"", {"type": tarfile.LNKTYPE, "linkname": "good"})), "no regular file"),
    "a pipe": (tar(GOOD, ("a", b"", {"type": tarfile.FIFOTYPE})), "no regular file"),
    "a sparse terabyte": (tar(GOOD, ("a", b"x", SPARSE)), "no regular file"),
    "a name twice": (tar(GOOD, GOOD), "another file is named too"),
    "a listed name": (tar(GOOD, ("listed", b"x")), "another file is named too"),
    "too many": (tar(GOOD, ("a", b""), ("b", b"")), "more than the execution states"),
    "too few": (tar(GOOD), "fewer files"),
    "a cut": (tar(GOOD, ("a", bytes(5000)))[:3000], "more than the execution states"),
    "a huge header": (tar(GOOD, ("a" * 100_000, b"")), "header is too long"),
    "a global header": (tarfile.TarInfo.create_pax_global_header({"a": "b"}) + tar(GOOD, ("a", b"")), "global header"),
    "no archive": (b"text", "damaged"),
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_nothing_of_a_bad_archive_is_saved(save, tmp_path, case):
    archive, message = BAD_ARCHIVES[case]
    with pytest.raises(NotSaved, match=message):
        save(archive, 2, tmp_path / "out")
    assert os.listdir(tmp_path / "out") == ["listed"]


def test_any_archive_gives_only_its_own_plain_files_inside_the_folder(save, tmp_path):
    chance, whole, refused = random.Random(16), 0, 0
    parts = ["a", "b", "c", "é" * 60] * 5 + ["..", ".", ""]
    kinds = [tarfile.REGTYPE] * 25 + [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.GNUTYPE_SPARSE]
    for number in range(200):
        entries = [
            (
                "x" + "/".join(chance.choices(parts, k=chance.randint(1, 3))),
                chance.randbytes(chance.randrange(700)),
                {"type": chance.choice(kinds), "linkname": "..", "mode": chance.randrange(0o10000)},
            )
            for _ in range(chance.randint(1, 4))
        ]
        archive, damaged = bytearray(tar(*entries)), chance.random() < 0.3
        if damaged:
            archive[chance.randrange(2048)] = chance.randrange(256)
            del archive[chance.randrange(1, 2 * len(archive)) :]
        folder = tmp_path / str(number) / "around/out"
        try:
            saved = save(bytes(archive), len(entries), folder)
            whole += 1
            assert len(saved) == len(entries) + 1, number
        except NotSaved as error:
            saved, refused = error.saved, refused + 1
        found = [path for path in (tmp_path / str(number)).rglob("*") if path.is_symlink() or not path.is_dir()]
        assert sorted(found) == sorted(folder / name for name in saved), number
        assert all(path.lstat().st_mode & 0o177000 == 0o100000 for path in found), number
        assert sum(path.stat().st_size for path in found) <= len(archive), number
        if not damaged:
            sent = {name.rstrip("/"): data for name, data, _ in entries} | {"listed": b""}
            assert all((folder / name).read_bytes() == sent[name] for name in saved), number
    assert min(whole, refused) > 40
