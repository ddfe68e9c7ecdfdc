"""The errors and warnings that rstyle raises, and helpers that word them."""

import difflib
import sys
import warnings
from collections.abc import Collection, Iterable
from itertools import islice
from types import FrameType


class RstyleError(ValueError):
    """Base of every error that bad input causes."""


class FormulaError(RstyleError):
    """A formula cannot be parsed or evaluated."""


class DataError(RstyleError):
    """The data do not suit the formula or the model."""


class ArgumentError(RstyleError):
    """An argument has a value that the function cannot use."""


class LimitError(RstyleError):
    """The input is past a stated limit of size or depth."""


class RstyleWarning(UserWarning):
    """Base of every warning from rstyle."""


class ConvergenceWarning(RstyleWarning):
    """A fit stopped short of a finite optimum."""


class DataWarning(RstyleWarning):
    """Rows, terms or names were changed or left out."""


def calling_frame() -> tuple[FrameType, int]:
    """Return the innermost frame outside rstyle, and how far above our caller it is."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("rstyle.", "functools")):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str, category: type[RstyleWarning]) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(message, category, stacklevel=calling_frame()[1] + 1)


def listed(names: Collection[object], most: int = 6) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(repr(str(name)) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests close names, or nothing."""
    by_folded = {candidate.strip().casefold(): candidate for candidate in known}
    folded = name.strip().casefold()
    if folded in by_folded:
        return f" Did you mean {by_folded[folded]!r}?"
    # difflib takes about 20 microseconds a name, too long for a whole genome.
    close = difflib.get_close_matches(folded, islice(by_folded, 20_000))
    return f" Did you mean {listed([by_folded[match] for match in close])}?" if close else ""
