"""Cache the DataFrame that any function returns, keyed by the function's code and its arguments."""

import dis
import hashlib
import inspect
import io
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pandas as pd
import pyarrow as pa

from pipeline.results.run_tables import hash_analysis_code
from pipeline.storage.files import PACKAGE_DIRECTORY, hash_file, list_installed_packages, replace_atomically
from pipeline.storage.tracking import NETWORK, is_library_path, track_inputs


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)


def _identify_imports(codes: list[CodeType]) -> list[str]:
    """Return a key for the modules that a function imports in its body, without importing them."""
    instructions = (instruction for code in codes for instruction in dis.get_instructions(code))
    packages = {step.argval.partition(".")[0] for step in instructions if step.opname == "IMPORT_NAME"}
    packages -= sys.stdlib_module_names
    for package in packages:
        spec = find_spec(package)
        if not (spec and spec.origin and _is_versioned_file(spec.origin)):
            raise pickle.PicklingError(f"{package} is imported inside a function, and has no version")
    return list_installed_packages() if packages else []


def _is_installed(module_name: str) -> bool:
    """Whether the module is a library's or this package's, and so is identified by a version."""
    module = sys.modules.get(module_name)
    if module is None or module_name == "__main__":
        return False
    path = getattr(module, "__file__", None)
    return path is None or _is_versioned_file(path)


def _is_versioned_file(path: str) -> bool:
    return is_library_path(path) or Path(path).is_relative_to(PACKAGE_DIRECTORY)


def _get_library_version(module_name: str) -> str:
    return str(getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", ""))


class _KeyPickler(pickle.Pickler):
    """Serialises an author's function by value: its code, defaults, closure and the globals that it names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._visited_ids: set[int] = set()

    def persistent_id(self, obj: Any) -> Any:
        # The order of a set differs between processes.
        return sorted(map(repr, obj)) if isinstance(obj, set | frozenset) else None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            return str, ((obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames),)
        # The pickles of equal frames can differ. A hash of a column of objects would not tell 1 from "1".
        if isinstance(obj, pd.DataFrame) and not any(map(pd.api.types.is_object_dtype, [obj.index, *obj.dtypes])):
            labels = (list(obj.dtypes.items()), list(obj.index.names), obj.index.dtype)
            return str, ((labels, pd.util.hash_pandas_object(obj).to_numpy().tobytes()),)
        if isinstance(obj, ModuleType) and _is_installed(obj.__name__):
            return str, ((obj.__name__, _get_library_version(obj.__name__)),)
        if isinstance(obj, FunctionType) and _is_installed(obj.__module__) and "<" not in obj.__qualname__:
            return str, ((obj.__module__, obj.__qualname__, _get_library_version(obj.__module__)),)
        if isinstance(obj, type) and _is_installed(obj.__module__):
            return NotImplemented
        if not isinstance(obj, FunctionType | ModuleType | type):
            return NotImplemented
        if id(obj) in self._visited_ids:
            return str, (obj.__name__,)
        self._visited_ids.add(id(obj))
        if isinstance(obj, FunctionType):
            codes = list(_walk_code(obj.__code__))
            variables = {
                name: obj.__globals__[name] for code in codes for name in code.co_names if name in obj.__globals__
            }
            imports = _identify_imports(codes)
            closure = [cell.cell_contents for cell in obj.__closure__ or ()]
            return str, ((obj.__code__, obj.__defaults__, obj.__kwdefaults__, closure, variables, imports),)
        if isinstance(obj, ModuleType):
            members = {name: value for name, value in vars(obj).items() if not name.startswith("__")}
            return str, ((hash_file(Path(inspect.getfile(obj))), members),)
        raise pickle.PicklingError("an author's class has no stable key")


def _hash_call(call: object) -> str | None:
    buffer = io.BytesIO()
    try:
        _KeyPickler(buffer).dump((hash_analysis_code(), call))
    except (pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError):
        return None
    return hashlib.sha256(buffer.getvalue()).hexdigest()[:24]


def load_or_compute(
    directory: Path, call: object, compute: Callable[..., pd.DataFrame], arguments: Iterable[pd.DataFrame]
) -> pd.DataFrame:
    """Return the cached result of `call`, or else `compute(*arguments)`. `call` must identify both.

    A call or a result that cannot be serialised is not cached.
    """
    key = _hash_call(call)
    if key is None:
        return compute(*arguments)
    path = directory / f"{key}.parquet"
    try:
        return pd.read_parquet(path)
    except (OSError, pa.ArrowException):
        # Loading the arguments opens files that the key does cover.
        arguments = list(arguments)
        with track_inputs() as inputs:
            frame = compute(*arguments)
    # The key does not cover a data file that the function opened.
    if any((Path(name).is_file() and not name.endswith(".py")) or name == NETWORK for name in inputs):
        return frame
    try:
        with replace_atomically(path) as temporary_path:
            frame.to_parquet(temporary_path)
            # Keep only a result that is read back unchanged.
            pd.testing.assert_frame_equal(pd.read_parquet(temporary_path), frame, check_exact=True)
    except (AssertionError, ValueError, TypeError, pa.ArrowException):
        pass
    return frame
