"""The labels by which a page says what a value is. They are searched for in `words(text)`."""

import re

from pagebell_content.word_sets import either


def _label(listing: str) -> re.Pattern[str]:
    return re.compile(either(listing), re.IGNORECASE)


CLOCK = _label(
    r"""generated rendered refreshed retrieved fetched cached served printed queried synced polled checked
    as~of as~at snapshot timestamp ts now clock today last~(?:check|refresh|sync|poll|build~date) heartbeat
    (?:server|current|local|system|page|request|response|board|forum|report)~(?:time|date) time~is it~is
    it.s correct~at next~(?:update|refresh)
    generiert erzeugt erstellt abgerufen serverzeit uhrzeit ortszeit stand heute es~ist générée? aujourd.hui
    heure~(?:actuelle|locale|du~serveur) il~est generad[oa] hoy hora~(?:actual|local|del~servidor) gerad[oa]
    hoje generat[oa] oggi gegenereerd vandaag wygenerowano сгенерирован\w* сегодня сейчас
    生成 当前时间 現在時刻 現在 服务器时间 今天 本日"""
)
UPDATED = _label(
    r"""updated? modified
    aktualisiert aktualisierung mise?~à~jour actualisée? actualizad[oa] actualización
    atualizad[oa] atualização aggiornat[oa] aggiornamento bijgewerkt uppdaterad aktualizacja обновлен\w*
    更新 업데이트"""
)
READ_AT = _label(
    r"as~of as~at correct~at generated rendered refreshed retrieved fetched checked last~updated stand"
)
"""These labels date the page itself, whatever it is about, as in "Departures as of 10:05"."""
SCHEDULED = _label(
    r"""deadline due ends? ending end~date starts? starting begins? opens? opening closes? closing closed
    until till expires? expiry expiration valid
    next(?!~(?:update|refresh)) show\w*time gig festival screening premiere fixture lecture workshop
    event kick~?off doors depart\w* arriv\w* eta boarding
    deliver\w* ships? shipping dispatch\w* appointments? slots? available availability scheduled? planned
    maintenance launch\w* releas\w* published effective meeting concert exam hearing webinar auction sale
    submit apply register rescheduled postponed estimated expected booking reserv\w* pick~?up check~(?:in|out)
    sunrise sunset tide lap record finish\w* when frist termin\w* beginn\w* endet bis abfahrt ankunft
    lieferung nächste\w* veranstaltung date~limite jusqu\w* début départ arrivée livraison prochaine? plazo
    hasta inicio salida llegada entrega próxim[oa] cita scadenza prazo срок начало
    截止 开始 開始 締切 期限 開催 出发 出発"""
)
_PEOPLE = "(?:people|persons?|others?|users?|members?|shoppers?|customers?|players?|travell?ers?)"
_PRESENT = "(?:online|active|view(?:ing|ed)|look(?:ing|ed)|watching|reading|browsing|listening|here|like)"
_WANTING = "(?:have|has)~(?:this|it)~in~their"
VISITS = either(
    rf"""(?:page~?)?views? viewed viewers? viewing visit(?:or)?s? hits impressions reads readers? online
    guests? watching watchers? listeners? likes? followers? subscribers? downloads? stars stargazers forks
    plays retweets reposts upvotes? claps active~(?:users?|now|sessions) times~(?:viewed|read)
    {_PEOPLE}~(?:(?:are|is|have|has)~)?(?:currently~|now~)?{_PRESENT} {_PEOPLE}~{_WANTING}
    accessed visited 👁\ufe0f? ♥\ufe0f? ❤\ufe0f? 👍
    (?:seiten)?aufrufe? besucher\w* besuche zugriffe ansichten gäste mal~(?:angesehen|gelesen|aufgerufen)
    (?:benutzer|nutzer|mitglieder|personen)~(?:sind~)?(?:online|sehen|schauen) vues? visiteurs? visites?
    en~ligne (?:personnes?|utilisateurs?|membres?)~(?:en~ligne|regardent|consultent|connectés)
    visitas? vistas visitantes? visualizaciones visualizações en~línea
    (?:personas|usuarios)~(?:están~)?(?:en~línea|viendo|conectados) visualizzazioni visitatori utenti~online
    bezoekers weergaven besökare visningar wyświetle\w+ odsłon\w* просмотр\w* посетител\w* онлайн
    次浏览 次阅读 次观看 人在线 浏览量? 浏览次数 阅读量? 访问量 在线人数 回視聴 閲覧数 アクセス数 조회수"""
)
REACTIONS = either(r"points? comments? votes? shares? members? users? registered hidden bots? robots?")
"""These counts are noise only beside an age or a view count. Elsewhere they may be a score or a vote."""
AMOUNT = _label(
    r"""stock inventory left remaining available qty quantity units? seats? tickets? rooms? spots? places
    prices? cost fee total~due score goals? rating rank version limit max\w* capacity quota servers? nodes?
    hosts? services? generators? reactors? lager\w* preis verfügbar prix precio disponibles? 库存 在庫"""
)
TOKEN = _label(
    r"""tokens? csrf\w* xsrf nonce session sid \w*sessid \w*sessionid request req
    (?:request|req|trace|span|correlation|ray|visitor|debug|instance|render|view|cache|response)~?(?:id|key)
    trace cache~?bust\w* cb cursor signature sig etag utm~\w+ fbclid gclid sitzung\w* anfrage~id sesión
    jeton"""
)
REFERENCE = _label(r"ref reference")
IDENTITY = _label(
    r"""commit sha\d* md5 checksum digest hash fingerprint build version release revision rev firmware coupon
    voucher promo code sku isbn order model serial guid key~id address wallet"""
)
RANKED = _label(
    r"""rank\w* top~\d+ top~(?:ten|five) leader\w* standings charts? best~?sell\w* queue waiting~list priority
    league steps agenda running~order line~?up results rangliste tabelle classement clasificación 排行 排名"""
)

_MODIFIER = either("last page this was has been data server total current zuletzt letzte dernière última")
_POSTED = either("posted published asked answered edited seen active added submitted publié veröffentlicht")
_LABELS = (CLOCK.pattern, UPDATED.pattern, TOKEN.pattern, VISITS, _POSTED)
LABEL = re.compile(rf"(?:{_MODIFIER} )*(?:{'|'.join(_LABELS)})", re.IGNORECASE)
"""Matches any label of noise, with the words that qualify it."""
