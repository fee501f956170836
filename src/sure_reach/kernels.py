"""The decorator for numba kernels."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba

from sure_reach.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with `numba.njit`, free of the GIL and cached in the user's cache folder.

    numba notices an edit only in a kernel's own file, so a kernel that calls into another file
    would go on running that file's old code. The cache's name therefore covers both.
    """

    def compile_lazily(function: Function) -> Function:
        users_setting = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _digest(function.__module__))
        try:
            defaults = {"cache": True, "nogil": True, "error_model": "numpy"}
            return cast(Function, numba.njit(**defaults | options)(function))
        finally:
            numba.config.CACHE_DIR = users_setting

    return compile_lazily


@cache
def _digest(name: str) -> str:
    """A hash of a module's source and of each module whose kernels it imports."""
    module = sys.modules[name]
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for called in sorted(_kernel_modules(module) - {name}):
        digest.update(_digest(called).encode())
    return digest.hexdigest()[:16]


def _kernel_modules(module: ModuleType) -> set[str]:
    return {
        value.py_func.__module__
        for value in vars(module).values()
        if numba.extending.is_jitted(value)
    }
