"""Reads Tarry's program text, a subset of Python, for other libraries to run."""

import ast
import linecache
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Function = Callable[..., tuple[Any, ...]]


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int, ...]
    distribution: str = "normal"
    parameters: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def declaration(self) -> str:
        text = f"{self.name}: {self.dtype}{list(self.shape)}"
        if self.parameters:
            text += f" = {self.distribution}{self.parameters}"
        return text


@dataclass(frozen=True)
class Program:
    name: str
    inputs: tuple[Input, ...]
    body: str  # Statements, the last of which is `return`.

    @property
    def text(self) -> str:
        return "".join(f"{x.declaration}\n" for x in self.inputs) + f"{self.body}\n"

    @property
    def output_names(self) -> list[str]:
        """The names of the files that `tarry run --out` writes, in order."""
        return [
            result.id if isinstance(result, ast.Name) else f"out{k}"
            for k, result in enumerate(_results(ast.parse(self.body).body[-1]))
        ]

    def function(
        self,
        namespace: Mapping[str, Any],
        rewriter: ast.NodeTransformer | None = None,
    ) -> Function:
        """Makes a function from the inputs to a tuple of row-major results.

        `namespace` holds the functions and dtypes that the text names.
        """
        *statements, last = ast.parse(self.body).body
        results = (f"ascontiguousarray({ast.unparse(r)})," for r in _results(last))
        lines = [*map(ast.unparse, statements), f"return ({' '.join(results)})"]
        body = "\n".join(lines).replace("\n", "\n    ")
        parameters = ", ".join(x.name for x in self.inputs)
        source, file = f"def program({parameters}):\n    {body}\n", f"<{self.name}>"
        # torch.compile puts functions with no source behind one shared wrapper.
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        module = ast.parse(source)
        if rewriter:
            module = ast.fix_missing_locations(rewriter.visit(module))
        scope = {"inf": math.inf, "nan": math.nan, "pi": math.pi, **namespace}
        exec(compile(module, file, "exec"), scope)
        function: Function = scope["program"]
        return function


def _results(statement: ast.stmt) -> list[ast.expr]:
    if not isinstance(statement, ast.Return) or statement.value is None:
        raise ValueError("a workload must end with `return` and its results")
    value = statement.value
    return value.elts if isinstance(value, ast.Tuple) else [value]


def _input(node: ast.AnnAssign) -> Input:
    match node.annotation:
        case ast.Subscript(value=ast.Name(id=dtype), slice=sizes):
            shape = ast.literal_eval(sizes)
        case _:
            raise ValueError(f"line {node.lineno}: expected a type such as f32[8, 8]")
    name = ast.unparse(node.target)
    shape = shape if isinstance(shape, tuple) else (shape,)
    if not isinstance(node.value, ast.Call):
        return Input(name, dtype, shape)
    parameters = tuple(ast.literal_eval(argument) for argument in node.value.args)
    return Input(name, dtype, shape, ast.unparse(node.value.func), parameters)


def parse(name: str, text: str) -> Program:
    """Keeps the body's text as written. Declarations need lines of their own."""
    declarations = [s for s in ast.parse(text).body if isinstance(s, ast.AnnAssign)]
    lines = text.splitlines()
    for node in reversed(declarations):
        del lines[node.lineno - 1 : node.end_lineno]
    return Program(name, tuple(map(_input, declarations)), "\n".join(lines).strip())
