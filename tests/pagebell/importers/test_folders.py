"""Zip files and folders, and the encodings of text."""

import io
import os
import stat
import zipfile

import pytest

from pagebell.importers import source
from pagebell.importers.source import DiskFolder, ZipFolder
from pagebell_core.errors import InvalidInputError
from pagebell_core.text_files import decode_text, read_text_file
from tests.pagebell.importers.reading import zipped


def test_a_zip_shows_only_regular_files_inside_it():
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    members = {
        "top\\sub\\a.txt": "deep",
        "./top/a.txt": "é\r\n",
        "../out": "",
        "top/": "",
        "__MACOSX/a.txt": "",
    }
    folder = ZipFolder(io.BytesIO(zipped(members | {link: "a.txt"})))
    assert list(folder.names) == ["top/a.txt", "top/sub/a.txt"]
    assert folder.text(folder.find("a.txt")) == "é\n"


def test_a_folder_follows_no_link_and_no_name_outside(tmp_path):
    (root := tmp_path / "root" / "sub").mkdir(parents=True)
    (tmp_path / "outside").write_text("not yours")
    (root / "own").write_text("yours")
    (root / "file").symlink_to(tmp_path / "outside")
    (root / "folder").symlink_to(tmp_path)
    os.mkfifo(root / "pipe")
    folder = DiskFolder(root.parent)
    assert [folder.read(name) for name in folder.names] == [b"yours"]
    with pytest.raises(InvalidInputError, match="is missing"):
        folder.read("../outside")


def test_limits_apply_before_anything_is_expanded(monkeypatch):
    data = zipped({"a": bytes(3_000_000), "b": ""})
    with pytest.raises(InvalidInputError, match="a is larger than 1 MiB"):
        ZipFolder(io.BytesIO(data)).read("a", 1 << 20)
    monkeypatch.setattr(source, "EXPANSION_ALLOWANCE", 0)
    with pytest.raises(InvalidInputError, match="more than 200 times"):
        ZipFolder(io.BytesIO(data))
    monkeypatch.setattr(source, "MAX_MEMBERS", 1)
    with pytest.raises(InvalidInputError, match="more than 1 files"):
        ZipFolder(io.BytesIO(data))


def test_damage_is_named():
    data = zipped({"a": "some text " * 50})
    with pytest.raises(InvalidInputError, match="cut off"):
        ZipFolder(io.BytesIO(data[:-10]))
    with pytest.raises(InvalidInputError, match="a is damaged"):
        ZipFolder(io.BytesIO(data[:35] + b"\xff" + data[36:])).read("a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["Größe – “café” à 5 €\nPromoção", "£5", "naïve", "Brand™", "ÄÖÜäöüß", "<meta charset=koi8-r>é"]
)
def test_encodings_give_the_same_text(encoding, text):
    decoded, warning = decode_text(text.replace("\n", "\r\n").encode(encoding))
    assert (decoded, bool(warning)) == (text, encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("招聘", "gbk"),
        ("Цена", "cp1251"),
        ("Płatność", "cp1250"),
        ("Książki", "cp1250"),
        ("Počasí", "cp1250"),
        ("Część", "iso8859-2"),
        ("İstanbul", "cp1254"),
        ("Değişiklik", "cp1254"),
        ("Café", "mac_roman"),
        ("Größe", "cp850"),
        ("Ziņas", "cp1257"),
        ("cafÃ© é", "cp1252"),
    ],
)
def test_another_code_page_is_refused_by_its_line(text, encoding):
    with pytest.raises(InvalidInputError, match="line 2: this is not UTF-8 text"):
        decode_text(f"URL\n{text}".encode(encoding))


def test_a_stray_byte_after_the_mark_of_utf_8_is_refused_by_its_line():
    with pytest.raises(InvalidInputError, match="line 2: this is not UTF-8 text"):
        decode_text("URL\ncafé".encode("utf-8-sig") + b" \xe9")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_utf_16_without_its_mark_and_utf_32_are_refused(encoding):
    with pytest.raises(InvalidInputError, match="this is not UTF-8 text"):
        decode_text("URL\nCafé".encode(encoding))


@pytest.mark.parametrize(("encoding", "warnings"), [("cp1252", 1), ("utf-16", 0)])
def test_a_guessed_encoding_of_a_settings_file_is_told(tmp_path, caplog, encoding, warnings):
    (path := tmp_path / ".env").write_text("NAME=Glöckchen", encoding)
    assert read_text_file(path) == "NAME=Glöckchen"
    assert caplog.text.count("was read as cp1252") == warnings
