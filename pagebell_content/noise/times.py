"""Find dates and times of day, and write patterns that also match their later values."""

import re

from pagebell_content.word_sets import START, either

_MONTH = either(
    r"""jan(?:uary|uar|uari|vier|v|eiro)? feb(?:ruary|ruar|ruari|rero|braio)? févr?(?:ier)? fev(?:ereiro)?
    mar(?:ch|s|zo|ço)? märz? mrz maart apr(?:il|ile)? avr(?:il)? abr(?:il)? ma[iy]o? mei maggio
    jun(?:e|i|io|ho)? juin giugno jul(?:y|i|io|ho)? juil(?:let)? luglio aug(?:ust|ustus)? août agosto
    sep(?:t|tember|tembre|tiembre)? set(?:embro|tembre) o[ck]t(?:ober|obre|ubre)? ottobre outubro
    nov(?:ember|embre|iembre|embro)? de[cz](?:ember|embro)? déc(?:embre)? dic(?:iembre|embre)? ene(?:ro)?
    gennaio января февраля марта апреля мая июня июля августа сентября октября ноября декабря
    maj marts augusti desember
    (?:tammi|helmi|maalis|huhti|touko|kesä|heinä|elo|syys|loka|marras|joulu)kuuta stycznia lutego marca
    kwietnia maja czerwca lipca sierpnia września października listopada grudnia ledna února března dubna
    května června července srpna září října listopadu prosince ocak şubat mart nisan mayıs haziran temmuz
    ağustos eylül ekim kasım aralık"""
)
_WEEKDAY = either(
    r"""(?:mon|tues|wednes|thurs|fri|satur|sun)day mon tues? wed thu(?:rs?)? fri sat sun mittwoch
    (?:mon|diens|donners|frei|sams|sonn)tag (?:lun|mar|mercre|jeu|vendre|same)di dimanche lunes martes
    miércoles jueves viernes sábado domingo (?:lune|marte|mercole|giove|vener)dì sabato domenica
    (?:maan|dins|woens|donder|vrij|zater|zon)dag (?:segunda|terça|quarta|quinta|sexta)-feira
    (?:mån|man|tis|tirs|ons|tors|fre|lör|lør|sön|søn)dag (?:maanan|tiis|tors|perjan|lauan|sunnun)tai(?:na)?
    keskiviikko(?:na)? poniedziałek wtorek środa czwartek piątek sobota niedziela pondělí úterý středa čtvrtek
    pátek neděle pazartesi salı çarşamba perşembe cuma cumartesi pazar понедельник вторник среда четверг
    пятница суббота воскресенье"""
)
_ZONE = r"(?-i:UTC|GMT|[ECMP][SD]?T|[CEWM]ES?[TZ]|BST|[IJK]ST|AE[SD]T|NZ[SD]T|MSK)\b"
_TIME = (
    r"\d\d?(?::\d\d(?::\d\d(?:[.,]\d{1,9})?)?|h\d\d|\.\d\d(?= Uhr)"
    r"|(?:(?<=kl\. \d\d)|(?<=klo \d\d)|(?<=klo \d))\.\d\d(?:\.\d\d)?"
    r"|[时時]\d\d?分(?:\d\d?秒)?)(?: ?[ap]\.?m\b\.?)?"
    rf"(?:Z| ?{_ZONE})?(?: ?[+-]\d\d:?\d\d(?<![ \d]-\d\d:\d\d)|(?<=:\d\d:\d\d)-\d\d:\d\d)?(?: Uhr)?"
)
_EASTERN_WEEKDAY = r"(?:[(（][月火水木金土日월화수목금토일][)）]|星期[一二三四五六日天]|[月火水木金土日]曜日)"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    rf"(?:{_WEEKDAY}\.?,? (?:den |the )?)?(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[./-]\d\d?[./-]\d{{4}}"
    rf"|\d\d?[./]\d\d?[./]\d\d|\d{{4}}\.\d\d\.\d\d(?= \d\d?:)"
    rf"|(?:\d{{4}}[年년] ?)?\d\d?[月월] ?\d\d?[日일](?: ?{_EASTERN_WEEKDAY})?"
    rf"|{_DAY}[ /-](?:de |of )?{_MONTH}(?:\.?,?[ /-](?:de )?\d{{4}})?"
    rf"|{_MONTH}\.? {_DAY}(?![\d:])(?:,? \d{{4}})?)"
)
_AT = r"(?:T|,? (?:(?:at|um|à|a las|às|alle|om|в|o|v|klo|kl\.?|ore|saat|[-–—·|@]) )?)?"
STAMP = re.compile(
    rf"(?<![\d:.]){START}(?:{_DATE}(?:{_AT}{_TIME}(?: \d{{4}})?)?"
    rf"|(?:{_WEEKDAY},? )?{_TIME}(?:,? (?:on )?(?:{_DATE}|{_WEEKDAY}))?"
    r"|20\d{6}[T-]?\d{6}Z?(?![\w-])|1\d{9}(?:\d{3}|\.\d+)?(?![\w-]))(?![\d:]\d|\d)",
    re.IGNORECASE,
)
TIME_OF_DAY = re.compile(r"\d[:h时時]\d|\d{6}| Uhr")

_PIECES = (
    (_EASTERN_WEEKDAY, _EASTERN_WEEKDAY),
    (rf"{_MONTH}\.?|{_WEEKDAY}\.?", r"[\pL-]+\.?"),
    (r" ?(?<![a-z])[ap]\.?m\b\.?", r" ?[AaPp]\.?[Mm]\.?"),
    (_ZONE, "[A-Z]{2,4}"),
    (r"(?<=:\d\d:\d\d)[.,]\d+", ""),
    (r"(?<=:\d\d):\d\d", r":\d\d(?:[.,]\d+)?"),
    (r"(?<=:)\d\d", r"\d\d"),
    (r"\d{6,}(?:\.\d+)?", r"\d{6,14}(?:\.\d+)?"),
    (r"\d{4}", r"\d{4}"),
    (r"\d\d?(?:st|nd|rd|th|er)", r"\d\d?\pL{0,2}"),
    (r"\d\d?", r"\d\d?"),
    (r"[.+|]", r"\\"),
)
_PIECE = re.compile("|".join(f"({found})" for found, _ in _PIECES), re.IGNORECASE)


def stamp_pattern(stamp: str) -> str:
    """Return a pattern for any moment that is written in the same format."""

    def piece(match: re.Match[str]) -> str:
        return "\\" + match[0] if match.lastindex == len(_PIECES) else _PIECES[(match.lastindex or 0) - 1][1]

    return _PIECE.sub(piece, stamp)
