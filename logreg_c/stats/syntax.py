"""Parse a formula, so that R's spellings either mean what they do in R or are refused."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Token
from formulaic.utils.code import sanitize_variable_names

_QUOTED = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`)""")
_FACTOR_CALL = re.compile(r"(?<![\w.])(?:as\.)?factor\(")
_REFUSED_CALLS = {
    "relevel": "write C(x, Treatment('level')) to choose the reference",
    "ns": "write cr(x, df=4, constraints='center') for a natural spline",
    "s": "write bs(x, df=5) or cr(x, df=4, constraints='center') for a spline",
    "ifelse": "write np.where(condition, a, b)",
    "cut": "write pd.cut(x, [edges]), with pandas imported as pd",
    "c": "write a list, as in knots=[30, 50]",
    "lag": "it depends on the order of the rows; add the shifted column to the data",
    "cbind": "cbind(successes, failures) belongs on the left of ~",
    "offset": "offset(x) must be a term of its own",
}
# Sought, in order, in a formula that cannot be read and in the parser's complaint.
_RESPELLINGS = {
    r"\bis\.na\(": "For is.na(x), write I(x.isna()).",
    r"\bas\.(numeric|integer)\(": "For as.numeric(x), write I(1 * x).",
    r"%in%": "For x %in% c(1, 2), write I(x.isin([1, 2])).",
    r"%%|%/%": "For %% and %/%, write % and //, inside I().",
    r"&&|\|\|": "For && and ||, write & and |, as in I((x > 0) & (z > 0)).",
    r"!(?!=)": "For !x, write I(x == 0).",
    r"Unknown operator '[<>=]": "Put a comparison in I(), as in I(x > 0).",
}


@dataclass(frozen=True)
class ParsedFormula:
    """The pieces of a formula. Expressions are Python source."""

    outcome: list[Factor]  # one, or successes and failures
    terms: SimpleFormula
    offsets: list[Factor]
    bare_names: list[str]  # those that a minus takes out too
    has_dot: bool

    @property
    def inputs(self) -> list[Factor]:
        """Everything that a prediction needs, in the formula's order."""
        factors = [factor for term in self.terms for factor in term.factors]
        return list(dict.fromkeys(factors + self.offsets))


def translate(text: str) -> str:
    """Respell R's `^`, which Python reads as exclusive or, and `factor(`."""
    pieces = _QUOTED.split(text)
    pieces[::2] = [_FACTOR_CALL.sub("C(", piece.replace("^", "**")) for piece in pieces[::2]]
    return "".join(pieces)


def parse(formula: str, available: Iterable[str]) -> ParsedFormula:
    """Split `outcome ~ terms`; a dot stands for the `available` columns."""
    text = translate(formula)
    try:
        tokens = list(tokenize(text))
        _refuse_misread_operators(tokens)
        parsed = Formula(text, _context={"__formulaic_variables_available__": list(available)})
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        code = f"{_QUOTED.sub('x', text)} {reason}"
        advice = next((f" {new}" for old, new in _RESPELLINGS.items() if re.search(old, code)), "")
        raise ValueError(
            f"Cannot read the formula {formula!r}: {reason.rstrip('.')}.{advice}"
        ) from error
    if not hasattr(parsed, "lhs") or len(parsed.lhs) != 1 or len(parsed.lhs[0].factors) != 1:
        raise ValueError(f"The formula needs one outcome, as in 'y ~ x'; got {formula!r}.")

    left = parsed.lhs[0].factors[0]
    outcome = _arguments(left, "cbind", 2) or [left]
    terms, offsets = [], []
    for term in parsed.rhs:
        offset = _arguments(term.factors[0], "offset", 1) if len(term.factors) == 1 else []
        offsets += offset
        if not offset:
            terms.append(term)
    names = [token.token for token in tokens if token.kind is Token.Kind.NAME]
    has_dot = any(token.token == "." for token in tokens)
    return ParsedFormula(outcome, SimpleFormula(terms), offsets, names, has_dot)


def names_in(factor: Factor) -> list[str]:
    """The columns, constants and functions that a factor refers to."""
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return [factor.expr] if factor.eval_method is Factor.EvalMethod.LOOKUP else []
    tree, aliases = _tree(factor.expr)
    names, bound = [], set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.append(aliases.get(node.id, node.id))
            if isinstance(node.ctx, ast.Store):
                bound.add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "Q":
            names.append(ast.literal_eval(node.args[0]))
    return [name for name in dict.fromkeys(names) if name not in bound]


def category_column(factor: Factor) -> str | None:
    """The column x of a factor `C(x, ...)`."""
    if factor.eval_method is Factor.EvalMethod.PYTHON:
        tree, aliases = _tree(factor.expr)
        match tree:
            case ast.Call(func=ast.Name(id="C"), args=[ast.Name(id=name), *_]):
                return aliases.get(name, name)
    return None


def summands(factor: Factor) -> list[list[Factor]]:
    """The operands of each +, - and negation in a factor, innermost first."""
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return []
    tree, aliases = _tree(factor.expr)
    _restore_names(tree, aliases)
    found = []
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                found.append([_as_factor(left), _as_factor(right)])
            case ast.UnaryOp(ast.USub(), operand):
                found.append([_as_factor(operand)])
    return found[::-1]


def refuse_r_function(name: str, factor: Factor) -> None:
    """Give our spelling, if `name` is a function of R's that `factor` calls."""
    if name in _REFUSED_CALLS and re.search(rf"(?<![\w.]){name}\(", factor.expr):
        raise ValueError(f"Cannot use {name}() in {factor.expr}: {_REFUSED_CALLS[name]}.")


def _tree(expression: str) -> tuple[ast.expr, dict[str, str]]:
    aliases: dict[str, str] = {}
    source = sanitize_variable_names(expression, {}, aliases, template="_quoted_{}")
    return ast.parse(source, mode="eval").body, aliases


def _arguments(factor: Factor, function: str, count: int) -> list[Factor]:
    """The arguments of a factor that is one call of `function`; otherwise none."""
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return []
    call, aliases = _tree(factor.expr)
    if not (isinstance(call, ast.Call) and ast.unparse(call.func) == function):
        return []
    if len(call.args) != count or call.keywords:
        raise ValueError(f"{function}() takes {count} unnamed argument(s); got {factor.expr}.")
    _restore_names(call, aliases)
    return [_as_factor(argument) for argument in call.args]


def _restore_names(tree: ast.expr, aliases: dict[str, str]) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and aliases.get(node.id, node.id) != node.id:
            node.id = f"`{aliases[node.id]}`"


def _as_factor(node: ast.expr) -> Factor:
    return Factor(ast.unparse(node), eval_method="python")


def _refuse_bare_comparisons(expression: str) -> None:
    """R reads `x > 1 & z` as `(x > 1) & z`, and Python as `x > (1 & z)`."""
    for node in ast.walk(_tree(expression.strip())[0]):
        if not isinstance(node, ast.Compare):
            continue
        # An operand in parentheses does not reach the end of the comparison.
        bare = node.comparators[:-1]
        bare += [node.left] * (node.left.col_offset == node.col_offset)
        bare += node.comparators[-1:] * (node.comparators[-1].end_col_offset == node.end_col_offset)
        if any(isinstance(getattr(part, "op", None), ast.BitAnd | ast.BitOr) for part in bare):
            raise ValueError(
                f"In {expression}, & and | would act before the comparisons. Put each comparison "
                "in parentheses, as in I((x > 0) & (z > 0))."
            )


def _refuse_misread_operators(tokens: list[Token]) -> None:
    for token in tokens:
        if token.kind is Token.Kind.PYTHON:
            _refuse_bare_comparisons(token.token)
    for before, token in zip(tokens, tokens[1:]):
        if token.token == "**" and before.token != ".":
            if before.token != ")":
                raise ValueError(
                    f"In a formula, a power crosses terms, and leaves {before.token} as it is. "
                    f"For its square, write I({before.token}**2)."
                )
        elif token.token == "|":
            raise ValueError(
                "Random effects and other uses of | are not supported. For standard errors that "
                "allow for groups, pass cluster='column'."
            )
