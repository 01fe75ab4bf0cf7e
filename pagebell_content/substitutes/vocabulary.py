"""The words by which a substitute page names itself. They count only together with other evidence.

The patterns are matched against text in lower case. Most entries are stems, so that they fit every ending.
"""

import re
from typing import Literal

from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.word_sets import names, words

Kind = Literal["gone", "login_page", "consent_page", "block_page", "maintenance", "error_page"]
FINDINGS: dict[Kind, str] = {
    "gone": "the page is gone",
    "login_page": "the page asks for a login",
    "consent_page": "the page asks for consent to cookies",
    "block_page": "the site blocks the request",
    "maintenance": "the site is down for maintenance",
    "error_page": "the site answers with an error",
}


def _any_of(entries: str) -> re.Pattern[str]:
    """Compile entries that semicolons separate. In a script with spaces, an entry must start a word."""
    parts = (" ".join(entry.split()) for entry in entries.split(";"))
    return lazy_regex(rf"(?<![a-zà-žа-я0-9])(?:{'|'.join(parts)})[a-zà-žа-я]*")


_PAGE_IS_NOT_THERE = (
    r"(?:page|seite|p[aáà]gina|url|content)\b[^.!?]{0,50}"
    r"(?:n't| not| never| no longer| nicht| n'est| n'a| non| não| niet| no(?= est| se))(?: \w+){0,2} "
    r"(?:availab|exist|find|found|verfügbar|vorhanden|gefunden|disponi|tro[uvb]|vinden|beschikbaar)"
    r"(?!\w* (?:in your|yet))"
)
WORDS: dict[Kind, re.Pattern[str]] = {
    "gone": _any_of(
        _PAGE_IS_NOT_THERE
        + r"""; (?:error |http )?4(?:04|10)\b(?: not found)?; not (?:be )?found; ei leitud; nerast;
        nav atrast; no trobad; ni mogoče najti; није пронађен; haupatikan; nothing was found at this location;
        not (?:seem to )?(?:find|exist); \w+n't (?:be found|(?:seem to )?find|exist);
        cannot (?:be found|find); no longer exists; no such page;
        (?:this )?domain (?:is for sale|has expired);
        page (?:is |has )?(?:missing|gone|no longer available|been (?:removed|deleted)); nicht gefunden;
        existiert (?:leider )?nicht; gibt es (?:leider )?nicht; introuvable; non trouvé; n'existe p;
        no encontrad; no (?:se )?(?:ha |hemos |pudo |puede |podemos )?(?:podido )?enc[ou]e?ntr; no existe;
        non trovat; non esiste; não (?:foi )?encontr; não existe; niet gevonden; bestaat niet; nie znalezion;
        nie (?:została )?znalezion; nie istnieje; nenalezen; nebyla nalezena; nenájden; neexistuje;
        nem található; nu a fost găsit; negăsit; hittades inte; (?:kunde|kan) inte hitta; finns inte;
        ikke fundet; ikke funnet; finn?d?es ikke; fant ikke; ei löy; bulunamad; не найден; не существует;
        не знайден; не е намерен; δεν βρέθηκε; nije pronađen; tidak ditemukan; không tìm thấy; ไม่พบ;
        見つかりま; 存在しま; 不存在; 未找到; 找不到; 찾을 수 없; غير موجود; یافت نشد; پیدا نشد; לא נמצא;
        नहीं मिल"""
    ),
    "maintenance": _any_of(
        r"""maintenance (?:en cours|in progress);
        (?:down for |under(?:going)? )?(?:scheduled |planned )?maintenance(?: mode)?; mantenimiento;
        manutenzione; manutenção; (?:we'll |we will )?be (?:right )?back(?: soon| shortly)?;
        back (?:soon|shortly); wartung; (?:temporarily|currently) (?:unavailable|offline|down);
        (?:updating|upgrading) (?:our|the) (?:site|website|store|shop|system); gewartet;
        (?:gleich|bald|in kürze) (?:wieder (?:da|für)|zurück); vorübergehend nicht; volvemos (?:pronto|ens);
        revenons (?:bientôt|vite); torniamo (?:presto|subito); voltamos (?:já|em breve); zo terug; hooldus;
        techniniai darbai; održavanj; vzdrževan; matengenezo; (?:temporairement|momentanément) indisponible;
        onderhoud; przerwa techniczna; prace (?:techniczne|serwisowe|konserwacyjne); údržb; odstávk;
        karbantartás; mentenanț; underhåll; vedligehold; vedlikehold; huolto; huollo; bakım;
        техническ\w+ (?:работ|обслуживан|перерыв); технічн\w+ (?:робот|обслугов); временно недоступ; συντήρησ;
        pemeliharaan; bảo trì; ปิดปรับปรุง; メンテナンス中?; 维护中?; 維護中?; 점검(?: ?중)?; صيانة; الصيانة;
        תחזוקה; रखरखाव"""
    ),
    "block_page": _any_of(
        r"""(?:403 )?forbidden; access (?:is |has been )?(?:denied|restricted|blocked);
        (?:been|are|request) blocked; request (?:was )?rejected; too many requests; rate limit(?: exceeded)?;
        unauthori[sz]ed; not have permission; keine berechtigung; (?:unusual|automated) traffic;
        you are (?:now )?in (?:line|the queue); (?:sind sie|bist du) (?:ein mensch|kein roboter);
        êtes-vous (?:un )?humain; eres (?:un )?humano;
        (?:not |un)available in your (?:country|region|location); zugriff (?:verweigert|gesperrt);
        zu viele anfragen; accès (?:refusé|interdit|bloqué); trop de requêtes; acceso (?:denegado|bloqueado);
        demasiadas solicitudes; accesso negato; acesso (?:negado|bloqueado); toegang geweigerd;
        odmowa dostępu; brak dostępu; přístup (?:odepřen|zamítnut); åtkomst nekad;
        erişim (?:engellendi|reddedildi); доступ (?:запрещ|ограничен|заборонен); アクセスが(?:拒否|制限);
        访问被拒绝; 拒绝访问; 접근이 (?:거부|차단)"""
    ),
    "error_page": _any_of(
        r"""(?:an )?error (?:has )?occurred; une erreur est survenue; ein fehler ist aufgetreten;
        (?:(?:internal|server|application|runtime|database|fatal|an|unexpected|http) ){0,3}error\b;
        technical (?:difficulties|problem); technische störung; account (?:has been )?suspended;
        too many connections; bad gateway; service (?:temporarily )?unavailable;
        gateway time-?out; 50[0234]\b; something went wrong; (?:server)?fehler; schief ?ge[lg]; erreur;
        errore; erro\b; algo (?:salió|ha ido) mal; fout\b; iets mis; błąd; chyba; hiba; eroare; fel\b; fejl;
        feil\b; virhe; hata\b; ошибк; помилк; грешка; σφάλμα; kesalahan; lỗi; ข้อผิดพลาด; エラー; 错误; 錯誤;
        오류; خطأ; خطا; שגיאה; त्रुटि; viga\b; tõrge; kļūd; klaid; napak; grešk; pogrešk; villa kom; gabim;
        errorea; (?:mae )?gwall(?: wedi digwydd)?; may nangyaring mali;
        earráid; żball; hitilafu; ralat; xəta; xatolik; қате; алдаа; памылк; შეცდომ;
        սխալ; ত্রুটি; பிழை; లోపం; ದೋಷ; പിശക്; ભૂલ; خرابی; ስህተት; កំហុស; ຜິດພາດ"""
    ),
    "login_page": _any_of(
        r"""(?:please )?(?:log|sign)[ -]?(?:in|on)\b(?: required| to continue| to your account)?; anmelden;
        (?:bitte )?melden sie sich an; anmeldung erforderlich; connectez-vous; identifiez-vous; einloggen;
        session (?:has )?expired; se connecter; connexion; inici(?:ar|a|o de) sesión; accedi\b;
        iniciar sessão; inloggen; zaloguj; logowanie; přihlá; bejelentkez; logga in; logg? ind?\b; kirjaudu;
        giriş yap; войти; вход\b; увійти; ログイン; 登录; 登入; 로그인; تسجيل الدخول"""
    ),
}
"""Where the words of several kinds occur, the first kind counts."""

ABOUT_THE_SITE = _any_of(
    r"""404\b; (?:product|article|post|item|file|content) (?:was |could )?not (?:be )?found; page; site; web;
    server; url\b; request; database; browser; ip\b; hosting; seite; serveur; p[aáà]gin; sitio; sito\b;
    servidor; leh[et]; puslap; ukurasa; tovuti; stron[aąyię]; serwis; str[aá]n[kiu]; oldal; sid(?:an|en)\b;
    hjemmeside; netts; sivu; sayfa; страниц; сайт; сервер; сторінк; σελίδα; ιστ[οό]; halaman; situs; trang;
    หน้า; เว็บ; ページ; サイト; システム; 页面; 网页; 网站; 系统; 頁面; 網頁; 網站; 페이지; 사이트; 서비스;
    시스템; الصفحة; صفح; الموقع; سایت; הדף; העמוד; האתר; पेज; पृष्ठ; साइट"""
)
"""These tell a site under maintenance from a swimming pool under maintenance."""
TRY_AGAIN = _any_of(
    r"""try again; versuchen sie es; réessay; int[eé]nt[ae]; riprova; tente novamente; probeer het; spróbuj;
    försök igen; prøv ig; tekrar dene; попробуйте (?:позже|снова|ещ); повторите; 稍后再试; 再度お試し"""
)
ABOUT_THE_REQUEST = _any_of(
    r"""rate.?limit; too many (?:requests|calls); quota; throttl; (?:api|access).?(?:key|token); unauthori;
    forbidden; (?:invalid|expired|missing|bad) (?:key|token|session); (?:key|token|session) (?:has )?expired;
    bad gateway; gateway time"""
)
"""With these words an API refuses its caller, and says nothing about its subject."""
TECHNICAL_FAULT = _any_of(
    r"back.?end; upstream; internal; server; service; timed?.?out; unavailable; connection; try again"
)
"""These tell an API's own trouble from that of its subject."""
BACK_SOON = _any_of(
    r"(?:check|be) back; back (?:soon|shortly|online); wieder (?:für sie )?(?:da\b|erreichbar)"
)
NEWS = _any_of(
    r"""(?<!connection )closed(?! for (?:\w+ )?maint); (?:re)?open(?:s|ing)? (?:on|in|at|again|soon)\b;
    coming soon; postponed; waiting list;
    away; closing; ended; filled; cancel; discontinued; sold out; booked;
    (?:in|of) stock; holiday; vacation; (?:product|item) is; (?:no|0) results; find any; geschlossen; schließ;
    beendet; besetzt; abgesagt; ausverkauft; ausgebucht; urlaub; ferien; ergebnis; treffer; fermé; fermeture;
    terminé; épuisé; congés; résultat; cerrad; cerramos; agotad; vacaciones; resultad; chius[oau]; esaurit;
    risultat; encerrad; esgotad; gesloten; uitverkocht; resulta; zamknię; wynik; закрыт; результат; 閉店;
    終了; 售罄"""
)
"""A notice with these words is about the page's subject, unless it says that it is about the site."""
CONSENT = _any_of(
    r"""cookie; consent; einwillig; zustimm; datenschutz; privacy; tracking; toestemming; eväste; kakor;
    çerez; ciasteczk; plików; süti; куки; クッキー; 쿠키"""
)
COMMON_WORDS = _any_of(
    r"""(?:the|we|our|you|is|are|has|have|will|for|this|and|thanks?|wir|ist|sind|der|die|das|und|für|danke
    |nous|vous|est|les|pour|merci|hemos|el|los|para|gracias|siamo|il|grazie|obrigad[oa]|het|wij|bedankt
    |мы|спасибо)\b"""
)
"""These show a language in which the words above can tell an error from a notice."""
KNOWN_LANGUAGES = names(
    """en de fr es it pt nl pl cs sk hu ro sv da no nb nn fi tr ru uk bg el id vi th ja zh ko ar fa he hi et
    lv lt sl hr sw"""
)
"""The languages that have their word for an error among those above."""
SERVER_PAGE = lazy_regex(
    r"it works!?$|caddy works|(?:apache2?|nginx|http server)\b.{0,40}(?:default|test) page|test page for the"
    r"|welcome to (?:nginx|openresty|tengine|centos|xampp|caddy|wildfly)|apache tomcat/|index of /"
    r"|iis(?: windows(?: server)?| ?[\d.]+)$|(?:web server's |domain )default page"
    r"|default (?:web ?site|server|vhost) page|(?:web)?site (?:is )?not (?:yet )?configured"
    r"|(?:this )?domain (?:is )?parked|parked domain|placeholder page$|default site$"
    r"|your web app is running|you(?:'ve| have) successfully (?:installed|started) .{0,30}(?:server|nginx)"
)
"""The headlines of the pages that servers and hosts show where no site is set up."""
PROGRAM_FAULT = lazy_regex(
    r"Traceback \(most recent|\.php(?: on line |:)\d|SQLSTATE\[|\b(?:java|System)\.[\w.]{1,80}Exception"
    r"|\bORA-\d{5}|\bE(?:CONNREFUSED|CONNRESET|TIMEDOUT)\b|\bHTTP[ /:]{1,2}(?:403|429|5\d\d)\b"
    r"|^Apache\b.{0,80} Server at |^(?:nginx|openresty)(?:/[\d.]+)?(?: \(\w+\))?$"
)
"""What programs print when they fail, whatever the site's language. It is matched with its letter case."""
STATUS_REPORT = _any_of(
    r"""(?:system|service|server|network|api|platform) ?(?:status|health); status (?:page|dashboard); uptime;
    outage; all (?:systems|services); operational\b; no (?:known )?(?:incidents|issues); störung;
    betriebsbereit; storingen; opérationnel; état d[eu]s? (?:service|système);
    (?:estado|stato) d\w+ (?:los )?(?:servi[cçz]|sistem); operativ[io]s?\b; stan (?:usług|system);
    stav služeb; drifts?status; (?:состояние|статус) (?:сервис|систем); 服务状态; 系统状态; 서비스 상태;
    稼働状況; 障害情報; ^(?:\w+ )?status$; ^(?:ok|up|healthy|online|running)$"""
)
"""A page with these words reports on outages, so an outage is its news."""

SEARCH = names(
    """search find searchresults catalogsearch suche suchen recherche buscar busqueda busca pesquisa
    cerca ricerca zoeken szukaj hledat sok haku arama poisk"""
)
IN_ADDRESS: dict[Kind, frozenset[str]] = {
    "gone": names("404 410 notfound pagenotfound error404 404error"),
    "login_page": names(
        "login logon signin sso auth authorize oauth oauth2 saml wplogin servicelogin anmeldung"
    ),
    "consent_page": names("consent collectconsent cookies cookiewall cookieconsent privacygate"),
    "block_page": names("403 blocked unblock captcha challenge denied accessdenied forbidden geoblock"),
    "maintenance": names("503 maintenance maint offline unavailable wartung mantenimiento onderhoud"),
    "error_page": names("500 error errors errorpage servererror oops fehler erreur"),
}
"""Whole parts of a host name or a path, without their hyphens and underscores."""
MARKED_MISSING = """.error404, .error-404, .page-404, .page-not-found, #error-404, #page-not-found,
    meta[name="prerender-status-code"][content="404"]"""
MARKED_FAULTY: dict[Kind, str] = {
    "maintenance": "body[class*=maintenance i], #maintenance, .maintenance-page, .maintenance-mode",
    "error_page": """#error-page, .error-page, .page-error, #errorPage, .errorPage, .error-500, .error500,
        .server-error, body.error, body#error, html#__next_error__, [onclick*="location.reload"]""",
}
"""Selectors for the markup by which a page tells programs what it is."""

_NOT_LOADED = _any_of(
    r"""(?:fail\w*|unable) to (?:load|fetch|connect|retrieve|get)\b; not (?:be )?(?:load|fetch|retriev|reach);
    \w+n['’]t (?:be )?(?:load|fetch|retriev|reach|connect); (?:loading|request|connection) failed; retry\b;
    (?:data|service) (?:is )?unavailable; offline\b; oops; undefined\b; nan\b; null\b; \w+error\b;
    nicht geladen; impossible de charger; no se (?:pudo|ha podido) cargar; impossibile caricare;
    não foi possível; niet (?:worden )?geladen; не удалось; 加载失败; 読み込(?:めません|みに失敗)"""
)
MAX_APOLOGY = 200


def speaks_of_failure(line: str) -> bool:
    """Return whether a line reads like what a script writes in place of the data that it could not load."""
    patterns = (_NOT_LOADED, TRY_AGAIN, WORDS["error_page"])
    # A script may append its words to others without a space.
    return len(line) <= MAX_APOLOGY and any(
        each.search(text) for each in patterns for text in (line.lower(), words(line))
    )
