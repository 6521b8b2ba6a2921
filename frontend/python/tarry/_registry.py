"""Makes a function of each operation in the registry."""

import types
from typing import TYPE_CHECKING, Any

from . import _core, _dtypes

if TYPE_CHECKING:
    import inspect

_PARAMETERS = _core.registry()

# These also take `device`.
_CREATORS = frozenset(
    {"arange", "eye", "linspace", "fft.fftfreq", "fft.rfftfreq"}
    | {f + like for f in ("empty", "full", "ones", "zeros") for like in ("", "_like")}
    | {"random." + f for f in ("bernoulli", "bits", "exponential", "integers")}
    | {"random." + f for f in ("normal", "permutation", "poisson", "uniform")}
)


class Function(_core.Operation):
    def __init__(self, name: str) -> None:
        super().__init__(name, name in _CREATORS)
        self._name = name
        self._submodule, _, self.__name__ = name.rpartition(".")
        self.__qualname__ = self.__name__
        self.__module__ = f"tarry.{self._submodule}".rstrip(".")

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return _core.describe(self._name)[0] or None

    @property
    def __signature__(self) -> "inspect.Signature":
        import ast
        from inspect import Parameter, Signature

        texts = _PARAMETERS[self._name].split(", ")
        kind: Any = Parameter.POSITIONAL_OR_KEYWORD
        parameters = []
        for text in texts:
            names, _, default = text.partition("=")
            if names.startswith("*"):
                parameters.append(Parameter(names[1:], Parameter.VAR_POSITIONAL))
                kind = Parameter.KEYWORD_ONLY
                continue
            value: Any = Parameter.empty
            if default:
                value = getattr(_dtypes, default, None) or ast.literal_eval(default)
            parameters.append(Parameter(names.split("|")[0], kind, default=value))
        if self._name in _CREATORS:
            parameters.append(Parameter("device", Parameter.KEYWORD_ONLY, default=None))
        return Signature(parameters)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function {self.__module__}.{self.__name__}>"


def functions(submodule: str) -> dict[str, Function]:
    """The operations of a submodule such as "nn", or of "" for the main one."""
    names = (name for name in _PARAMETERS if name.rpartition(".")[0] == submodule)
    return {function.__name__: function for function in map(Function, names)}
