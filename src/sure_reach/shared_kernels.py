"""Kernels that are compiled once, and that other kernels call by a symbol.

numba copies a kernel into each that calls it, however indirectly, and optimises every copy anew.
For the large collision kernels that was most of the time of a first start.
"""

import hashlib
import importlib
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Need = tuple[str, str, tuple[Any, ...]]  # a kernel's module, its name, and its arguments' types
_DEFINED: dict[str, Need] = {}


def shared(dispatcher: Any) -> Any:
    """A stand-in for a kernel at the top of its module, which only other kernels can call."""
    module, name = dispatcher.py_func.__module__, dispatcher.py_func.__name__

    def stand_in(*_: Any) -> Any:
        raise NotImplementedError(f"{name} exists only in kernels")

    def define(kinds: tuple[Any, ...], symbol: str = "") -> tuple[str, Any]:
        dispatcher.compile(kinds)
        compiled, need = dispatcher.overloads[kinds], (module, name, kinds)
        symbol = symbol or f"{name}_{hashlib.sha256(repr(need).encode()).hexdigest()[:16]}"
        address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        binding.add_symbol(symbol, address)
        _DEFINED[symbol] = need
        return symbol, compiled.signature

    class _Typing(AbstractTemplate):
        key = stand_in

        def generic(self, kinds: Any, _: Any) -> Any:
            return define(tuple(map(types.unliteral, kinds)))[1]

    @lower_builtin(stand_in, types.VarArg(types.Any))
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, (signature.return_type, signature.args)
        kind, symbol = convention.get_function_type(*kinds), define(signature.args)[0]
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        status, result = convention.call_function(builder, function, *kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    infer_global(stand_in, types.Function(_Typing))
    vars(stand_in)["define"] = define
    return stand_in


def needs_of(code: bytes) -> dict[str, Need]:
    """The shared kernels that this compiled code calls."""
    return {symbol: need for symbol, need in _DEFINED.items() if symbol.encode() in code}


def define_all(needs: dict[str, Need]) -> None:
    """Before code that calls them is loaded."""
    for symbol, (module, name, kinds) in needs.items():
        getattr(importlib.import_module(module), name).define(kinds, symbol)
