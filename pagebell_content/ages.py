"""Find ages such as `3 days ago`, and write patterns that also match their later values."""

import re

from pagebell_content.word_sets import END, START

_EN_UNIT = r"(?:(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|mo(?:nth)?|y(?:ea)?r)s?\.?|[smhdwy])"
# These are valid both here and in RE2, so what is found and what is proposed cannot drift apart.
_AGES = (
    rf"(?:(?:about|over|almost|less than) )?(?:(?:\d+ ?|an? |one |a few ){_EN_UNIT},? (?:and )?)+ago"
    r"|just now|(?:a )?(?:moments?|seconds) ago|(?:yester|to)day(?:,? (?:at )?\d\d?:\d\d(?: ?[ap]m)?)?"
    r"|last (?:week|month|year)",
    r"vor (?:etwa )?(?:\d+|eine[mr]|wenigen) (?:sek|min|st|tag|woche|monat|jahr)\w*\.?"
    r"|gerade eben|soeben|(?:vor)?gestern",
    r"il y a (?:environ |moins d.)?(?:\d+|une?|quelques) ?(?:sec\w*|min\w*|heures?|jours?|semaines?|mois|ans?"
    r"|instants|[shj])|à l.instant|(?:avant-)?hier",
    r"hace (?:\d+|un[oa]?s?) ?(?:seg\w*|min\w*|horas?|días?|semanas?|mes\w*|años?|momentos?|instantes?|[shd])"
    r"|ahora mismo|justo ahora|(?:ante)?ayer",
    r"há (?:\d+|uma?|alguns|poucos) (?:seg\w*|min\w*|horas?|dias?|semanas?|m[eê]s\w*|anos?)"
    r"|agora mesmo|ontem",
    r"(?:\d+ |un[ao]? |un.|pochi )(?:second|minut|or|giorn|settiman|mes|ann)[aeio] fa"
    r"|proprio ora|poco fa|ieri",
    r"(?:\d+|een) (?:sec\w*|min\w*|uur|uren|dag\w*|we+k\w*|maand\w*|jaar) geleden|zojuist|gisteren",
    r"(?:för )?(?:\d+|en|ett) (?:sek|min|tim|dag|veck|månad|år)\w* sedan|just nu|igår",
    r"(?:\d+ )?(?:sek|min|godz|dni|dzie|tyg|tydz|mies|lat|rok|chwil)\w*\.? temu|przed chwilą|wczoraj",
    r"(?:\d+ )?(?:сек|мин|час|дн|день|недел|месяц|год|лет)\w*\.? назад|только что|вчера",
    r"\d+ ?(?:秒|分钟|分鐘|分|小时|小時|時間|天|日|周|週間|个月|か月|ヶ月|年)前|刚刚|剛剛|たった今|昨天|昨日",
    r"\d+ ?(?:초|분|시간|일|주|개월|년) 전|방금(?: 전)?|어제",
    r"(?:for )?(?:\d+|en|ett?) (?:sek|min|time|dag|uge|uke|måned|år)\w*\.? siden|lige nu|akkurat nå",
    r"(?:\d+ )?(?:sek|min|tun|päiv|viik|kuuk|vuo|hetk)\w* sitten|juuri nyt|eilen",
    r"před (?:\d+ )?(?:sek|min|hod|dn|týd|měs|rok|lety|chvíl)\w*|právě teď",
    r"(?:\d+|bir) (?:saniye|dakika|dk|saat|gün|hafta|ay|yıl) önce|az önce",
    r"\d+ (?:detik|menit|jam|hari|minggu|bulan|tahun) (?:yang )?lalu|baru saja",
    r"(?:\d+ )?(?:сек|хв|год|дн|день|тиж|місяц|рок|рік)\w*\.? тому|щойно",
)
AGE = re.compile(
    "|".join(f"({age})" if "前" in age else f"{START}({age}){END}" for age in _AGES), re.IGNORECASE
)


def age_pattern(age: str) -> str:
    """Return a pattern for every age in the same language."""
    match = AGE.fullmatch(age)
    return f"(?i:{_AGES[((match and match.lastindex) or 1) - 1]})"
