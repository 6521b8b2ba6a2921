"""The stubs, the docstrings and the manual, against the registry and the module."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import pytest
import tarry as ta
from tarry import _core, _operations

PACKAGE = Path(ta.__file__).parent


def stub(name):
    return ast.parse((PACKAGE / name).read_text()).body


def untyped_signature(definition):
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
    text = re.sub(r"DType\.", "ta.", ast.unparse(definition.args))
    return inspect.signature(eval(f"lambda {text}: 0"))


@pytest.mark.parametrize(
    "module, name",
    [(_operations, "_operations.pyi"), (ta.nn, "nn.pyi"), (ta.random, "random.pyi")],
)
def test_the_stubs_have_the_registrys_functions_and_parameters(module, name):
    stubs = {n.name: n for n in stub(name) if isinstance(n, ast.FunctionDef)}
    functions = {
        k: f for k, f in vars(module).items() if isinstance(f, _core.Operation)
    }
    assert stubs.keys() == functions.keys()
    for key, function in functions.items():
        assert untyped_signature(stubs[key]) == inspect.signature(function), key


def test_every_operation_is_there_with_its_parameters_and_a_docstring():
    for name, parameters in _core.registry().items():
        if name in ("dist.planned", "dist.rank", "dist.size", "dist.split"):
            continue  # These belong to a Group.
        function = eval(f"ta.{name}")
        first_names = re.findall(r"(?:^|, )\*?(\w+)", parameters)
        own = list(inspect.signature(function).parameters)
        assert own[: len(first_names)] == first_names, name
        assert function.__doc__, name
        assert pickle.loads(pickle.dumps(function)) is function


def test_the_extensions_stub_has_its_names():
    def names(body):
        return {
            getattr(node, "name", None)
            or (getattr(node, "target", None) and node.target.id)
            or node.targets[0].id
            for node in body
            if not isinstance(node, ast.Import | ast.ImportFrom | ast.Expr)
        }

    def public(names):
        return {name for name in names if not name.startswith("_")}

    body = stub("_core/__init__.pyi")
    assert public(names(body)) == public(vars(_core))
    for node in body:
        if isinstance(node, ast.ClassDef):
            kind = getattr(_core, node.name)
            assert public(names(node.body)) == public(vars(kind))
            assert [name for name in names(node.body) if not hasattr(kind, name)] == []


def test_all_that_is_public_has_a_docstring():
    for owner in (ta, ta.Array, ta.Device, ta.Event, ta.Stream):
        for name in dir(owner):
            member = getattr(owner, name)
            if name[0] != "_" and (callable(member) or isinstance(member, property)):
                # nanobind's own first line is the signature.
                text = re.sub(rf"^{name}\(.*", "", member.__doc__ or "")
                assert text.strip(), name


def test_a_star_import_hides_no_built_in_error():
    names = {}
    exec("from tarry import *", names)
    assert {"sum", "Array", "nn", "float32"} <= names.keys()
    assert not {"ValueError", "IndexError"} & names.keys()


def test_it_is_an_array_api_namespace():
    assert ta.ones(1).__array_namespace__(api_version="2023.12") is ta
    with pytest.raises(ValueError, match="1999"):
        ta.ones(1).__array_namespace__(api_version="1999.12")
    info = ta.__array_namespace_info__()
    assert info.default_device() == ta.ones(1).device == info.devices()[0]
    assert info.default_dtypes()["real floating"] == ta.asarray(1.0).dtype
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert ta.zeros((1,) * info.capabilities()["max dimensions"]).size == 1
    assert ta.unique_counts([2, 1, 2]).counts.tolist() == [1, 2]


def test_the_manuals_examples_run():
    manual = Path(__file__).parents[2] / "docs/python.md"
    examples = re.findall(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
