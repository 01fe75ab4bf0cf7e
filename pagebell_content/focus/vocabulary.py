"""The words by which markup and text give away a page's furniture.

The sets are matched against the words in an element's id and classes, which are English on most sites.
"""

from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.word_sets import names

NAVIGATION = names("nav navbar navigation subnav topnav mainnav sidenav navi")
MENU = NAVIGATION | names("menu menubar submenu megamenu drawer offcanvas")
"""These count only outside the content, since a restaurant has a menu too."""
LINK_BARS = names("breadcrumb breadcrumbs pagination pager skip skiplink skiplinks toc share sharing social")
SORTING = names("sort sorting sortby orderby")
HEADER = names("header masthead topbar head kopf entete cabecera")
FOOTER = names("footer foot colophon copyright subfooter prefooter fuss fusszeile pied rodape")
SIDEBAR = names("sidebar aside")
CONSENT = names(
    """cookie cookies cookiebanner cookiebar cookieconsent consent gdpr rgpd dsgvo cmp onetrust cookiebot
    didomi usercentrics iubenda tarteaucitron borlabs"""
)
DIALOG = names("modal modals popup dialog minicart")
PROMOTION = names("newsletter advert advertisement ad ads adsbygoogle sponsored promo werbung publicidad")
RELATED = names(
    "related relatedposts recommendations similar upsells crosssell recirculation outbrain taboola"
)
NOTICE = names("alert alerts notice emergency outage warning hinweis aviso alerte")

NARROW_SCREENS = lazy_regex(
    r"(?<!\S)(?:d-(?:md|lg|xl)-none|(?:md|lg|xl):hidden|visible-xs(?:-\w+)?|hidden-(?:md-up|lg)|uk-hidden@[ml]"
    r"|hide-for-(?:medium|large)|show-for-small-only|is-hidden-desktop|mobile-only|only-mobile)(?!\S)"
)
SCREEN_READERS = lazy_regex(r"(?<!\S)(?:sr-only|visually-?hidden|screen-reader-text|element-invisible)(?!\S)")
"""These two are matched against the whole list of classes."""
EDITOR_LINK = lazy_regex(r"/edit/[^/]+/.+\.(?:mdx?|rst|adoc)$")
OPENING_HOURS = lazy_regex(
    r"(?i)(?<![\d.:/-])\d\d?(?:[:：.h]\d[05]|h|時| ?[ap]\.?m\.?)(?: ?[ap]\.?m\.?| uhr)?"
    r" ?(?:[-–—~～〜]|[^\W\d]{1,4} ) ?\d\d?(?:[:：.h]\d[05](?!\.?\d)|h\b|時| ?[ap]\.?m)"
    r"|\b\d\d? ?[-–] ?\d\d? uhr"
)
DOCUMENT = lazy_regex(r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|od[ts]|csv|zip|hwp)(?:$|[?#])")
COPYRIGHT = lazy_regex(r"©|(?i:copyright) ?(?:©|\(c\)|\d{4})")
CONSENT_BUTTON = lazy_regex(
    r"(?i)(?:\w+ )?(?:accept(?!able)|agree(?!ment)|allow(?!ance)|reject|decline|got it|ok\b|okay|understand"
    r"|akzeptier|zustimm|ablehn"
    r"|einverstanden|j.accepte|refuser|acept|rechaz|accett|rifiut|aceit|akkoord|akcept|zgadzam|godkänn|godta"
    r"|hyväksy|souhlas|kabul|прин[яи]|согла(?!шени)|同意|接受|承諾|동의)"
)
RELATED_HEADING = lazy_regex(
    r"(?i)(?:related|similar) (?:\w+ ){0,3}(?:posts?|articles?|stories|products?|items?|content|resources)"
    r"|you (?:may|might)(?: also)? (?:like|enjoy|be interested)|read next|recommended for you"
    r"|(?:customers|people) (?:who|also) |(?:ähnliche|verwandte) (?:artikel|beiträge|produkte)"
    r"|(?:das )?könnte (?:sie|dich|ihnen|dir) auch|(?:articles|produits) (?:similaires|liés|associés)"
    r"|vous aimerez aussi|[àa] lire aussi|(?:artículos|productos|artigos|produtos|posts) relacionados"
    r"|también te puede|(?:articoli|prodotti) correlati|potrebbe interessarti"
    r"|gerelateerde (?:artikelen|producten)|podobne (?:artykuły|produkty)"
    r"|похожие (?:статьи|товары)|читайте также|関連記事|関連商品|相关文章|相关推荐"
)
