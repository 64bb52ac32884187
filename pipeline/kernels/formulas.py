"""Arithmetic that is written for one pixel, and runs over whole planes in one vectorised pass.

numba's own array expressions do that too, but in float64, and take ten times as long to compile.
"""

from collections.abc import Callable
from typing import Any, Protocol, cast, overload

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils

from kinefuse.pipeline.arrays import Array, Field
from kinefuse.pipeline.kernels.compiled import single_precision

_OPTIONS = single_precision(float | int) | {"forceinline": True, "no_cpython_wrapper": True}
_PLANE = types.float32[:, ::1]


class Formula(Protocol):
    @overload
    def __call__(self, *numbers: float) -> Any: ...
    @overload
    def __call__(self, *planes_and_numbers: Array | float) -> Any: ...


def formula(function: Callable[..., float | tuple[float, ...]]) -> Formula:
    """Compile a function of numbers for kernels to call. Its arguments and constants are all float32.

    Given numbers, it is inlined. Given any mix of numbers and contiguous planes of one shape,
    it is applied at each pixel, and gives a plane for each number that it returns.
    """
    of_numbers = numba.njit(function, **_OPTIONS)

    def typed(typing: Any, *kinds: Any) -> Any:
        kinds = tuple(kinds[0]) if len(kinds) == 1 and isinstance(kinds[0], types.BaseTuple) else kinds
        callee = typing.resolve_value_type(of_numbers)
        inner = callee.get_call_type(typing, (types.float32,) * len(kinds), {})
        arguments = types.StarArgTuple.from_types(kinds)

        def at_pixel(context: Any, builder: Any, values: Any, index: Any = None) -> Any:
            numbers = [
                _number(context, builder, *argument, index) for argument in zip(values, kinds, strict=True)
            ]
            return context.get_function(callee, inner)(builder, numbers)

        def once(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            return at_pixel(context, builder, cgutils.unpack_tuple(builder, packed[0]))

        def everywhere(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            first = context.make_array(kinds[planes[0]])(context, builder, values[planes[0]])
            sized = _PLANE(types.UniTuple(types.intp, 2))
            results = [
                context.compile_internal(builder, _blank, sized, [first.shape]) for _ in range(count or 1)
            ]
            targets = [context.make_array(_PLANE)(context, builder, result).data for result in results]
            with cgutils.for_range(builder, first.nitems) as loop:
                found = at_pixel(context, builder, values, loop.index)
                for value, target in zip(
                    cgutils.unpack_tuple(builder, found) if count else [found], targets, strict=True
                ):
                    builder.store(value, builder.gep(target, [loop.index]))
            return context.make_tuple(builder, signature.return_type, results) if count else results[0]

        planes = [position for position, kind in enumerate(kinds) if isinstance(kind, types.Array)]
        count = len(inner.return_type) if isinstance(inner.return_type, types.BaseTuple) else 0
        if not planes:
            return inner.return_type(arguments), once
        if all((kinds[position].ndim, kinds[position].layout) == (2, "C") for position in planes):
            return (types.UniTuple(_PLANE, count) if count else _PLANE)(arguments), everywhere
        return None

    return cast(Formula, extending.intrinsic(typed))


def _number(context: Any, builder: Any, value: Any, kind: Any, index: Any) -> Any:
    """A plane's pixel at a flat index, or a number itself, as float32."""
    if isinstance(kind, types.Array):
        pixel = builder.gep(context.make_array(kind)(context, builder, value).data, [index])
        value, kind = context.unpack_value(builder, kind.dtype, pixel), kind.dtype
    return context.cast(builder, value, kind, types.float32)


def _blank(shape: tuple[int, int]) -> Field:
    return np.empty(shape, np.float32)
