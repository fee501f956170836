"""The decorator for numba kernels, and their cache on disk."""

import hashlib
import logging
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder, replacing
from sure_reach.kernel_compiler import KernelDispatcher
from sure_reach.shared_kernels import define_all, needs_of
from sure_reach.source_hash import source_hash

Function = TypeVar("Function", bound=Callable[..., Any])

# numba would take those that are unset from whichever caller comes first.
_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "_nrt": True,
    "fastmath": False,
    "forceinline": False,
}
_PATIENCE = 30.0  # seconds to wait for another process that compiles the same kernel


def kernel(**options: Any) -> Callable[[Function], Function]:
    """As `numba.njit`, but free of the GIL and cached in the user's cache folder."""

    def compile_lazily(function: Function) -> Function:
        return cast(Function, _Kernel(function, _OPTIONS | options))

    return compile_lazily


def is_cached(kernel: Any) -> bool:
    """Whether it has been compiled before, for any arguments."""
    return bool(kernel._cache.files())


class _Kernel(KernelDispatcher):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self._cache = _KernelCache(function)

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, self._cache.turn(sig, self.targetctx):
            return super().compile(sig)


class _KernelCache(NullCache):
    """One file for each signature. Whatever is wrong with it costs only the time to compile.

    numba's own cache fails on a damaged file or a full disk, and notices an edit only in the
    kernel's own module.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if function.__closure__:
            raise TypeError(f"{function.__qualname__} has a closure, which cannot be cached")
        # Hashed on import, since the files may be upgraded under a running process.
        self._folder = cache_folder() / "kernels" / source_hash(function.__module__)
        self._name = f"{function.__name__}-{function.__code__.co_firstlineno}"

    def files(self) -> list[Path]:
        return list(self._folder.glob(f"{self._name}-*"))

    @contextmanager
    def turn(self, sig: Any, context: Any) -> Iterator[None]:
        """Of the processes that lack this code, one compiles it and the others then load it."""
        path = self._path(sig, context)
        with ExitStack() as stack:
            with suppress(OSError):  # as is a timeout
                if not path.exists():
                    lock = FileLock(path.parents[2] / "locks" / path.name)
                    stack.enter_context(lock.acquire(_PATIENCE, poll_interval=0.01))
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            packed = self._path(sig, target_context).read_bytes()
            content = zlib.decompress(packed)  # which compares a checksum
        except (OSError, zlib.error):
            return None
        needs, code = pickle.loads(content)
        define_all(needs)
        rtsys.initialize(target_context)  # all that loaded code needs of the compiler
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
