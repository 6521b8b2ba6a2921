"""Program text under NumPy, and under numexpr."""

import ast
from typing import Any, ClassVar

import ml_dtypes
import numpy as np


def _erf(x: Any) -> Any:
    from scipy.special import erf  # NumPy has none, and few programs need SciPy.

    return erf(x)


SAME_NAME = (
    *("arange", "argmin", "astype", "concat", "cumulative_sum", "exp", "log", "max"),
    *("maximum", "mean", "permute_dims", "sqrt", "sum", "take_along_axis", "tanh"),
)

NAMESPACE: dict[str, Any] = {
    **{name: getattr(np, name) for name in SAME_NAME},
    "ascontiguousarray": lambda x: np.asarray(x, order="C"),
    "erf": _erf,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "f32": np.float32,
}


class NumexprRewriter(ast.NodeTransformer):
    """Hands each whole elementwise expression to `evaluate(text, **operands)`.

    That is how numexpr is used by hand. Reductions, casts and indexing stay
    with NumPy.
    """

    FUNCTIONS: ClassVar[dict[str, str]] = {
        **{name: name + "({})" for name in ("exp", "log", "sqrt", "tanh")},
        # numexpr's own maximum turns f32 into f64.
        "maximum": "where(({0}) < ({1}), {1}, {0})",
        "rsqrt": "1 / sqrt({})",
    }

    def visit(self, node: ast.AST) -> Any:
        if not self._is_elementwise(node):
            return self.generic_visit(node)
        operands: dict[str, ast.keyword] = {}
        text = self._text(node, operands)
        return ast.Call(
            ast.Name("evaluate", ast.Load()), [ast.Constant(text)], [*operands.values()]
        )

    def _is_elementwise(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return ast.unparse(node.func) in self.FUNCTIONS
        has_arrays = any(isinstance(child, ast.Name) for child in ast.walk(node))
        return isinstance(node, ast.BinOp | ast.UnaryOp) and has_arrays

    def _text(self, node: Any, operands: dict[str, ast.keyword]) -> str:
        if not self._is_elementwise(node):
            key = ast.unparse(node)
            if key not in operands:
                operands[key] = ast.keyword(f"x{len(operands)}", self.visit(node))
            return str(operands[key].arg)

        def part(child: ast.expr) -> ast.Name:
            return ast.Name(f"({self._text(child, operands)})")

        if isinstance(node, ast.BinOp):
            return ast.unparse(ast.BinOp(part(node.left), node.op, part(node.right)))
        if isinstance(node, ast.UnaryOp):
            return ast.unparse(ast.UnaryOp(node.op, part(node.operand)))
        arguments = (self._text(argument, operands) for argument in node.args)
        return self.FUNCTIONS[node.func.id].format(*arguments)


def with_f32_scalars(operands: dict[str, Any]) -> dict[str, Any]:
    """Keeps numexpr, whose scalars are doubles, from computing in f64."""
    return {
        name: np.float32(x) if isinstance(x, int | float) else x
        for name, x in operands.items()
    }
