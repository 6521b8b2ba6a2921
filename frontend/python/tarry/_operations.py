"""The main namespace's operations. `_operations.pyi` describes them."""

from ._registry import functions as _functions

# Other modules define these, with more than the registry's forms take.
_WRAPPED = ("asarray", "astype", "expand_dims", "reshape", "stop_gradient")

globals().update({k: f for k, f in _functions("").items() if k not in _WRAPPED})
