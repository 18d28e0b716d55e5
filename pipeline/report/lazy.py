"""The modules that import plotnine, which a document whose figures are cached does not need."""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _LazyModule:
    """Unlike importlib's LazyLoader, it stays out of sys.modules, where Quarto reads every module's attributes."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import plotnine as p9

    from pipeline.report import drawing, theme
else:
    p9, drawing, theme = map(_LazyModule, ["plotnine", "pipeline.report.drawing", "pipeline.report.theme"])

__all__ = ["drawing", "p9", "theme"]
