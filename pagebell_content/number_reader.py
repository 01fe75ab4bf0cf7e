"""Read the number that a rule or a chart is about, as the page's language and currency write it."""

import re
from functools import cached_property, partial

from msgspec import Struct

from pagebell_content.numbers import number_in
from pagebell_content.patterns import PatternMatcher

_FOREIGN_DIGIT = re.compile(r"[^\D0-9]|(?<=\d)[٫٬．，](?=\d)")
_MARKS = {"٫": ".", "٬": "'", "．": ".", "，": ","}
_STRUCK = re.compile(r"~~.*?~~")
_LABEL = re.compile(r"\[(?=[^\[\]\n]*[^\W\d])[^\[\]\n{\"]*\]")
_NEARBY = 8
"""So many characters on either side of a number are searched for its currency."""


class NumberReader(Struct, frozen=True, dict=True):
    """Reads any number of texts. The pattern has one time budget for all of them."""

    pattern: str | None = None
    decimal: str | None = None
    """The decimal sign, if the user has named it."""

    @cached_property
    def _matcher(self) -> PatternMatcher | None:
        return PatternMatcher(self.pattern) if self.pattern else None

    def read(self, text: str, language: str = "") -> float | None:
        """Return the first number, or the first in what the pattern (its first group, if any) matches.

        Without a pattern, one that is struck out or in an image's label counts only if there is no other.
        """
        if self.pattern:
            return self._first(text, language)
        unlabelled = _LABEL.sub("\n", text)
        numbers = (self._first(each, language) for each in (_STRUCK.sub("\n", unlabelled), unlabelled, text))
        return next((number for number in numbers if number is not None), None)

    def _first(self, text: str, language: str) -> float | None:
        start, end = 0, len(text)
        if self._matcher:
            text = self._matcher.fitted(text)
            if (match := next(self._matcher.matches(text), None)) is None:
                return None
            start, end = match.span(next((n for n, group in enumerate(match.groups(), 1) if group), 0))
        part = text[start:end]
        if not part.isascii():
            part = _FOREIGN_DIGIT.sub(lambda digit: _MARKS.get(digit[0]) or str(int(digit[0])), part)
        return number_in(part, self.decimal or partial(_decimal_sign, text, start, language))


def _decimal_sign(text: str, offset: int, language: str, number: re.Match[str]) -> str:
    """Return the decimal sign for a number such as `1.099`, which was found in `text[offset:]`."""
    # The tables of currencies are imported late, as few processes need them.
    from pagebell_content.price import amounts

    start, end = (offset + position for position in number.span("digits"))
    before = re.search(rf"({amounts.CURRENCY}) ?\Z", text[max(0, start - _NEARBY) : start])
    after = re.match(rf"(?:,?[-–])? ?({amounts.CURRENCY})", text[end : end + _NEARBY])
    sign = before or after
    currency, mark = amounts.currency_of(sign[1]) if sign else "", number["digits"][-4]
    if currency in amounts.THREE_DECIMALS:
        return mark
    if currency in amounts.GROUPED_BY[mark]:
        return "," if mark == "." else "."
    if not language and after and (currency, mark) == ("EUR", "."):
        return ","  # The languages that put the euro sign last have a decimal comma.
    return "," if amounts.has_decimal_comma(language) else "."
