import codecs

import pytest

from tests.pagebell_content.text.pages import text_of

RUSSIAN = "Библиотека закрыта в понедельник, во вторник работает как обычно"
CHINESE = "图书馆周一闭馆，周二照常开放。今日渡轮正常运行，请各位乘客提前到达码头"
JAPANESE = "市民プールは点検のため休業します。予約表は毎週更新されます"
KOREAN = "도서관은 월요일에 휴관하며 화요일에는 정상적으로 운영합니다"


@pytest.mark.parametrize(
    ("text", "codec", "label", "head"),
    [
        ("é", "utf-8-sig", "gbk", "<meta charset=gbk>"),
        ("é", "utf-16", "utf-8", ""),
        ("é", "utf-16-be", "utf-16be", ""),
        ("я", "cp1251", '"Windows-1251"', "<meta charset=utf-8>"),
        ("я", "koi8-r", "nonsense", "<META CHARSET='koi8-r'/>"),
        ("я", "cp1251", "", "<!-- <meta charset=gbk> --><meta charset=cp1251>"),
        ("я", "cp1251", "", "<meta name=a content='charset=gbk'><meta charset=cp1251>"),
        ("я", "cp1251", "", f"<script>{'x' * 3000}</script><meta charset=cp1251>"),
        ("я", "cp1251", "", '<meta content="text/html; charset=cp1251" http-equiv=Content-Type>'),
        ("é", "utf-8", "", "<meta charset=utf-16>"),
        ("é", "utf-8", "utf-7", ""),
        ("€ –", "cp1252", "us-ascii", ""),
        ("€ğ", "cp1254", "iso-8859-9", ""),
        ("镕𠀀", "gb18030", "gb2312", ""),
        ("똠", "cp949", "euc-kr", ""),
        ("①髙", "cp932", "sjis", ""),
        ("予約", "iso2022_jp", "iso-2022-jp", ""),
        ("圖書€", "cp950", "big5", ""),
        ("Entrée 12 € – tarif réduit", "cp1252", "", ""),
        ("Größe", "cp1252", "", "<title>Müller Büro Köln</title>"),
        ("Größe", "cp1252", "", ""),
        (RUSSIAN, "cp1251", "", ""),
        (RUSSIAN, "koi8-r", "", ""),
        (CHINESE, "gbk", "", ""),
        (JAPANESE, "cp932", "", ""),
        (JAPANESE, "euc_jp", "", ""),
        (KOREAN, "cp949", "", ""),
    ],
)
def test_html_is_decoded_as_in_a_browser(text, codec, label, head):
    assert text_of(f"<head>{head}</head><p>{text}".encode(codec), f"text/html; charset={label}") == text


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ('<?xml version="1.0" encoding="koi8-r"?><a>я</a>'.encode("koi8-r"), "text/xml", "я"),
        ('<?xml version="1.0" encoding="koi8-r"?><a>я</a>'.encode(), "text/xml;charset=utf-8", "я"),
        ('<?xml version="1.0" encoding="UTF-16"?><a>я</a>'.encode("utf-16-le"), "", "я"),
        (codecs.BOM_UTF16_BE + "a;я".encode("utf-16-be"), "text/csv", "a;я"),
        ('["<meta charset=gbk>я"]'.encode(), "application/json", '[\n  "<meta charset=gbk>я"\n]'),
        (b"5\x80", "text/plain; charset=gbk", "5€"),
        (RUSSIAN.encode() + b"\xff", "text/plain; charset=utf-8", RUSSIAN + "\ufffd"),
    ],
)
def test_other_formats_are_decoded_alike(body, content_type, text):
    assert text_of(body, content_type) == text
