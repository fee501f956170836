"""The decorator for numba kernels, and their cache on disk."""

import hashlib
import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder, replacing
from sure_reach.shared_kernels import define_all, needs_of
from sure_reach.source_hash import source_hash

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(cache: bool = True, **options: Any) -> Callable[[Function], Function]:
    """Compile with `numba.njit`, free of the GIL and cached in the user's cache folder."""

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy"} | options)(function)
        if cache:
            dispatcher._cache = _KernelCache(function)
        return cast(Function, dispatcher)

    return compile_lazily


class _KernelCache(NullCache):
    """One file for each signature. Whatever is wrong with it costs only the time to compile.

    numba's own cache fails on a damaged file or a full disk, and notices an edit only in the
    kernel's own module.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if function.__closure__:
            raise TypeError(f"{function.__qualname__} has a closure, so it needs cache=False")
        # Hashed on import, since the files may be upgraded under a running process.
        self._folder = cache_folder() / "kernels" / source_hash(function.__module__)
        self._name = f"{function.__name__}-{function.__code__.co_firstlineno}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            packed = self._path(sig, target_context).read_bytes()
            content = zlib.decompress(packed)  # which compares a checksum
        except (OSError, zlib.error):
            return None
        needs, code = pickle.loads(content)
        define_all(needs)
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        code = dumps(cres._reduce())
        try:
            with replacing(self._path(sig, cres.target_context)) as draft:
                draft.write_bytes(zlib.compress(dumps((needs_of(code), code)), 1))
        except SureReachError as error:
            _warn_once(str(error).rpartition(": ")[2])

    def _path(self, sig: Any, context: Any) -> Path:
        key = repr((sig, context.codegen().magic_tuple(), numba.__version__, sys.version))
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


@cache
def _warn_once(cause: str) -> None:
    logging.getLogger(__name__).warning(
        "Cannot keep compiled code in %s: %s Each start is slow until there is room, or "
        "SURE_REACH_CACHE names a folder that can be written.",
        cache_folder(),
        cause,
    )
