"""Evaluating the arithmetic in a text, exactly."""

import ast
import operator
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

_SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**"})
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_LARGEST_POWER, _LONGEST = 12, 80
_NUMBER = r"\d+(?:\.\d+)?"
_SIDE = r"[-(]*\d[\d.%()*/+\- ]*"
# Neither side may be a part of something longer, such as 2x + 5 = 17 or 1:4 = 2:8.
_EQUATION = re.compile(
    rf"(?<![A-Za-z\d.,:#)*/+=-])(?<![\d)*/+=-] )({_SIDE})=\s*({_SIDE})(?<! )"
    r"(?![A-Za-z\d]|[.,:]\d| *[-+*/=(])"
)


class Equation(NamedTuple):
    text: str
    left: Fraction
    right: Fraction

    @property
    def holds(self) -> bool:
        """Exactly, or rounded to the decimals that its right side has."""
        decimals = re.search(r"\.(\d+)(%?)$", self.text)
        places = (
            len(decimals[1]) + 2 * len(decimals[2]) if decimals else 2 * self.text.endswith("%")
        )
        return self.left == self.right or (places > 0 and round(self.left, places) == self.right)


def value_of(expression: str) -> Fraction | None:
    """The value of plain arithmetic, with mixed numbers and percentages; None for anything else.

    Example:
        >>> value_of("200 * 6 ÷ 4"), value_of("2 1/2 - 25%"), value_of("2x")
        (Fraction(300, 1), Fraction(9, 4), None)
    """
    text = _plain(expression).strip(" .")
    text = re.sub(r"(\d+) (\d+/\d+)", r"(\1+\2)", text)
    text = re.sub(rf"({_NUMBER})%", r"(\1/100)", text)
    text = re.sub(r"(?<![\d.(/])(\d+/\d+)(?![\d.])", r"(\1)", text)  # 1/2 / 1/4 divides fractions
    if len(text) > _LONGEST or not re.fullmatch(r"[\d.()*/+\- ]+", text):
        return None
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def number_in(response: str) -> Fraction | None:
    """The value of a response such as "202 g" or "3/4": its one number, less any unit."""
    numbers = re.findall(rf"-?(?:\d+ )?{_NUMBER}(?:/\d+|%)?", _plain(response))
    return value_of(numbers[0]) if len(numbers) == 1 else None


def equations(text: str) -> Iterator[Equation]:
    """Those between plain numbers."""
    for match in _EQUATION.finditer(_plain(text)):
        left, right = _balanced(match[1]), _balanced(match[2].rstrip(" ."))
        values = value_of(left), value_of(right)
        if values[0] is not None and values[1] is not None:
            yield Equation(f"{left} = {right}", values[0], values[1])


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).replace("⁄", "/")
    return re.sub(r"(?<=\d) x (?=\d)", " * ", text)


def _balanced(side: str) -> str:
    """Without a bracket that belongs to the sentence around it."""
    side, excess = side.strip(), side.count("(") - side.count(")")
    return side.removeprefix("(") if excess > 0 else side.removesuffix(")") if excess else side


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=int() | float()):
            return Fraction(str(node.value))
        case ast.UnaryOp(op=ast.USub()):
            return -_value(node.operand)
        case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=int(power))) if (
            power <= _LARGEST_POWER
        ):
            if not any(isinstance(each, ast.Pow) for each in ast.walk(node.left)):
                return _value(node.left) ** power
        case ast.BinOp() if type(node.op) in _OPERATIONS:
            return _OPERATIONS[type(node.op)](_value(node.left), _value(node.right))
    raise ValueError("not plain arithmetic")
