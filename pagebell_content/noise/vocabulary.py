"""The labels by which a page says what a value is. They are searched in `words(text)`."""

import re
from functools import lru_cache

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which a word has no visible edge."""
START = rf"(?<![^\W{UNSPACED}])"
END = rf"(?![^\W{UNSPACED}])"


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """`requestId`, `request_id` and `Request-ID` all read `request id`."""
    return _CAMEL.sub(" ", text).lower().replace("_", " ").replace("-", " ")


def either(listing: str) -> str:
    """One expression from alternatives that white space divides; `~` is a space inside one."""
    entries = sorted(listing.replace("~", "\0").split(), key=len, reverse=True)
    wide = [entry for entry in entries if re.match(f"[{UNSPACED}]", entry)]
    spaced = "|".join(entry for entry in entries if entry not in wide)
    return "(?:" + "|".join([f"{START}(?:{spaced}){END}", *wide]).replace("\0", " ") + ")"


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
"""These date the page itself, whatever it is about: "Departures as of 10:05"."""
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
"""Chatter beside an age or a view count; elsewhere perhaps a score or an election."""
AMOUNT = _label(
    r"""stock inventory left remaining available qty quantity units? seats? tickets? rooms? spots? places
    prices? cost fee total~due score goals? rating rank version limit max\w* capacity quota servers? nodes?
    hosts? services? generators? reactors? lager\w* preis verfügbar prix precio disponibles? 库存 在庫"""
)
TIMING = _label(
    r"""generated rendered render(?:ing)? loaded served processed executed execution created~in built~in took
    elapsed memory handled generation~?time next~(?:update|refresh)~in
    queries query~time q~time (?:load|response|processing|generation|page|parse|request|server)~time
    latency runtime uptime load~averages? server~load memory~(?:used|usage) peak~memory results~in
    duration~ms time~ms refresh(?:es|ing)?~in generiert erzeugt erstellt~in ladezeit abfragen générée?
    requêtes generad[oa] consultas gerad[oa] generat[oa] gegenereerd сгенерирован\w* 耗时 用时 処理時間"""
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
SERVER = _label(
    r"(?:served|handled)~(?:by|from) server(?:~id|~name)? node host(?:name)? pod backend worker edge pop"
)
ROTATING = _label(
    r"""ads? advert\w* adsbygoogle ad(?:slot|box|unit|banner|space|sense) dfp sponsor(?:ed)? promoted promos?
    partner~(?:message|content) outbrain taboola related recommend(?:ed|ations?|s) recs suggested
    (?:you|readers|customers|people)~(?:may|might|also)~\w+ also~(?:like|read|viewed|bought) more~like~this
    read~(?:next|also) see~also trending popular most~read random tips? pro~?tip quotes? qotd fortune motd
    (?:thought|word|fact|joke|photo)~(?:of|for)~the~day testimonials? did~you~know fun~fact trivia tagline
    upsell cross~?sell similar house~ad advertorial affiliate partners?~offers? paid~(?:content|post)
    more~(?:from|stories) around~the~web goes~well~with bought~together empfehlung\w* annons\w* annonce
    reklam\w* mainos publicidade sponsorizzato gesponsord sponsrad 광고
    social~proof recent~(?:purchases?|sales?|visitors) who.?s~online who~is~online online~(?:list|users)
    captcha
    slogan anzeige werbung gesponsert zitat tipp spruch ähnliche publicité sponsorisé citation astuce
    à~lire~aussi publicidad anuncio patrocinado consejo frase relacionad[oa]s pubblicità advertentie реклама
    广告 広告 推荐 おすすめ 関連"""
)
URGENT = _label(
    r"""deadline recall\w* outage incident cancell?ed postponed rescheduled warning alerts? advisory breaking
    maintenance evacuat\w+ scores? status vacanc\w+ changelog"""
)
RANKED = _label(
    r"""rank\w* top~\d+ top~(?:ten|five) leader\w* standings charts? best~?sell\w* queue waiting~list priority
    league steps agenda running~order line~?up results rangliste tabelle classement clasificación 排行 排名"""
)
MARGINAL = _label(
    r"""aside footer header blockquote marquee complementary sidebar side rail widget banner carousel slider
    rotator rotating spotlight teaser"""
)
MEASURE = _label(
    r"""points? pts votes? wins? runs wickets percent issue episode chapter edition number~of~\w+~left queue
    position serving waiting wait level bid ask rate index (?:last|high|low|value)(?=")
    balance raised sold spaces?
    beds? slots? vacanc\w+ jobs? openings? cases deaths incidents? errors? failures? outages? replies gate
    platform build release revision free pieces pcs copies stück kurs punkte stimmen plätze frei
    pièces exemplaires restantes? unidades puntos votos plazas existencias estoque pezzi disponibili voorraad
    stuks varastossa kpl sztuk szt dostępn\w+ magazyn\w* skladem ks stok\w* adet kvar igjen pris hinta cena
    prijs preço prezzo fiyat цена шт наличии осталось 价格 価格 残り 剩余 재고 가격"""
)
"""What a bare figure may be watched for, beside an `AMOUNT`."""
AUDIENCE = re.compile(
    VISITS + "|" + either(f"{_PEOPLE} connections? connected requests? sessions? peers seeders")
)
WAIT = _label(r"wait\w* delay\w* late queue takes wartezeit verspätung attente retard espera retraso")
LOAD = _label(r"load cpu mem(?:ory)? ram heap ping latency lag uptime throughput bandwidth req/s rps qps")
PRODUCT = _label(
    r"""commit sha\d* md5 checksum digest fingerprint build version release revision rev firmware coupon
    voucher promo sku isbn order model serial wallet"""
)
STATE = _label(
    r"""open closed busy up down online offline operational degraded ok healthy delay\w* suspended unavailable
    running stopped failed full geöffnet geschlossen störung ouvert fermé abierto cerrado"""
)
ORIGIN = (
    either(
        r"""(?:served|delivered|handled)(?:~to~you)?~(?:by|from|via|in) connected~(?:to|via) region pop colo
        data~?cent(?:er|re) edge(?:~location|~node)? cdn mirror node host server backend cluster
        rechenzentrum serveur servidor"""
    )
    + '"?:? "?'
)
BESIDE = _label(r"aside complementary sidebar rail")
PRESENT = either(
    r"""(?:members|users|mitglieder|membres)~(?:online|en~ligne) online~(?:now|members|users) registered~users
    (?:users|members)~browsing~this~\w+ currently~(?:online|viewing)"""
)
"""Before a list of those who are there."""
WEATHER = _label(r"weather wetter météo meteo tiempo clima weer väder pogoda погода 天気 天气")
CLOCK_FIELD = _label(r"clock timestamp now generated (?:server|current|local)~?time")
COUNTER_FIELD = _label(r"views? (?:view|visitor|hit)~?count(?:er)? visitors hits online likes? followers")

_MODIFIER = either("last page this was has been data server total current zuletzt letzte dernière última")
_POSTED = either("posted published asked answered edited seen active added submitted publié veröffentlicht")
_LABELS = (CLOCK.pattern, UPDATED.pattern, TIMING.pattern, TOKEN.pattern, SERVER.pattern, VISITS, _POSTED)
LABEL = re.compile(rf"(?:{_MODIFIER} )*(?:{'|'.join(_LABELS)})", re.IGNORECASE)
"""Any label of noise, with the words that belong to it."""
