"""Arithmetic that is written for one pixel, and runs over whole planes in one vectorised pass.

Unlike an array expression, a formula can branch, keep names for its steps, and give several planes.
This is the one module that uses numba's low-level extension API.
"""

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, cast, overload

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import OPTIONS

_OPTIONS = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
_PLANE, _SHAPE = types.float32[:, ::1], types.UniTuple(types.intp, 2)


class Formula(Protocol):
    """One that returns a number."""

    @overload
    def __call__(self, *numbers: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *planes_and_numbers: Array | float) -> Field: ...


@overload
def formula(function: Callable[..., float]) -> Formula: ...
@overload
def formula(function: Callable[..., tuple[float, ...]]) -> Callable[..., tuple[Any, ...]]: ...
def formula(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of numbers for kernels to call. Its arguments and constants are all float32.

    Given numbers, it is inlined. Given any mix of numbers and contiguous planes of one shape,
    it is applied at each pixel, and gives a plane for each number that it returns.
    """
    of_numbers = functools.cache(lambda: numba.njit(_narrowed(function), **_OPTIONS))

    def typed(typing: Any, *kinds: Any) -> Any:
        kinds = tuple(kinds[0]) if isinstance(kinds[0], types.BaseTuple) else kinds  # as numba asks again
        callee = numba.typeof(of_numbers())
        call = _Call(callee, callee.get_call_type(typing, (types.float32,) * len(kinds), {}), kinds)
        planes, gives = [kind for kind in kinds if isinstance(kind, types.Array)], call.signature.return_type
        if not planes:
            return gives(types.StarArgTuple.from_types(kinds)), call.once
        if any((plane.ndim, plane.layout) != (2, "C") for plane in planes):
            return None
        gives = types.UniTuple(_PLANE, len(gives)) if isinstance(gives, types.BaseTuple) else _PLANE
        return gives(types.StarArgTuple.from_types(kinds)), call.at_every_pixel

    return cast(Callable[..., Any], extending.intrinsic(typed))


def _narrowed(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy whose numbers are all float32. One `0.5` would make it float64, at half the speed."""
    names = {
        name: np.float32(value) if type(value) in (int, float) else value
        for name, value in function.__globals__.items()
    }

    class Narrow(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            if not isinstance(node.value, int | float):
                return node
            names[name := f"_number_{len(names)}"] = np.float32(node.value)
            return ast.copy_location(ast.Name(name, ast.Load()), node)

    module = Narrow().visit(ast.parse(inspect.getsource(function)))
    module.body[0].decorator_list = []
    ast.increment_lineno(module, function.__code__.co_firstlineno - 1)
    exec(
        compile(module, function.__code__.co_filename, "exec"),
        names,
        defined := dict[str, Callable[..., Any]](),
    )
    return defined[function.__name__]


class _Call(NamedTuple):
    """Emits a call of a formula. Its methods take what numba gives an intrinsic's code generator."""

    callee: Any
    signature: Any
    kinds: tuple[Any, ...]  # of the caller's arguments

    def once(self, context: Any, builder: Any, _: Any, packed: Any, index: Any = None) -> Any:
        arguments = zip(cgutils.unpack_tuple(builder, packed[0]), self.kinds, strict=True)
        numbers = [_number(context, builder, value, kind, index) for value, kind in arguments]
        return context.get_function(self.callee, self.signature)(builder, numbers)

    def at_every_pixel(self, context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        gives, several = signature.return_type, signature.return_type != _PLANE
        first = next(n for n, kind in enumerate(self.kinds) if isinstance(kind, types.Array))
        plane = builder.extract_value(packed[0], first)
        model = context.make_array(self.kinds[first])(context, builder, plane)
        results = [
            context.compile_internal(builder, _blank, _PLANE(_SHAPE), [model.shape])
            for _ in range(len(gives) if several else 1)
        ]
        targets = [context.make_array(_PLANE)(context, builder, result).data for result in results]
        with cgutils.for_range(builder, model.nitems) as loop:
            found = self.once(context, builder, signature, packed, loop.index)
            for n, target in enumerate(targets):
                value = builder.extract_value(found, n) if several else found
                builder.store(value, builder.gep(target, [loop.index]))
        return context.make_tuple(builder, gives, results) if several else results[0]


def _number(context: Any, builder: Any, value: Any, kind: Any, index: Any) -> Any:
    """A plane's pixel at a flat index, or a number itself, as float32."""
    if isinstance(kind, types.Array):
        pixel = builder.gep(context.make_array(kind)(context, builder, value).data, [index])
        value, kind = context.unpack_value(builder, kind.dtype, pixel), kind.dtype
    return context.cast(builder, value, kind, types.float32)


def _blank(shape: tuple[int, int]) -> Field:
    return np.empty(shape, np.float32)
