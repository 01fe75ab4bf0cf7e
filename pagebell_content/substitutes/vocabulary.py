"""The words by which a substitute page names itself. They count only together with other evidence.

The patterns are matched against text in lower case. Most entries are stems, so that they fit every ending.
"""

import re
from typing import Literal

from pagebell_content.word_sets import names

Kind = Literal["gone", "login_page", "consent_page", "block_page", "maintenance", "error_page"]


def _any_of(entries: str) -> re.Pattern[str]:
    """Compile entries that semicolons separate. In a script with spaces, an entry must start a word."""
    parts = (" ".join(entry.split()) for entry in entries.split(";"))
    return re.compile(rf"(?<![a-zà-žа-я0-9])(?:{'|'.join(parts)})[a-zà-žа-я]*")


WORDS: dict[Kind, re.Pattern[str]] = {
    "gone": _any_of(
        r"""(?:error |http )?4(?:04|10)\b(?: not found)?; not (?:be )?found;
        not (?:seem to )?(?:find|exist); \w+n't (?:be found|(?:seem to )?find|exist);
        cannot (?:be found|find); no longer exists; no such page;
        page (?:is |has )?(?:missing|gone|no longer available|been (?:removed|deleted)); nicht gefunden;
        existiert (?:leider )?nicht; gibt es (?:leider )?nicht; introuvable; non trouvé; n'existe p;
        no encontrad; no (?:se )?(?:ha |hemos |pudo |puede |podemos )?(?:podido )?enc[ou]e?ntr; no existe;
        non trovat; non esiste; não (?:foi )?encontr; não existe; niet gevonden; bestaat niet;
        nie znalezion; nie (?:została )?znalezion; nie istnieje; nenalezen; nebyla nalezena; nenájden;
        neexistuje; nem található; nu a fost găsit; negăsit; hittades inte; (?:kunde|kan) inte hitta;
        finns inte; ikke fundet; ikke funnet; finn?d?es ikke; fant ikke; ei löy; bulunamad; не найден;
        не существует; не знайден; не е намерен; δεν βρέθηκε; nije pronađen; tidak ditemukan;
        không tìm thấy; ไม่พบ; 見つかりま; 存在しま; 不存在; 未找到; 找不到; 찾을 수 없; غير موجود;
        یافت نشد; پیدا نشد; לא נמצא; नहीं मिल"""
    ),
    "maintenance": _any_of(
        r"""maintenance (?:en cours|in progress);
        (?:down for |under(?:going)? )?(?:scheduled |planned )?maintenance(?: mode)?;
        mantenimiento; manutenzione; manutenção; (?:we'll |we will )?be (?:right )?back(?: soon| shortly)?;
        back (?:soon|shortly); wartung; (?:temporarily|currently) (?:unavailable|offline|down);
        (?:gleich|bald) wieder (?:da|für); vorübergehend nicht;
        (?:temporairement|momentanément) indisponible; onderhoud; przerwa techniczna;
        prace (?:techniczne|serwisowe|konserwacyjne); údržb; odstávk; karbantartás; mentenanț; underhåll;
        vedligehold; vedlikehold; huolto; huollo; bakım; техническ\w+ (?:работ|обслуживан|перерыв);
        технічн\w+ (?:робот|обслугов); временно недоступ; συντήρησ; pemeliharaan; bảo trì; ปิดปรับปรุง;
        メンテナンス中?; 维护中?; 維護中?; 점검(?: ?중)?; صيانة; الصيانة; תחזוקה; रखरखाव"""
    ),
    "block_page": _any_of(
        r"""(?:403 )?forbidden; access (?:is |has been )?(?:denied|restricted|blocked);
        (?:been|are|request) blocked; request (?:was )?rejected; too many requests;
        rate limit(?: exceeded)?; (?:unusual|automated) traffic;
        (?:not |un)available in your (?:country|region|location); zugriff (?:verweigert|gesperrt);
        zu viele anfragen; accès (?:refusé|interdit|bloqué); trop de requêtes;
        acceso (?:denegado|bloqueado); demasiadas solicitudes; accesso negato; acesso (?:negado|bloqueado);
        toegang geweigerd; odmowa dostępu; brak dostępu; přístup (?:odepřen|zamítnut); åtkomst nekad;
        erişim (?:engellendi|reddedildi); доступ (?:запрещ|ограничен|заборонен); アクセスが(?:拒否|制限);
        访问被拒绝; 拒绝访问; 접근이 (?:거부|차단)"""
    ),
    "error_page": _any_of(
        r"""(?:an )?error (?:has )?occurred; une erreur est survenue; ein fehler ist aufgetreten;
        (?:(?:internal|server|application|runtime|database|fatal|an|unexpected|http) ){0,3}error\b;
        bad gateway; service (?:temporarily )?unavailable; gateway time-?out; 50[0234]\b;
        something went wrong; (?:server)?fehler; schief ?ge[lg]; erreur; errore; erro\b;
        algo (?:salió|ha ido) mal; fout\b; iets mis; błąd; chyba; hiba; eroare; fel\b; fejl; feil\b; virhe;
        hata\b; ошибк; помилк; грешка; σφάλμα; kesalahan; lỗi; ข้อผิดพลาด; エラー; 错误; 錯誤; 오류; خطأ;
        خطا; שגיאה; त्रुटि"""
    ),
    "login_page": _any_of(
        r"""(?:please )?(?:log|sign)[ -]?(?:in|on)\b(?: required| to continue| to your account)?; anmelden;
        einloggen; session (?:has )?expired; se connecter; connexion; inici(?:ar|a|o de) sesión; accedi\b;
        iniciar sessão; inloggen; zaloguj; logowanie; přihlá; bejelentkez; logga in; logg? ind?\b;
        kirjaudu; giriş yap; войти; вход\b; увійти; ログイン; 登录; 登入; 로그인; تسجيل الدخول"""
    ),
}
"""Where the words of several kinds occur, the first kind counts."""

ABOUT_THE_SITE = _any_of(
    r"""404\b; check back; (?:this|that|requested) (?:product|article|post|item|file|content);
    page; site; web; server; url\b; request; database; browser; ip\b; try again;
    back (?:soon|shortly|online); (?:product|article|post|item|file|content) (?:was )?not found; seite;
    versuchen sie; serveur; réessay; p[aá]gin; sitio; sito\b; servidor; int[eé]nt[ae]; riprova; tente;
    probeer; stron[aąyię]; serwis; spróbuj; str[aá]n[kiu]; oldal; sid(?:an|en)\b; hjemmeside; netts; sivu;
    sayfa; страниц; сайт; сервер; сторінк; σελίδα; ιστ[οό]; halaman; situs; trang; หน้า; เว็บ; ページ;
    サイト; システム; 页面; 网页; 网站; 系统; 頁面; 網頁; 網站; 페이지; 사이트; 서비스; 시스템; الصفحة;
    صفح; الموقع; سایت; הדף; העמוד; האתר; पेज; पृष्ठ; साइट"""
)
"""These tell a site under maintenance from a swimming pool under maintenance."""
CONSENT = _any_of(
    r"""cookie; consent; einwillig; zustimm; datenschutz; privacy; tracking; toestemming; eväste; kakor;
    çerez; ciasteczk; plików; süti; куки; クッキー; 쿠키"""
)
STATUS_REPORT = _any_of(
    r"""(?:system|service|server|network|api|platform) ?(?:status|health); status (?:page|dashboard);
    uptime; outage; all (?:systems|services); operational\b; no (?:known )?(?:incidents|issues); störung;
    betriebsbereit; storingen; opérationnel; état d[eu]s? (?:service|système);
    estado del? (?:los )?(?:servicio|sistema); 稼働状況; 障害情報; ^(?:\w+ )?status$;
    ^(?:ok|up|healthy|online|running)$"""
)
"""A page with these words reports on outages, so an outage is its news."""

IN_ADDRESS: dict[Kind, frozenset[str]] = {
    "gone": names("404 410 notfound pagenotfound error404 404error"),
    "login_page": names("login logon signin sso auth authorize oauth oauth2 saml wplogin servicelogin"),
    "consent_page": names("consent collectconsent cookiewall cookieconsent privacygate"),
    "block_page": names("403 blocked unblock captcha challenge denied accessdenied forbidden geoblock"),
    "maintenance": names("503 maintenance maint offline unavailable wartung mantenimiento onderhoud"),
    "error_page": names("500 error errors errorpage servererror oops fehler erreur"),
}
"""Whole parts of a host name or a path, without their hyphens and underscores."""
