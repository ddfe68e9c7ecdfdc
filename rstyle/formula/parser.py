"""A precedence parser for R's formula syntax."""

import math
import re
from functools import lru_cache
from typing import NoReturn

from rstyle.errors import FormulaError
from rstyle.formula.tree import (
    NAME_PATTERN,
    Call,
    Formula,
    Literal,
    Node,
    Operation,
    Sum,
    check_depth,
    label,
)

_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<name>{NAME_PATTERN}(?::::?{NAME_PATTERN})?)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<backticked>`(?:[^`\\]|\\.)*+`)
      | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<symbol>\*\*|%in%|%%|%/%|[<>=!]=|\S)
      | (?P<end>\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LITERALS: dict[str, float | bool | None] = {
    "TRUE": True,
    "True": True,
    "FALSE": False,
    "False": False,
    "NA": None,
    "NaN": math.nan,
    "Inf": math.inf,
}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NOT, _SUM, _NEGATION, _POWER = 3, 5, 9, 10
_BINDING = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/"), 6),
    **dict.fromkeys(("%in%", "%%", "%/%"), 7),
    ":": 8,
    **dict.fromkeys(("^", "**"), _POWER),
}


@lru_cache(maxsize=32)
def parse_formula(text: str) -> Formula:
    """Parse `response ~ terms` or `~ terms`."""
    if "~" not in text:
        raise FormulaError(f"The formula {text[:80]!r} has no ~. Write it as 'y ~ x1 + x2'.")
    parser = _Parser(text)
    response = None if parser.token == "~" else parser.expression()
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return Formula(response, right)


@lru_cache(maxsize=128)
def parse_expression(text: str) -> Node:
    """Parse one value, such as `log(t)` or `age > 40`."""
    parser = _Parser(text)
    node = parser.expression()
    parser.expect("")
    return node


class _Parser:
    """Reads tokens from left to right. `token` is the next one, and is empty at the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = _TOKEN.finditer(text)
        self.token = ""
        self.advance()

    def advance(self) -> str:
        passed = self.token
        self.match = next(self.matches)
        self.kind = self.match.lastgroup or ""
        self.token = self.match[self.kind]
        return passed

    def expect(self, token: str) -> None:
        if self.token != token:
            self.fail(repr(token) if token else "an operator")
        if token:
            self.advance()

    def fail(self, expected: str) -> NoReturn:
        place = self.match.start(self.kind)
        before, after = self.text[max(place - 40, 0) : place], self.text[place : place + 40]
        excerpt = re.sub(r"\s", " ", before + after)
        found = repr(self.token[:40]) if self.token else "its end"
        raise FormulaError(
            f"Syntax error in the formula: expected {expected} but found {found}.\n"
            f"    {excerpt}\n    {' ' * len(before)}^\n"
            "Put a name with spaces or symbols in backticks, as in `body mass`."
        )

    def expression(self, binding: int = 0, depth: int = 0) -> Node:
        """Read operands joined by operators that bind more tightly than `binding`."""
        check_depth(depth)
        left = self.operand(depth)
        while (strength := _BINDING.get(self.token, 0)) > binding:
            if strength == _SUM:
                left = self.sum(left, depth)
            elif strength == _POWER:
                self.advance()
                left = Operation("^", left, self.expression(_POWER - 1, depth + 1))
            else:
                left = Operation(self.advance(), left, self.expression(strength, depth + 1))
        return left

    def sum(self, first: Node, depth: int) -> Sum:
        args, signs = [first], ["+"]
        while self.token in ("+", "-"):
            signs.append(self.advance())
            args.append(self.expression(_SUM, depth + 1))
        return Sum(args, "".join(signs))

    def operand(self, depth: int) -> Node:
        if self.kind == "name":
            name = self.advance()
            if self.token == "(":
                return self.call(name, depth)
            return Literal(_LITERALS[name]) if name in _LITERALS else name.rpartition("::")[2]
        if self.kind == "backticked":
            name = _unquote(self.advance())
            return self.call(label(name), depth) if self.token == "(" else name
        if self.kind == "number":
            return Literal(float(self.advance().rstrip("L")))
        if self.kind == "string":
            return Literal(_unquote(self.advance()))
        if self.token in ("-", "+", "!"):
            binding = _NOT if self.token == "!" else _NEGATION
            return Operation(self.advance(), self.expression(binding, depth + 1))
        if self.token != "(":
            self.fail("a name, a number or '('")
        node = Operation(self.advance(), self.expression(0, depth + 1))
        self.expect(")")
        return node

    def call(self, name: str, depth: int) -> Call:
        self.advance()
        args: list[Node] = []
        keywords: list[str | None] = []
        while self.token != ")":
            if args:
                if self.token != ",":
                    self.fail("',' or ')'")
                self.advance()
            keyword, arg = None, self.expression(0, depth + 1)
            if self.token == "=" and isinstance(arg, str):
                self.advance()
                keyword, arg = arg, self.expression(0, depth + 1)
            args.append(arg)
            keywords.append(keyword)
        self.advance()
        return Call(name, args, keywords)


def _unquote(token: str) -> str:
    return _ESCAPE.sub(lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), token[1:-1])
