"""Compiling a kernel together with all that it calls, as one module.

numba makes wrappers and machine code for each function, and optimises it again within each caller,
however indirect. Here a function is only lowered, to a piece of LLVM's IR. The pieces are optimised
and become machine code when Python calls a kernel that needs them, which takes half the time.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import compiler, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.dispatcher import _FunctionCompiler  # type: ignore[attr-defined]
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher


class KernelDispatcher(CPUDispatcher):
    """A literal argument counts as its plain type. A kernel cannot call itself."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._lowerer = _Lowerer(function, self.targetdescr, options)
        self._compiler = _Linker(self._lowerer)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba asks this, and then `get_overload`, where another kernel calls this one."""
        parameters, args = self.fold_argument_types(args, kws)
        kinds = tuple(map(types.unliteral, args))
        signatures = [self._lowerer.compile(kinds, None).signature]
        return typing.make_concrete_template(self.__name__, self, signatures), parameters, kinds, {}

    def get_overload(self, sig: Any) -> Any:
        return self._lowerer.compile(tuple(sig), None).library


class _Lowerer(_FunctionCompiler):
    def __init__(self, function: Any, target: Any, options: dict[str, Any]) -> None:
        super().__init__(function, target, options, {}, compiler.Compiler)
        self._results: dict[tuple[Any, ...], Any] = {}

    def _compile_core(self, kinds: tuple[Any, ...], _: Any) -> Any:
        if kinds not in self._results:
            context, flags = self.targetdescr.target_context, compiler.Flags()
            self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            piece = _Piece(context.codegen(), self.py_func.__qualname__)
            piece.counts_references = flags.nrt
            result = self._results[kinds] = compiler.compile_extra(
                context.typing_context, context, self.py_func, kinds, None, flags, {}, piece
            )
            context.insert_user_function(piece, result.fndesc, [piece])
        return self._results[kinds]


class _Linker(_FunctionCompiler):
    def __init__(self, lowerer: _Lowerer) -> None:
        super().__init__(lowerer.py_func, lowerer.targetdescr, lowerer.targetoptions, {}, None)
        self._lowerer = lowerer

    def _compile_core(self, kinds: Any, _: Any) -> Any:
        with _collecting_no_garbage():
            result = self._lowerer.compile(tuple(kinds), None)
            context, function = result.target_context, copy(result.fndesc)
            environment = result.environment
            whole = _Whole(result.library, function.llvm_func_name)
            if not self.targetoptions.get("no_cpython_wrapper"):
                # The wrapper's constants are kept apart, since callers are cached without them.
                function.env_name += "_wrapper"
                environment = Environment.from_fndesc(function)
                with context.push_code_library(whole):
                    context.create_cpython_wrapper(
                        whole, function, environment, result.call_helper, release_gil=True
                    )
            entry_point = context.get_executable(whole, function, environment)
        result = result._replace(
            library=whole, entry_point=entry_point, fndesc=function, environment=environment
        )
        for used in result._find_referenced_environments():
            whole.codegen.set_env(used.env_name, used)
        return result


class _Library(JITCodeLibrary):
    counts_references = False

    def _optimize_functions(self, module: Any) -> None:
        """Later passes repeat these. They only help to drop reference counting from loops first."""
        module.data_layout = self.codegen._data_layout
        if self.counts_references:
            super()._optimize_functions(module)


class _Piece(_Library):
    def finalize(self) -> None:
        self._finalized = True


class _Whole(_Library):
    def __init__(self, first: _Piece, exported: str) -> None:
        super().__init__(first.codegen, first.name)
        self.enable_object_caching()
        pieces = [first]
        for piece in pieces:
            self._final_module.link_in(piece._final_module, preserve=True)
            for needed in piece._linking_libraries:
                if not isinstance(needed, _Piece):
                    self.add_linking_library(needed)
                elif needed not in pieces:
                    pieces.append(needed)
        for function in self._final_module.functions:
            is_offered = function.linkage == binding.Linkage.external
            if is_offered and not function.is_declaration and function.name != exported:
                function.linkage = "internal"  # so that it is dropped once it is inlined


@contextmanager
def _collecting_no_garbage() -> Iterator[None]:
    """Searching the compiler's many live objects for cycles took a tenth of its time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
