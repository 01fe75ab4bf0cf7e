"""Columns that are chosen by their cells, tables without a header, and the user's own choices."""

import pytest

from pagebell_core.errors import InvalidInputError
from tests.pagebell.importers.reading import A, B, items, notes, read
from tests.pagebell.importers.test_workbooks import book, saved


def named(url, name, **more):
    return {"pageURL": url, "extra": {"alias": name}, **more}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Price", "199", "1"),
        ("price", "€19.99", "on request"),
        ("Target", "150", "20"),
        ("Target", "Students", "B2B"),
        ("Target", "https://rival.example/", "https://other.example/"),
        ("Changed", "2027-01-31", "yes"),
        ("Address", "1 High Street", "Hauptstr. 5"),
        ("Email", "info@a.example", "sales@b.example"),
        ("E-mail address", "mailto:info@a.example", "none known"),
        ("Email 2", "info@a.example", "info@a.example"),
        ("Notifications", "yes", "no"),
        ("Zone", "North", "South"),
        ("Engine", "V8", "Diesel"),
        ("Body", "Sedan", "Estate"),
        ("Method", "Card", "Cash"),
        ("Items", "Chairs", "Tables"),
        ("Focus", "Retail", "Trade"),
        ("Frequency", "High", "Low"),
        ("Priority", "A", "B"),
        ("When", "Monday", "soon"),
        ("Login", "ann", "bob"),
        ("Visual", "logo", "banner"),
    ],
)
def test_a_column_that_only_sounds_like_a_field_is_kept(header, first, second):
    table = f"{header},Website\n{first},{A}\n{second},{B}"
    assert read(table) == [
        {"pageURL": A, "other": {header: first}},
        {"pageURL": B, "other": {header: second}},
    ]
    assert header in notes(table)[0]


@pytest.mark.parametrize(
    ("header", "text", "fields"),
    [
        ("Price", "yes", {"price": True}),
        ("Target", "ntfy://ntfy.example/topic", {"notify": ["ntfy://ntfy.example/topic"]}),
        ("Webhook", B, {"notify": [B]}),
        ("Priority", "Normal", {"priority": "medium"}),
        ("Priority", "URGENT", {"priority": "high"}),
        ("Frequency", "Monthly", {"every": "Monthly"}),
        ("Frequency", "Quarterly", {"every": "90d"}),
        ("Frequency", "Twice a day", {"every": "12h"}),
        ("Frequency", "Once a week", {"every": "7d"}),
        ("Frequency", "every 2 months", {"every": "60d"}),
        ("Active", "Inactive", {"paused": True}),
        ("Price below", "199 EUR", {"price": True, "when": {"below": "199"}}),
    ],
)
def test_a_column_that_its_cells_bear_out_is_used(header, text, fields):
    assert read(f"URL,{header}\n{A},{text}") == [{"pageURL": A, **fields}]


def test_one_wrong_cell_refuses_only_its_row():
    good, bad = read(f"URL,Active\n{A},no\n{B},perhaps")
    assert good["paused"] and bad.startswith("row 3: Active")


@pytest.mark.parametrize("header", ["Address,Target", "Address,Homepage", "Page,Where"])
def test_the_urls_are_found_under_any_header(header):
    tasks = read(f"{header}\n1 High Street,example.com/a\n2 Low Road,example.com/b")
    assert [task["pageURL"] for task in tasks] == [A, B]


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " | "])
def test_without_a_header(separator):
    def table(*rows):
        return read("\n".join(separator.join(row) for row in rows))

    assert table([A, "199"], [f"{B}?id=3", "25.50"], [B]) == [
        {"pageURL": A, "other": {"column 2": "199"}},
        {"pageURL": f"{B}?id=3", "other": {"column 2": "25.50"}},
        {"pageURL": B},
    ]
    assert table(["Website", A], ["Example.com", B]) == [named(A, "Website"), named(B, "Example.com")]
    assert table([A, "shop"], [B, "News"]) == [named(A, "shop"), named(B, "News")]
    assert table(["1", "Shop", A, ".price", "daily", "info@a.example"]) == [
        named(
            A, "Shop", cssSelector=".price", every="1d", other={"column 1": "1", "column 6": "info@a.example"}
        )
    ]


@pytest.mark.parametrize("between", [" ", ": ", " - "])
def test_a_name_before_its_url_in_a_list(between):
    assert read(f"My shop{between}{A}\nNews{between}{B}") == [named(A, "My shop"), named(B, "News")]


def test_a_workbook_without_a_header():
    assert read(saved(book(["Shop", A], ["News", B]))) == [named(A, "Shop"), named(B, "News")]


@pytest.mark.parametrize(
    "url", [f"{A}/Washington,_D.C.", f"{A}/7,114,title.html", f"{A}?fields=a,b", f"{A},b/c"]
)
def test_a_comma_that_belongs_to_the_url_stays(url):
    assert read(url) == [{"pageURL": url}]


@pytest.mark.parametrize("cell", ["1.99E+02", "199 EUR", "31 Jan 2027", "yes"])
def test_an_amount_a_date_or_a_switch_is_no_name(cell):
    assert read(f"{A},{cell}") == [{"pageURL": A, "other": {"column 2": cell}}]


def test_a_markdown_table_and_a_row_above_the_first_url():
    assert read(f"| Name | URL |\n|---|:---|\n| Shop | {A} |") == [named(A, "Shop")]
    assert notes(f"Shop,\nNews,{B}") == ["row 1 was taken for a title"]


def test_no_row_gets_a_wrong_address():
    assert read(f"{A}/tags/a,b\n{B}") == [{"pageURL": f"{A}/tags/a,b"}, {"pageURL": B}]
    assert read(f"{A},199\n{B}/Washington,_D.C.,5")[1].startswith("row 2: the URL seems to hold")
    assert read(f"{A}\n{B}\n{B}/c,199")[2].startswith("line 3: the line holds more than a URL")


@pytest.mark.parametrize("host", ["localhost:8080/x", "localhost", "10.0.0.5/x", "[::1]:80/x", "wiki:8080/x"])
@pytest.mark.parametrize("header", ["", "URL\n"])
def test_a_local_address_gets_http(header, host):
    assert read(header + host) == [{"pageURL": f"http://{host}"}]


def test_the_users_choices_win():
    table = f"Name,Company,URL,Email,Target,Phone\nAnn,Acme,{A},me@example.com,199,555"
    choices = {"company": "name", "Email": "notify", "5": "priceBelow", "Phone": "ignore"}
    more = {"notify": ["mailto:me@example.com"], "price": True, "when": {"below": "199"}}
    assert read(table, choices) == [named(A, "Acme", other={"Name": "Ann"}, **more)]
    assert read(f"{A}?id=1,199", {"2": "ignore"}) == [{"pageURL": f"{A}?id=1"}]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"Mail": "notify"}, "there is no column 'Mail'"),
        ({"3": "name"}, "there is no column '3'"),
        ({"Name": "colour"}, "'colour' is no field"),
        ({"URL": "ignore"}, "no column is left for the URLs"),
        ({"URL": "url", "Name": "url"}, "cannot both be"),
    ],
)
def test_a_wrong_choice_refuses_the_file(choices, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(f"URL,Name\n{A},Shop", choices)


def test_samples_hide_credentials():
    table = "URL,Webhook,headers.Authorization\nhttps://a:hunter2@example.com/,https://h.example/hunter2Xq9Zk3Lw8Rt5Vb7Nm1,hunter2"
    [entry] = items(table)
    assert len(entry.table.columns) == 3 and "hunter2" not in repr(entry.table)


def test_a_company_or_a_product_names_the_task_unless_a_name_does():
    assert read(f"Company,Website\nAcme,{A}") == read(f"Product,URL\nAcme,{A}") == [named(A, "Acme")]
    assert read(f"Company,Name,URL\nAcme,Terms,{A}") == [named(A, "Terms", other={"Company": "Acme"})]
