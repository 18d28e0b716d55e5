"""Let the statistics of one run share intermediate results, while their inputs cannot change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Each result with its arguments, which keeps their ids from being reused.
_SHARED: ContextVar[dict[object, tuple[object, Any]] | None] = ContextVar("shared", default=None)


@contextmanager
def share_results() -> Iterator[None]:
    token = _SHARED.set({})
    try:
        yield
    finally:
        _SHARED.reset(token)


def make_shareable(function: Function) -> Function:
    """Within `share_results`, call `function` once for the same objects as positional arguments."""

    @wraps(function)
    def call_once(*arguments: Any) -> Any:
        if (shared := _SHARED.get()) is None:
            return function(*arguments)
        key = (function, *map(id, arguments))
        if key not in shared:
            shared[key] = arguments, function(*arguments)
        return shared[key][1]

    return cast(Function, call_once)
