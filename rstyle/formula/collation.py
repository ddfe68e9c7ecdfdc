"""The order in which R sorts text in an English locale, whatever the machine's locale."""

import unicodedata
from collections.abc import Collection

_SYMBOLS = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_SYMBOL_RANK = {symbol: rank for rank, symbol in enumerate(_SYMBOLS)}
# Unicode's collation order: acute, grave, breve, circumflex, caron, ring, diaeresis, double
# acute, tilde, dot, stroke, cedilla, ogonek, macron.
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_ACCENT_RANK = {accent: rank for rank, accent in enumerate(_ACCENTS, start=1)}
# Letters that sort as accented Latin ones, but that Unicode does not decompose.
_UNDECOMPOSED = str.maketrans(
    {"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "a\u0338e", "œ": "o\u0338e"}
)
_FIRST_ALPHANUMERIC = 0x200000  # Above every symbol's rank.


def sort_as_r(texts: Collection[str]) -> list[str]:
    """Sort strings. For ASCII, as identifiers mostly are, a key ten times quicker does the same."""
    if all(map(str.isascii, texts)):
        return sorted(texts, key=lambda text: (text.translate(_ASCII_RANKS), text.swapcase()))
    return sorted(texts, key=_collation_key)


def _collation_key(text: str) -> tuple[list[int], list[int], list[bool], str]:
    """Rank by base characters, then by accents (none first), then by case (lower first)."""
    bases: list[int] = []
    accents: list[int] = []
    for character in unicodedata.normalize("NFKD", text.casefold()).translate(_UNDECOMPOSED):
        if unicodedata.combining(character) and accents:
            accents[-1] = _ACCENT_RANK.get(character, ord(character))
            continue
        if character.isalnum():
            bases.append(_FIRST_ALPHANUMERIC + ord(character))
        else:
            bases.append(_SYMBOL_RANK.get(character, len(_SYMBOLS) + ord(character)))
        accents.append(0)
    return bases, accents, [character.isupper() for character in text], text


_ASCII_ORDER = sorted({chr(code).lower() for code in range(128)}, key=_collation_key)
_ASCII_RANKS = {code: _ASCII_ORDER.index(chr(code).lower()) for code in range(128)}
