"""R's `update.formula`, in which `.` stands for the same side of the old formula."""

from collections.abc import Sequence

from rstyle.formula.parser import parse_formula
from rstyle.formula.terms import Terms, expand
from rstyle.formula.tree import Call, Formula, Node, Operation, Sum, label


def updated_formula(old: str, columns: Sequence[str], change: str) -> str:
    """Apply `change` to a formula that was fitted on a frame with these columns."""
    before, after = parse_formula(old), parse_formula(change)
    # The old formula is written out first, so that its own `.` keeps its meaning.
    written_out = parse_formula("~ " + _right_side(expand(before, None, columns, 0))).right
    response = before.response
    if after.response is not None:
        response = after.response if response is None else _substitute(after.response, response)
    right = _substitute(after.right, Operation("(", written_out))
    terms = expand(Formula(None, right), None, (), 0)
    return f"{'' if response is None else label(response)} ~ {_right_side(terms)}".lstrip()


def _right_side(terms: Terms) -> str:
    # Parentheses keep a variable such as x > 5 from swallowing its neighbours.
    labels = [
        f"({variable.label})" if isinstance(variable, Operation) else label(variable)
        for variable in terms.variables
    ]
    parts = [":".join(labels[number] for number in term) for term in terms.terms]
    parts += [labels[number] for number in terms.offsets]
    return (" + ".join(parts) or "1") + ("" if terms.intercept else " - 1")


def _substitute(node: Node, old: Node) -> Node:
    if isinstance(node, str):
        return old if node == "." else node
    args = [_substitute(arg, old) for arg in node.args]
    if isinstance(node, Sum):
        return Sum(args, node.signs)
    if isinstance(node, Operation):
        return Operation(node.symbol, *args)
    return Call(node.function, args, node.keywords) if isinstance(node, Call) else node
