"""CSV as people and spreadsheets save it, and lists of URLs."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from tests.pagebell.importers.reading import A, B, items, notes, read

CLEAN = f"pageURL,extra.alias,cssSelector,paused\n{A},Café,#a,true\n{B},Two,,false\n"
TASKS = [
    {"pageURL": A, "extra": {"alias": "Café"}, "cssSelector": "#a", "paused": True},
    {"pageURL": B, "extra": {"alias": "Two"}, "paused": False},
]
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").encode("utf-8-sig"),
    "sep": "sep=~\n" + CLEAN.replace(",", "~"),
    "natural": CLEAN.replace("pageURL,extra.alias,cssSelector,paused", "Page URL,NAME,CSS selector,Paused?"),
    "title": "Websites\nMy tasks: March, 2027\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("Café", '"Café\xa0"'),
    "yes": CLEAN.replace("true", "Yes").replace("false", "NO"),
    "margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace(B, f"{CLEAN.split()[0]}\n{B}"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "own header": CLEAN.replace("pageURL", "Zu prüfende Seite"),
    "no scheme": CLEAN.replace("https://", ""),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_another_way_it_gives_the_same_tasks(name):
    assert read(SAVED[name]) == TASKS


def test_the_export_of_wachete():
    header = "Name,Id,Url,Interval (min),XPath,Dynamic Wachet,Portal Wachet,Folder,Changed (GMT)\n"
    rows = f"One,a,{A},90,/html/body/p||//*[.='||/'],TRUE,FALSE,Fun,2030-01-31\nTwo,b,{B},5,,FALSE,TRUE,,\n"
    one, two = (item for item in items(header + rows) if hasattr(item, "content"))
    assert one.content == {
        "pageURL": A,
        "every": "90m",
        "cssSelector": "/html/body/p | //*[.='||/']",
        "engine": "browser",
        "tags": ["Fun"],
        "extra": {"alias": "One"},
        "other": {"Id": "a", "Changed (GMT)": "2030-01-31"},
    }
    assert [[loss.changes_meaning for loss in each.losses] for each in (one, two)] == [[], [True]]


def cell(header, text):
    csv.writer(file := io.StringIO()).writerows([["URL", header], [A, text]])
    [task] = read(file.getvalue())
    return task if isinstance(task, str) else {name: task[name] for name in task if name != "pageURL"}


@pytest.mark.parametrize(
    ("header", "text", "fields"),
    [
        ("Interval", "Every 2 hours", {"every": "2h"}),
        ("Interval", "daily", {"every": "1d"}),
        ("Interval", "1:30:00", {"every": "1h30m"}),
        ("Interval （min）", "15", {"every": "15m"}),
        ("Interval (minutes)", "15", {"every": "15m"}),
        ("interval_hours", "1,5", {"every": "1.5h"}),
        ("Schedule", "0 9 * * mon-fri", {"cronSyntax": "0 9 * * mon-fri"}),
        ("Schedule", "1 d 2 h 3 m", {"every": "1d2h3m"}),
        ("Tags", "['a', 'b,c']", {"tags": ["a", "b,c"]}),
        ("Name", "'=1+1", {"extra": {"alias": "=1+1"}}),
        ("Name", "'90s'", {"extra": {"alias": "'90s'"}}),
        ("Name", '="007"', {"extra": {"alias": "007"}}),
        ("Selector", "[data-price], b", {"cssSelector": "[data-price], b"}),
        ("Selector", "h1\nh2", {"cssSelector": ["h1", "h2"]}),
        ("Selector", "N/A", {}),
        ("Tags", "a, b;c", {"tags": ["a", "b", "c"]}),
        ("Tags", '["a,b"]', {"tags": ["a,b"]}),
        (
            "Alert email",
            "a@example.com,b@example.com",
            {"notify": ["mailto:a@example.com", "mailto:b@example.com"]},
        ),
        ("Notify", f"{B}?x=1,2; a@example.com", {"notify": [f"{B}?x=1,2", "mailto:a@example.com"]}),
        ("Keyword", "sale", {"extra": {"detectWord": "sale", "detectMode": "2"}}),
        ("Active", "no", {"paused": True}),
        ("Active", "x", {}),
        ("minLength", "1,000", {"extra": {"minLength": 1000}}),
        ("Below", "1.299,50 €", {"when": {"below": "1299.50"}}),
        ("Below", "1.2995E+03", {"when": {"below": "1299.5"}}),
        ("Below", "１９．５", {"when": {"below": "19.5"}}),
        ("minLength", "1.2E+03", {"extra": {"minLength": 1200}}),
        ("headers.Accept-Language", "de", {"headers": {"Accept-Language": "de"}}),
        ("_id", f"ObjectId({'a' * 24})", {"_id": Oid("a" * 24)}),
        ("ID", "7", {"other": {"ID": "7"}}),
    ],
)
def test_cells(header, text, fields):
    assert cell(header, text) == fields


@pytest.mark.parametrize(
    "text",
    [
        "2030-01-31",
        "2030/1/31",
        "31.01.2030",
        "31.1.30",
        "1/31/2030",
        "31/01/30",
        "31-Jan-30",
        "January 31st, 2030",
        "20300131",
        "2030年1月31日",
        "31. 1. 2030",
        "47514",
    ],
)
def test_spellings_of_a_date(text):
    assert cell("Until", text) == {"endTime": "2030-01-31"}


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("1/31/2030 2:05 PM", "2030-01-31T14:05:00"),
        ("2030-01-31T14:05:00Z", "2030-01-31T14:05:00+00:00"),
        ("Thu Jan 31 2030 14:05 GMT+0100", "2030-01-31T14:05:00+01:00"),
        ("1896098700", "2030-01-31T14:05:00.000Z"),
    ],
)
def test_spellings_of_a_time(text, moment):
    assert cell("Until", text) == {"endTime": moment}


@pytest.mark.parametrize(
    ("header", "text", "cause"),
    [
        ("Until", "03/04/2027", "may start with the day or the month"),
        ("Until", "45/01/02", "not a whole date"),
        ("Until", "27-03-04", "the year may come first or last"),
        ("Until", "March 2027", "not a whole date"),
        ("Until", "2027-13-04", "not a whole date"),
        ("Until", "31/02/2027", "not a whole date"),
        ("Until", "4 March 2027 10:00 IST", "several time zones"),
        ("Below", "1,234", "thousands or a fraction"),
        ("Paused", "maybe", "neither yes nor no"),
        ("Name", "#REF!", "the cell shows #REF!"),
        ("Interval", "1M", "minutes or months"),
        ("Frequency", "M", "minutes or months"),
    ],
)
def test_what_is_ambiguous_is_refused_with_row_and_cause(header, text, cause):
    refusal = cell(header, text)
    assert refusal.startswith(f"row 2: {header}: ") and cause in refusal


@pytest.mark.parametrize(("later", "first"), [("25/04/2027", "2027-04-03"), ("04/25/2027", "2027-03-04")])
def test_a_later_row_settles_the_order_of_a_column(later, first):
    assert [task["endTime"] for task in read(f"URL,Until\n{A},03/04/2027\n{B},{later}")] == [
        first,
        "2027-04-25",
    ]


def test_a_bad_row_spoils_no_other():
    rows = read(f'URL,Name\n{B},fine\n{A},a,b\n,nowhere\n{A},"two\nlines"')
    assert [row[:22] if isinstance(row, str) else row["extra"]["alias"] for row in rows] == [
        "fine",
        "row 3: the row has mor",
        "row 4: URL is empty",
        "two lines",
    ]


@pytest.mark.parametrize("rest", [f'"open\n{B},fine\n', f'"open\n{B},"closed"\n', '"Best" shop'])
def test_a_stray_quote_refuses_the_file_with_its_line(rest):
    with pytest.raises(InvalidInputError, match="line 4: this is not valid CSV"):
        read(f'URL,Name\n{B},"two\nlines"\n{A},{rest}')


@pytest.mark.parametrize("header", ["taskId,URL", '"taskId";"Link"', "taskId,Where", "taskId,URL,beginTime"])
def test_a_column_of_task_ids_makes_no_history_of_a_table(header):
    [task] = read(f"{header}\n7{';' if ';' in header else ','}{A}")
    assert task == {"pageURL": A, "other": {"taskId": "7"}}


def test_columns_that_are_unknown_or_name_one_field():
    text = f"Site,URL,Selecter,Tag 1,Tag 2\nShop,{A},p,a,b"
    assert read(text) == [{"pageURL": A, "tags": ["a", "b"], "other": {"Site": "Shop", "Selecter": "p"}}]
    assert notes(text)[1].endswith("did you mean cssSelector?")
    with pytest.raises(InvalidInputError, match="row 1: two columns are headed 'name'"):
        read(f"URL,Name,name\n{A},a,b")


def test_the_column_that_holds_urls_wins_over_one_that_is_only_headed_so():
    table = f"Site,File,Its prices\nAcme Inc,a.pdf,{A}\nExample.com,b.pdf,{B}\nNo link,,"
    assert [task["pageURL"] for task in read(table)[:2]] == [A, B]
    assert "the URLs were taken from the column 'Its prices'" in notes(table)


def test_a_title_with_a_comma_makes_no_table_of_a_list():
    assert read(f"Shops, March\n{A}?x=1,2\n{B}\n") == [{"pageURL": f"{A}?x=1,2"}, {"pageURL": B}]


def test_a_blank_under_active_pauses_and_says_so():
    [entry] = items(f"URL,Active\n{A},")
    assert entry.content["paused"] and entry.losses[0].changes_meaning


@given(
    st.lists(st.text('ab,;|"\t ', max_size=9).map(lambda text: f"x{text}x"), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_comes_back(names, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(
        [["Name", "URL"], *([n, A] for n in names)]
    )
    assert [task["extra"]["alias"] for task in read(file.getvalue())] == names


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"My pages\n\n# shops\n  {A}  # first\n<{B}>,\n",
        f"- {A}\n- {B}",
        f'1. "{A}"\n2. example.com/b',
        f"URL\n{A}\n{B}",
    ],
)
def test_lists_of_urls(text):
    assert read(text) == [{"pageURL": A}, {"pageURL": B}]


def test_a_comma_in_a_list_stays_in_its_url_unless_it_may_part_columns():
    urls = [f"{A}/@52.5,13.4", f"{B}?fields=a,b"]
    for text in ("\n".join(urls), "\n".join(["URL", *urls])):
        assert [task["pageURL"] for task in read(text)] == urls
    with pytest.raises(InvalidInputError, match="line 1: a comma or semicolon may part columns"):
        read(f"{A}?id=1,199\n{B}?id=2,25")
    assert read(f"{A}\n{B} News")[1].startswith("line 2: the line holds more than a URL")
