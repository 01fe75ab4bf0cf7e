"""Pages that a site serves in place of the watched one, and real changes that look like them."""

import json

import pytest

from pagebell_content.page import Page
from pagebell_content.substitutes.judgement import find_substitute

URL = "https://agency.test/grants/flood"
MENU = "<nav>" + "".join(f"<a href=/{n}>Topic number {n}</a>" for n in range(60)) + "</nav>"
FOOTER = "<footer><a href=/a>About this website</a><a href=/b>Jobs</a><a href=/c>Log in</a></footer>"
BANNER = "<div id=cookie-banner>We use cookies on this site. <button>Accept all</button></div>"
RULES = "".join(f"<p>Households in zone {n} may apply for {n}00 pounds before June.</p>" for n in range(12))
OTHER = "".join(f"<p>Story {n}: the council has opened another library, number {n}.</p>" for n in range(12))
PASSWORD = "<form><input name=u><input type=password><button>OK</button></form>"


def bare(title, body, url=URL, head=""):
    markup = f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    return Page(body=markup.encode(), content_type="text/html; charset=utf-8", url=url)


def framed(heading, body="", url=URL, title=None, head="", after=""):
    main = f"<main><h1>{heading}</h1>{body}</main>"
    return bare(title or f"{heading} | Agency", MENU + main + FOOTER + BANNER + after, url, head)


def at(path):
    return f"https://agency.test{path}"


def typed(text, content_type, url=URL):
    return Page(body=text.encode(), content_type=content_type, url=url)


def api(value, url=URL):
    return typed(json.dumps(value), "application/json", url)


def kind_of(new, old, url=URL):
    found = find_substitute(new, url, old)
    return found and found.kind


GRANTS = framed("Flood grants", RULES)
FEED = typed(
    f"<rss><channel><title>News</title><item><title>One</title></item>{RULES}</channel></rss>", "text/xml"
)
PDF = typed("%PDF-1.7 and so on", "application/pdf")

SUBSTITUTES = {
    "home": ("gone", framed("Welcome", OTHER * 9, at("/"))),
    "home that links to the page": ("gone", framed("Welcome", OTHER + "<a>Flood grants</a>", at("/"))),
    "home with a teaser": ("gone", framed("Welcome", "<h2>Flood grants</h2>" + OTHER, at("/"))),
    "home in a language": ("gone", framed("Willkommen", OTHER, at("/de-de/index.html"))),
    "home of another site": ("gone", bare("Buy this domain", OTHER, "https://parked.test/")),
    "section above": ("gone", framed("Money", OTHER, at("/grants/"))),
    "404 in the address": ("gone", framed("Samahani", "<p>Haupo.</p>", at("/404.html"))),
    "404 in the frame": ("gone", framed("Page not found", "<p>Try the search.</p>")),
    "404 under one title": ("gone", framed("Oops!", "<p>We can’t find that page.</p>", title="Agency")),
    "404 with other articles": ("gone", framed("Seite nicht gefunden", OTHER)),
    "404 by its number": ("gone", framed("Hitilafu 404", "<p>Ukurasa haupatikani.</p>")),
    "404 by its markup": ("gone", framed("Samahani", head="<meta name=prerender-status-code content=404>")),
    "404 in Japanese": ("gone", framed("お探しのページは見つかりませんでした")),
    "404 in Russian": ("gone", framed("Страница не найдена")),
    "404 in Spanish": ("gone", framed("Lo sentimos", "<p>La página que buscas no existe.</p>")),
    "404 in Polish": ("gone", framed("Nie znaleziono strony")),
    "product is gone": ("gone", framed("Sorry", "<p>This product could not be found.</p>")),
    "404 as a sentence": ("gone", framed("Hoppla!", "<p>Diese Seite konnten wir leider nicht finden.</p>")),
    "404 by its class": ("gone", framed("Ha ho letho", "<p class=error-404>Khutla.</p>")),
    "404 spelled in the address": ("gone", framed("Hoppla", "", at("/seite-nicht-gefunden"))),
    "home by another name": ("gone", framed("Bienvenido", OTHER, at("/es/inicio"))),
    "login by a link": ("login_page", framed("Sign in to continue", "<a href=/sso>Use your work id</a>")),
    "login in a French address": ("login_page", framed("Bonjour", "<input>", at("/compte/connexion"))),
    "a notice that reloads": (
        "maintenance",
        bare("Ema", "Hanyane", head="<meta http-equiv=refresh content=30>"),
    ),
    "output of a program": ("error_page", typed("Warning: mysqli_connect() in db.php:3", "text/html")),
    "busy": ("error_page", bare("Busy", "<h1>Very busy</h1><p>Please try again in a minute.</p>")),
    "maintenance with a time": (
        "maintenance",
        framed("Maintenance", "<p>We expect to be back at 14:00.</p>"),
    ),
    "words of a proxy": ("error_page", typed("no healthy upstream", "text/plain")),
    "login in place": ("login_page", framed("Ingia", PASSWORD)),
    "login beside a login dialog": (
        "login_page",
        framed("Ingia", PASSWORD, after=f"<dialog>{PASSWORD}</dialog>"),
    ),
    "login under the heading": ("login_page", framed("Flood grants", "<p>Members only.</p>" + PASSWORD)),
    "login elsewhere": ("login_page", bare("Id", "<input name=mail>", "https://login.id.test/start")),
    "login in two steps": ("login_page", bare("Sign in", "<h1>Sign in</h1><input type=email>")),
    "login by its way back": ("login_page", bare("Konto", "<input>", at("/konto?weiter=%2Fgrants%2Fflood"))),
    "login with a long pitch": ("login_page", framed("Join", OTHER * 3 + PASSWORD, at("/users/sign_in"))),
    "consent": (
        "consent_page",
        bare("Bevor Sie fortfahren", "<p>Wir verwenden Cookies.</p><button>Alle akzeptieren</button>"),
    ),
    "consent host": ("consent_page", bare("Kabla", "<p>Vidakuzi</p>", "https://consent.agency.test/m")),
    "captcha": ("block_page", bare("Ukaguzi", "<p>Thibitisha</p><div class=h-captcha></div>")),
    "denied": ("block_page", bare("Access Denied", "<h1>Access Denied</h1><p>Reference 18.2</p>")),
    "country": ("block_page", bare("Sorry", "<p>This website is not available in your country.</p>")),
    "maintenance": ("maintenance", bare("Wartungsarbeiten", "<p>Wir sind gleich wieder da.</p>")),
    "maintenance in French": ("maintenance", framed("Site en maintenance", "<p>Merci de patienter.</p>")),
    "maintenance in Chinese": ("maintenance", bare("系统维护中", "<p>请稍后再试</p>")),
    "maintenance without a title": (
        "maintenance",
        bare("", "Briefly unavailable for scheduled maintenance. Check back in a minute."),
    ),
    "maintenance below a logo": (
        "maintenance",
        bare("Agency", "<h1>Agency</h1><p>We are doing some maintenance on our site.</p>"),
    ),
    "database": ("error_page", bare("Database Error", "<h1>Error establishing a database connection</h1>")),
    "gateway": ("error_page", bare("502 Bad Gateway", "<h1>502 Bad Gateway</h1><hr>nginx")),
    "error as plain text": ("error_page", typed("Internal Server Error", "text/plain")),
    "error as JSON": ("error_page", api({"error": "upstream timed out"})),
    "Apache's first page": ("error_page", typed("<html><body><h1>It works!</h1></body></html>", "text/html")),
    "Ubuntu's first page": ("error_page", bare("Apache2 Ubuntu Default Page: It works", OTHER * 5)),
    "nginx's first page": ("error_page", bare("Welcome to nginx!", "<h1>Welcome to nginx!</h1>" + OTHER)),
    "IIS's first page": ("error_page", bare("IIS Windows Server", "<a href=/x><img alt=IIS></a>")),
    "a listing of files": ("error_page", bare("Index of /grants", "<h1>Index of /grants</h1><a>a.php</a>")),
    "search": ("gone", framed("Results for flood grants", OTHER * 4, at("/search?q=flood+grants"))),
    "search by its term": ("gone", framed("Matokeo", OTHER, at("/tafuta?q=flood"))),
    "search without a term": ("gone", framed("Suche", "<input>", at("/de/suche"))),
    "error in Lithuanian": ("error_page", framed("Įvyko klaida", "<p>Atsiprašome.</p>")),
    "a host's first page": ("error_page", bare("Welcome page", "<h1>Placeholder page</h1>" + OTHER * 3)),
    "error by its number": ("error_page", framed("Phoso", "<p>HTTP 429</p><p>Leka hape.</p>")),
    "error by its class": ("error_page", framed("Phoso", "<div class=error-page>Leka hape.</div>")),
    "error with a button": (
        "error_page",
        framed("Phoso", "<button onclick='location.reload()'>Leka</button>"),
    ),
    "maintenance by its id": ("maintenance", framed("Tokiso", "<p id=maintenance>Rea khutla.</p>")),
    "stack trace": ("error_page", bare("Phoso", "<p>java.lang.NullPointerException</p>" + OTHER * 3)),
    "error in any language": (
        "error_page",
        framed("Samahani", "<p>Jaribu tena.</p>", head="<meta name=robots content=noindex>"),
    ),
}

CHANGES = {
    "short notice": framed("Flood grants", "<p>Applications are closed.</p>"),
    "notice with its own title": framed("This scheme has ended", "<p>Thank you.</p>"),
    "bare farewell": bare("We have closed", "<h1>We have closed</h1><p>Thanks for ten years.</p>"),
    "other content": framed("Libraries", OTHER),
    "moved": framed("Flood grants", RULES, at("/money/flood")),
    "moved and rewritten": framed("Help after a storm", OTHER, at("/money/storm")),
    "moved to the home page": framed("Welcome", RULES, at("/")),
    "moved up and rewritten": framed("Flood grants 2031", OTHER, at("/grants")),
    "moved to its own site": framed("Flood grants", OTHER, "https://floods.test/"),
    "moved to an address about errors": framed("Appeals", "<p>Write to us.</p>", at("/error-in-a-grant")),
    "banner about maintenance": framed("Site maintenance on Friday", RULES),
    "outage of the subject": framed("Flood grants", "<p>The form on this page is under maintenance.</p>"),
    "pool under maintenance": framed("Pool closed for maintenance", "<p>It opens again in May.</p>"),
    "pool that names its site": framed("Closed for pool maintenance", "<p>See this website for news.</p>"),
    "nothing found": framed("Flood grants", "<p>No grants found. Try again later.</p>"),
    "out of stock": framed("Flood grants", "<p>Currently unavailable</p>"),
    "out of stock in the title": framed("Flood grants", title="Flood grants - currently unavailable"),
    "news of a search": framed("Missing hiker not found", "<p>Police go on looking.</p>"),
    "article on errors": framed("Page not found: a history of error 404", OTHER * 4),
    "new login box": framed("Flood grants", RULES + PASSWORD),
    "notice beside a login dialog": framed("Ended", "<p>Thanks.</p>", after=f"<dialog>{PASSWORD}</dialog>"),
    "notice with a contact form": framed("Ended", "<textarea></textarea><div class=g-recaptcha></div>"),
    "notice with an odd banner": bare(
        "Ended", "<h1>Ended</h1><p>The scheme is over.</p><p>We use cookies.</p><a href=#>OK</a>"
    ),
    "firm that is no more": bare("Goodbye", "<h1>We have closed</h1><p>Our company no longer exists.</p>"),
    "unlisted notice": framed("This position has been filled", head="<meta name=robots content=noindex>"),
    "holiday": framed("Back soon!", "<p>We are away until 12 August.</p>"),
    "cable car": framed("Wartungsarbeiten", "<p>Die Seilbahn fährt ab 3. Mai wieder.</p>"),
    "product is unavailable": framed("Flood grants", "<p>This product is currently unavailable.</p>"),
    "search without results": framed("No se encontraron resultados", "<p>Intenta otra búsqueda.</p>"),
    "short article on errors": framed("Why your server shows an error", OTHER[:500]),
    "registration opens": framed("Register", "<input type=password autocomplete=new-password>"),
    "moved beside a telling name": framed("Who may sign", OTHER, at("/grants/auth")),
    "farewell in plain words": bare("Goodbye", "<h1>Thank you for everything</h1>"),
    "notice of two words": bare("Deadline passed", "<h1>Deadline passed</h1>"),
    "verdict of two words": framed("Human error", "<p>Flood inquiry concludes.</p>"),
    "notice in unknown words": framed("Likopo li koetsoe", "<p>Rea leboha.</p>"),
    "story that works": framed("It works!", OTHER),
    "story about an exception": framed("Our new form", "<p>It threw java.io.IOException.</p>" + OTHER),
    "moved to a search below": framed("All grants", OTHER, at("/grants/flood/search?q=all")),
    "moved to a search with its heading": framed("Flood grants", OTHER, at("/search?topic=flood")),
    "PDF": PDF,
}


@pytest.mark.parametrize("name", SUBSTITUTES)
def test_a_substitute_is_named(name):
    kind, page = SUBSTITUTES[name]
    assert kind_of(page, GRANTS) == kind


@pytest.mark.parametrize("name", SUBSTITUTES)
def test_a_substitute_may_be_the_watched_page_and_may_give_way_to_the_real_one(name):
    page = SUBSTITUTES[name][1]
    assert (kind_of(page, page), kind_of(GRANTS, page)) == (None, None)


@pytest.mark.parametrize("name", CHANGES)
def test_a_real_change_is_no_substitute(name):
    assert kind_of(CHANGES[name], GRANTS) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (framed("All systems operational", RULES), framed("Down for maintenance")),
        (framed("Alles gut", RULES, title="Systemstatus"), framed("Wartungsarbeiten")),
        (
            framed("Fine", RULES, "https://status.a.test/"),
            framed("Server error", "", "https://status.a.test/"),
        ),
        (framed("Все сервисы работают", RULES, title="Состояние сервисов"), framed("Технические работы")),
        (typed("OK", "text/plain"), typed("ERROR", "text/plain")),
        (framed("Road works", "<p>On Monday.</p>"), framed("Website maintenance on Friday", "<p>At 9.</p>")),
        (framed("Cartoon 403", "<p>A cat.</p>"), framed("Cartoon 404", "<p>A dog.</p>")),
        (framed("Version 1", RULES, at("/v/1")), framed("New in 2", "<p>Fixes.</p>", at("/v/2"))),
        (PDF, framed("Flood grants", RULES)),
        (FEED, typed("<rss><channel><item><title>Server error</title></item></channel></rss>", "text/xml")),
        (typed("Started\nError: no disk\n" + RULES, "text/plain"), typed("Error: no memory", "text/plain")),
        (framed("Today", RULES + "<p>Mail: operational</p>"), framed("Down for maintenance")),
        (framed("Road works", RULES), framed("Scheduled maintenance", OTHER)),
        (framed("Grants", RULES, after=OTHER), framed("Ended", after=OTHER)),
        (framed("Zones", RULES + OTHER), framed("Down for maintenance", RULES + OTHER[:400])),
    ],
)
def test_status_pages_and_pages_that_always_change_whole_are_changes(old, new):
    assert kind_of(new, old, old.url) is None


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (PDF, framed("Page not found"), "gone"),
        (FEED, framed("Samahani"), "error_page"),
        (framed("Claim", RULES + "<p>Status</p>"), bare("Wartung", "<h1>Wartung</h1>"), "maintenance"),
        (
            framed("Grants", RULES, head=f"<link rel=canonical href={URL}>"),
            framed("Welcome", OTHER, head="<link rel=canonical href='/'>"),
            "gone",
        ),
        (
            bare("Grants - Agency", f"<h1>Agency</h1><h2>Grants</h2>{RULES}"),
            bare("Agency", f"<h1>Agency</h1>{OTHER}", at("/")),
            "gone",
        ),
        (framed("Grants", RULES, after=OTHER), framed("Page not found", after=OTHER), "gone"),
        (framed("Grants", RULES, after=OTHER * 4), framed("Konto", PASSWORD, after=OTHER * 4), "login_page"),
        (PDF, framed("Welcome", OTHER, at("/")), "gone"),
        (FEED, typed("<Error><Code>SlowDown</Code></Error>", "text/xml"), "error_page"),
        (FEED, bare("Maintenance", "<p>Soon.</p>"), "maintenance"),
        (api({"price": 5}), bare("Samahani", "<p>Jaribu tena.</p>"), "error_page"),
        (api({"price": 5}), typed("Rate limit exceeded", "text/plain"), "block_page"),
        (api({"price": 5}), typed("Límite superado", "application/json"), "error_page"),
        (bare("Boot", "<h1>Boot</h1><p>$120</p>"), bare("Not found", "<h1>Not found</h1>"), "gone"),
        (bare("Shop", f"<h1>Shop</h1>{RULES}"), bare("Shop", "<h1>Shop</h1><h2>Page not found</h2>"), "gone"),
    ],
)
def test_other_baselines(old, new, kind):
    assert kind_of(new, old) == kind


@pytest.mark.parametrize(
    ("language", "said", "kind"),
    [
        ("st", "Leka hape hamorao", "error_page"),
        ("st", "Agency e koetsoe", None),
        ("st", "Re koetse ka 1.3.2031", None),
        ("fi", "Olemme lopettaneet", None),
    ],
)
def test_an_anonymous_stub_is_an_error_only_where_the_words_for_one_are_unknown(language, said, kind):
    prose = "".join(f"<p>Malapa a sebaka sa {n} a ka etsa kopo pele ho Phupu.</p>" for n in range(12))
    old = f"<html lang={language}><title>Lithuso | Agency</title>{MENU}<main><h1>Lithuso</h1>{prose}</main>"
    assert kind_of(bare("Phoso", f"<h1>{said}</h1>"), typed(old, "text/html")) == kind


DATA = {"status": "ok", "items": [{"name": "Boot", "price": 5}], "error": None}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (DATA, {"error": "Rate limit exceeded"}, "Rate limit exceeded"),
        (DATA, {"error": {"code": 429, "message": "Slow down"}}, "Slow down"),
        (DATA, {"status": "ok", "items": [], "error": "quota"}, "quota"),
        (DATA, {"status": "OVER_QUERY_LIMIT", "items": []}, ""),
        (DATA, {"success": False, "msg": "请求过于频繁"}, "请求过于频繁"),
        (DATA, {"code": 50001, "msg": "系统繁忙", "data": None}, "系统繁忙"),
        (DATA, {"Note": "Five calls a minute"}, "Five calls a minute"),
        ([{"id": 1}], {"mensaje": "Demasiadas solicitudes"}, "Demasiadas solicitudes"),
        ([], [{"errorCode": "INVALID_SESSION", "message": "Expired"}], "Expired"),
        ({"data": {"a": {"b": 1}}}, {"data": {"a": None}, "errors": [{"message": "Timeout"}]}, "Timeout"),
        (DATA, {"message": "Rate limit exceeded", "wait": 60}, "Rate limit exceeded"),
        ({"count": 1, "hits": [1]}, {"count": 0, "hits": [], "error": "Bad token"}, "Bad token"),
        ({"data": {"price": 5}}, {"data": {"error": "Timeout"}}, "Timeout"),
        (DATA, "Slow down", "Slow down"),
        ({"status": 1, "data": {"price": 5}}, {"status": 0, "msg": "系统繁忙", "data": None}, "系统繁忙"),
        ({"result": 12.5}, {"error": "No key"}, "No key"),
        ({"status": "ok", "price": 5}, {"status": "error", "message": "No backend"}, "No backend"),
        ({"status": "ok", "db": "up"}, {"status": "error", "message": "Bad API key"}, "Bad API key"),
        (DATA, {"status": "error", "message": "Connection closed"}, "Connection closed"),
        ({"status": "ok", "price": 5}, {"status": "error", "price": None, "error": "Timeout"}, "Timeout"),
        ({"status": 200, "price": 5}, {"status": 503}, ""),
        ({"title": "Boot", "message": "On sale"}, {"error": "No key"}, "No key"),
    ],
)
def test_an_api_error_is_quoted(old, new, said):
    found = find_substitute(api(new), URL, api(old))
    assert found.message == "the site answers with an error" + f': it says "{said}"' * bool(said)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DATA, DATA | {"items": []}),
        (DATA, DATA | {"error": "One shop did not answer"}),
        (DATA, {"products": [{"title": "Boot"}]}),
        (DATA, {"message": "No items today"}),
        (DATA, {}),
        ({"status": "ok"}, {"status": "error", "message": "The disk is full"}),
        ({"status": "passed", "build": 1}, {"status": "failed", "build": 2}),
        ({"status": "running", "progress": 5}, {"status": "failed", "reason": "Out of memory"}),
        ({"message": "Hello"}, {"message": "Goodbye"}),
        ({"state": "running", "done": 4, "eta": 3}, {"state": "failed", "error": "Out of memory"}),
        ({"slots": ["9:00"]}, {"slots": [], "error": "No slots available"}),
        ({"slots": ["9:00"]}, {"message": "Fully booked"}),
        ({"errors": []}, {"errors": ["Line 5 is closed"]}),
        ({"error": "A"}, {"error": "B"}),
        ({"status": "ok", "db": "up"}, {"status": "error", "message": "No database"}),
        ({"status": "ok", "version": "1.2"}, {"status": "error", "error": "The disk is full"}),
        ({"ok": True, "uptime": 512, "load": 3}, {"ok": False, "error": "Restarting"}),
        ({"status": "ok", "mail": "up", "web": {"eu": "up"}}, {"status": "error", "error": "Power cut"}),
        ({"status": "ok", "queue": 5, "workers": 3}, {"status": "error", "queue": 0, "workers": 0}),
        ({"status": "success", "build": 41, "seconds": 9}, {"status": "failed", "reason": "3 tests"}),
        ({"status": "ok", "bar": 4.1}, {"status": "error", "bar": None, "error": "Sensor fault"}),
        ({"status": "ok", "errors": [], "rows": 9}, {"status": "error", "errors": ["Bad row"], "rows": 0}),
        ({"success": True, "slots": ["9:00"]}, {"success": False, "message": "Sold out"}),
        ({"slots": ["9:00"]}, {"message": "Booking opens on 3 May"}),
        ([], [{"id": 1, "error": "Disk full", "host": "a"}]),
    ],
)
def test_data_that_changes_or_reports_a_fault_is_a_change(old, new):
    assert kind_of(api(new), api(old)) is None


@pytest.mark.parametrize(
    ("page", "kind"),
    [
        (framed("Sign in", PASSWORD), "login_page"),
        (framed("Page not found"), "gone"),
        (framed("Welcome", OTHER, at("/")), "gone"),
        (api({"error": "No key"}), "error_page"),
        (GRANTS, None),
        (framed("Flood grants", RULES + PASSWORD), None),
        (api(DATA), None),
    ],
)
def test_a_first_page(page, kind):
    assert kind_of(page, None) == kind


def test_a_long_first_page_is_settled_without_looking_for_its_furniture(monkeypatch):
    monkeypatch.setattr("pagebell_content.substitutes.profile.find_furniture", None)
    assert kind_of(bare("Tides", "<p>High water is at noon.</p>" * 100), None) is None


def test_a_health_endpoint_reports_its_own_faults_but_not_those_of_its_gateway():
    url = at("/health")
    answers = ({"status": "error", "message": "No database"}, {"error": "Rate limit exceeded"})
    kinds = [kind_of(api(each, url), api({"status": "ok", "db": "up"}, url), url) for each in answers]
    assert kinds == [None, "error_page"]


@pytest.mark.parametrize(
    ("selector", "is_refused"), [("$.status", False), ("json:$['status']", False), ("$.items", True)]
)
def test_a_task_that_selects_the_status_hears_of_an_error(selector, is_refused):
    failed = api({"status": "error", "items": [], "error": "No backend"})
    assert bool(find_substitute(failed, URL, api(DATA), [selector])) == is_refused


def test_a_listing_of_files_may_be_watched():
    first, later = (bare("Index of /pub", f"<h1>Index of /pub</h1>{files}") for files in (RULES, "<p>b.zip"))
    assert (kind_of(first, None), kind_of(later, first)) == (None, None)


def test_the_message_leaves_out_the_query_which_may_hold_a_token():
    page = bare("Sign in", PASSWORD, "https://id.test/login?state=s3cret")
    message = 'the page asks for a login: it redirects to id.test/login and says "Sign in"'
    assert find_substitute(page, URL, GRANTS).message == message
