"""Small pages, modelled on faults that users of web monitors reported.

Each response answers one check of the same URL, with default settings. Bodies are wire bytes: add only
Content-Length. `contains` and `absent` judge the first text, with runs of white space read as one space.
`verdicts` judge the later checks, each against the last successful one.
"""

import codecs
import gzip

HTML = "text/html; charset=utf-8"
JSON = "application/json"
TEXT = "text/plain; charset=utf-8"
BAD = "\ufffd"


def page(body, head=""):
    return f"<!DOCTYPE html><html><head>{head}</head><body>{body}</body></html>"


def resp(body, ctype=HTML, status=200, headers=None):
    if isinstance(body, str):
        body = body.encode("utf-8")
    return {
        "status": status,
        "body": body,
        "headers": {**({"Content-Type": ctype} if ctype else {}), **(headers or {})},
    }


def html(body, head="", **kw):
    return resp(page(body, head), **kw)


def note(text, codec, ctype, head=""):
    return resp(page(f'<p id="note">{text}</p>', head).encode(codec), ctype)


def gz(text):
    return gzip.compress(text.encode("utf-8"), mtime=0)


def rss(built, *titles):
    items = "".join(f"<item><title><![CDATA[{t}]]></title></item>" for t in titles)
    return resp(
        '<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"><channel>'
        f"<title>Harbour bulletin</title><lastBuildDate>{built}</lastBuildDate>"
        f"{items}</channel></rss>",
        "application/rss+xml",
    )


def case(name, why, selector, responses, contains, absent, verdicts):
    return {
        "name": name,
        "why": why,
        "selector": selector,
        "responses": responses,
        "contains": contains,
        "absent": absent,
        "verdicts": verdicts,
    }


GBK_META = '<meta http-equiv="Content-Type" content="text/html; charset=gbk">'
SJIS_META = '<meta charset="Shift_JIS">'
POOL = page('<p id="note">Pool opens at 07:00</p>')
LOTS = page("".join(f"<p>Lot {i}: reserve {i * 7919 % 10007}</p>" for i in range(600)))
GZIP = {"Content-Encoding": "gzip"}

CASES = [
    case(
        "utf8-declared-nowhere",
        "Valid UTF-8 with no label must not be read as Latin-1.",
        "#note",
        [
            note("图书馆周一闭馆，周二照常开放", "utf-8", "text/html"),
            note("图书馆周三闭馆，周四照常开放", "utf-8", "text/html"),
        ],
        ["图书馆周一闭馆，周二照常开放"],
        [BAD, "å"],
        ["changed"],
    ),
    case(
        "charset-header-comes-and-goes",
        "Identical bytes must decode alike whether or not the header repeats the meta charset.",
        "#note",
        [
            note("市民プールは点検のため休業します", "utf-8", t, '<meta charset="utf-8">')
            for t in ("text/html", HTML, "text/html")
        ],
        ["市民プールは点検のため休業します"],
        [BAD, "ã"],
        ["unchanged", "unchanged"],
    ),
    case(
        "gbk-in-meta-only",
        "The meta tag decides when the header names no charset.",
        "#note",
        [
            note("今日渡轮正常运行", "gbk", "text/html", GBK_META),
            note("今日渡轮暂停运行", "gbk", "text/html", GBK_META),
        ],
        ["今日渡轮正常运行"],
        [BAD],
        ["changed"],
    ),
    case(
        "gbk-label-with-four-byte-sequence",
        "A gbk label must be decoded as GB18030, as browsers do.",
        "#note",
        [note("展厅开放 ©市立美术馆", "gb18030", "text/html; charset=gbk")],
        ["展厅开放 ©市立美术馆"],
        [BAD],
        [],
    ),
    case(
        "shift-jis-in-meta-then-utf8",
        "Honour a Shift_JIS meta tag; moving the same text to UTF-8 is no change.",
        "#note",
        [
            note("①予約表は毎週更新", "cp932", "text/html", SJIS_META),
            note("①予約表は毎週更新", "utf-8", HTML),
            note("①予約表は毎月更新", "utf-8", HTML),
        ],
        ["①予約表は毎週更新"],
        [BAD],
        ["unchanged", "changed"],
    ),
    case(
        "windows-1251-csv",
        "A declared legacy charset applies to non-HTML text too.",
        None,
        [
            resp(f"товар;остаток\nгвозди;{n}\n".encode("cp1251"), "text/csv; charset=windows-1251")
            for n in (40, 12)
        ],
        ["товар", "гвозди"],
        [BAD],
        ["changed"],
    ),
    case(
        "latin1-label-with-windows-1252-bytes",
        "A wrong label again; iso-8859-1 means windows-1252 on the web.",
        "#note",
        [note("Entrée 12 € – tarif réduit", "cp1252", "text/html; charset=iso-8859-1")],
        ["Entrée 12 € – tarif réduit"],
        [BAD, "\x80", "\x96"],
        [],
    ),
    case(
        "reindented-source",
        "Re-wrapping the HTML source is no change; a new word is.",
        "main",
        [
            html("<main><p>Bins are collected on Tuesday.</p></main>"),
            html("<main>\r\n\t<p>\r\n\t\tBins   are\r\n\t\tcollected on Tuesday.\r\n\t</p>\r\n\r\n</main>"),
            html("<main><p>Bins are collected on Friday.</p></main>"),
        ],
        ["Bins are collected on Tuesday."],
        ["<p>"],
        ["unchanged", "changed"],
    ),
    case(
        "script-and-style-inside-selection",
        "Rotating advert code within the selected element is not text.",
        "article",
        [
            html(
                f"<article><style>.s{n}{{color:teal}}</style><p>Chapter {ch} is out.</p>"
                f'<script>showAdvert("slot-{n}")</script></article>'
            )
            for n, ch in ((311, 8), (872, 8), (905, 9))
        ],
        ["Chapter 8 is out."],
        ["showAdvert", "teal"],
        ["unchanged", "changed"],
    ),
    case(
        "generated-attributes-and-comments",
        "Fresh class names, ids and comments around the same words are no change.",
        None,
        [
            html(f'<div class="c-{k}" id="n{k}"><!-- build {k} --><p>Choir meets at six.</p></div>')
            for k in ("q7x2", "m4z9")
        ],
        ["Choir meets at six."],
        ["q7x2"],
        ["unchanged"],
    ),
    case(
        "several-matches-stay-apart",
        "Every match is watched, and neighbouring matches are not glued together.",
        ".tag",
        [html(f'<p><b class="tag">cedar</b> or <b class="tag">{w}</b></p>') for w in ("maple", "birch")],
        ["cedar", "maple"],
        ["cedarmaple"],
        ["changed"],
    ),
    case(
        "inline-span-inside-a-word",
        "Inline tags add no space, while blocks and <br> do separate words.",
        "main",
        [
            html("<main><p>Reg<span>is</span>tration open</p><p>Hall<br>North</p></main>"),
            html("<main><p>Registration open</p><p>Hall<br>North</p></main>"),
        ],
        ["Registration open", "Hall North"],
        ["openHall"],
        ["unchanged"],
    ),
    case(
        "browser-copied-selector-with-tbody",
        "Browsers insert tbody, so a copied selector names one that the source lacks.",
        "#tides > tbody > tr:nth-child(2) > td:nth-child(2)",
        [
            html(
                '<table id="tides"><tr><td>Low</td><td>04:10</td></tr>'
                f"<tr><td>High</td><td>{t}</td></tr></table>"
            )
            for t in ("10:25", "11:05")
        ],
        ["10:25"],
        ["04:10", "High"],
        ["changed"],
    ),
    case(
        "selector-stops-matching",
        "A renamed class must show as a failure on every check, never as a quiet 'unchanged'.",
        ".k3f",
        [html(f'<div class="{c}">{n} slots free</div>') for c, n in (("k3f", 2), ("w8p", 5), ("w8p", 5))],
        ["2 slots free"],
        [],
        ["failed", "failed"],
    ),
    case(
        "captcha-as-200-then-same-price",
        "A robot check lacking the element is a failure, and recovery is no change.",
        "#price",
        [
            html('<span id="price">$48.00</span>'),
            html("<h1>Confirm you are human</h1><form><input name=answer></form>"),
            html('<span id="price">$48.00</span>'),
        ],
        ["$48.00"],
        [],
        ["failed", "unchanged"],
    ),
    case(
        "rate-limit-keeps-baseline",
        "A 429 must not replace or clear the stored text.",
        None,
        [resp(POOL), html("<p>Slow down.</p>", status=429), resp(POOL)],
        ["Pool opens at 07:00"],
        [],
        ["failed", "unchanged"],
    ),
    case(
        "empty-200-keeps-baseline",
        "A blank reply is a failed check, not the removal of everything.",
        None,
        [resp(POOL), resp(b""), resp(POOL)],
        ["Pool opens at 07:00"],
        [],
        ["failed", "unchanged"],
    ),
    case(
        "not-modified-keeps-baseline",
        "A 304 leaves the stored text intact (assumes the monitor sends If-None-Match).",
        "#note",
        [
            resp(POOL, headers={"ETag": '"a1"'}),
            resp(b"", None, 304, {"ETag": '"a1"'}),
            resp(POOL, headers={"ETag": '"b2"'}),
        ],
        ["Pool opens at 07:00"],
        [],
        ["unchanged", "unchanged"],
    ),
    case(
        "gzip-comes-and-goes",
        "Compression is transport; only the decoded text counts.",
        "#note",
        [resp(gz(POOL), headers=GZIP), resp(POOL), resp(gz(POOL.replace("07:00", "09:00")), headers=GZIP)],
        ["Pool opens at 07:00"],
        [BAD],
        ["unchanged", "changed"],
    ),
    case(
        "body-cut-off-midway",
        "Half a gzip stream is a failed download, not a shorter page.",
        None,
        [
            resp(gz(LOTS), headers=GZIP),
            resp(gz(LOTS)[: len(gz(LOTS)) // 2], headers=GZIP),
            resp(gz(LOTS), headers=GZIP),
        ],
        ["Lot 0:", "Lot 599:"],
        [],
        ["failed", "unchanged"],
    ),
    case(
        "json-key-order",
        "Key order at any depth means nothing; a value does.",
        None,
        [
            resp('{"depot":"east","stock":{"bolts":4,"nuts":9}}', JSON),
            resp('{"stock": {"nuts": 9, "bolts": 4}, "depot": "east"}', JSON),
            resp('{"stock": {"nuts": 9, "bolts": 5}, "depot": "east"}', JSON),
        ],
        ["depot", "east", "bolts"],
        [],
        ["unchanged", "changed"],
    ),
    case(
        "json-with-bom",
        "A byte order mark neither breaks parsing nor counts as text.",
        None,
        [
            resp(codecs.BOM_UTF8 + '{"city":"Tromsø"}'.encode(), JSON),
            resp('{"city":"Tromsø"}', JSON),
            resp(codecs.BOM_UTF8 + '{"city":"Bodø"}'.encode(), JSON),
        ],
        ["Tromsø"],
        ["\ufeff", "ï»¿", "\\u00f8"],
        ["unchanged", "changed"],
    ),
    case(
        "json-big-integer",
        "Ids beyond 2**53 collapse to one value if parsed as floats.",
        None,
        [resp(f'{{"latest":{n}}}', JSON) for n in (7300000000000000001, 7300000000000000002)],
        ["7300000000000000001"],
        [],
        ["changed"],
    ),
    case(
        "rss-titles-in-cdata",
        "CDATA is text; a new build date outside the selection is no change.",
        "item > title",
        [
            rss("Mon, 02 Mar 2026 08:00:00 GMT", "Dredging starts"),
            rss("Mon, 02 Mar 2026 09:00:00 GMT", "Dredging starts"),
            rss("Mon, 02 Mar 2026 10:00:00 GMT", "Slipway closed", "Dredging starts"),
        ],
        ["Dredging starts"],
        ["CDATA", "]]>", "Harbour bulletin"],
        ["unchanged", "changed"],
    ),
    case(
        "plain-text-keeps-angle-brackets",
        "text/plain is not parsed as HTML, so edits inside <...> count.",
        None,
        [resp(f'<config>\n  <limit max="{n}"/>\n  <name>kiln</name>\n</config>\n', TEXT) for n in (10, 20)],
        ['<limit max="10"/>'],
        [],
        ["changed"],
    ),
    case(
        "return-to-an-earlier-state",
        "Going back to text seen before is still a change by default.",
        "#gate",
        [html(f'<p id="gate">Pass is {s}</p>') for s in ("closed", "open", "closed")],
        ["Pass is closed"],
        [],
        ["changed", "changed"],
    ),
]
