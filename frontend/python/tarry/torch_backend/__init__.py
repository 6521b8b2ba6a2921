"""A back end for `torch.compile`: `torch.compile(model, backend="tarry")`.

Importing this module imports PyTorch. Where Tarry is on the path but not installed,
pass `backend=tarry.torch_backend.backend`.
"""

from ._backend import backend
from ._report import Fallback, Graph, Report, clear_report, report

__all__ = ["Fallback", "Graph", "Report", "backend", "clear_report", "report"]
