"""The words and signs with which pages label the links between them."""

from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.word_sets import names

_PAGE = (
    r"page|pagina|página|pàgina|seite|side|sida|síða|sivu|strona|stránka|strana|stran|oldal|sayfa|halaman"
    r"|trang|pagină|puslapis|lapa|leht|страница|сторінка|σελίδα|الصفحة|صفحة|صفحه|עמוד|הדף|पृष्ठ|पेज|페이지"
)
_NEXT = (
    r"next|older|weiter|vor|vorwärts|nächste[rs]?|ältere|suivante?s?|siguientes?|pr[óo]xim[oa]|seguinte|següent"
    r"|successiv[oa]|avanti|prossima|volgende|nästa|neste|næste|næsta|seuraava|następn[aey]|dalej|další"
    r"|ďalšia|ďalej|nasledujúca|následující|következő|următoare?a?|următorul|înainte|sonraki|ileri|sljedeća"
    r"|sledeća|naslednja|järgmine|nākamā|kitas|berikutnya|selanjutnya|seterusnya|tiếp(?: theo)?|sau|далее"
    r"|дальше|впер[её]д|следующ(?:ая|ие|ий)|наступна|далі|следваща|следећа|επόμεν[ηο]|التالي|التالية|بعدی?"
    r"|הבא|अगला|अगले|পরবর্তী|ถัดไป|หน้าถัดไป|ต่อไป|次へ?|次のページへ?|次ページへ?|次の\d+件|下一?[页頁]|后一?页|다음"
)
_OTHER = (
    r"prev|previous|newer|back|first|last|of|zurück|vorherige|neuere|erste|letzte|von|précédente?|sur|anterior"
    r"|de|precedente|indietro|di|vorige|van|föregående|forrige|edellinen|poprzednia|předchozí|előző|önceki"
    r"|назад|предыдущая|из|السابق|הקודם|前へ|前のページへ?|上一?[页頁]|首页|末页|이전"
)
_THINGS = r"posts|entries|results|articles|items|jobs|beiträge|einträge"

NEXT_LABEL = lazy_regex(
    rf"(?:(?:go to|zur|zu) (?:the )?)?(?:(?:{_PAGE}) )?(?:{_NEXT})(?: ?(?:{_PAGE}|{_THINGS}|\d+)){{0,2}}"
)
"""Matches the words of a label as a whole, in lower case."""
PAGER_LABEL = lazy_regex(rf"(?:(?:(?:{_NEXT}|{_OTHER})(?: (?:{_THINGS}))?|{_PAGE}|\d+)(?: |$))*")
NUMBER_LABEL = lazy_regex(rf"(?:(?:{_PAGE}) )?(\d{{1,5}})")
FORWARD_ARROWS = frozenset(">›→⟩❯▶►▸＞»≫")

PAGE_PARAMETERS = names("page paged pg pagina seite sayfa strona sivu pageno pagenum pagenumber pageindex")
OFFSET_PARAMETERS = names("offset start skip startindex")
PAGERS = names("pagination paginator paginate pager paging pagenav pagenavi")
WIDGETS = names("carousel slider slideshow swiper slick owl splide flickity lightbox calendar datepicker")
"""These have "next" buttons of their own, which turn no page."""
CURRENT = names("active current selected")
