"""Named tuples that kernels pass to each other as one pointer.

numba passes each array of a tuple as seven words or more. With some twenty arrays, copying those
took a third of a search's time.
"""

from typing import Any, TypeVar

from numba import typeof, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Kind = TypeVar("Kind", bound=type)


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target}")

    @property
    def key(self) -> Any:
        return self.target


def by_reference(kind: Kind) -> Kind:
    """Kernels can read the fields of such a tuple, but cannot make, keep or return one."""

    @typeof_impl.register(kind)
    def _(value: Any, _: Any) -> Any:
        return _Reference(types.NamedTuple([typeof(field) for field in value], kind))

    return kind


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@unbox(_Reference)
def _unbox(kind: _Reference, given: Any, call: Any) -> Any:
    """The tuple lies on the stack of the call from Python."""
    native = call.unbox(kind.target, given)
    pointer = cgutils.alloca_once_value(call.builder, native.value)

    def release() -> None:
        if call.context.enable_nrt:
            call.context.nrt.decref(call.builder, kind.target, call.builder.load(pointer))
        if native.cleanup:
            native.cleanup()

    return NativeValue(pointer, native.is_error, release)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return dict(zip(kind.target.fields, kind.target.types, strict=True)).get(name)


@lower_getattr_generic(_Reference)
def _lower_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, index))
    return impl_ret_borrowed(context, builder, kind.target.types[index], field)
