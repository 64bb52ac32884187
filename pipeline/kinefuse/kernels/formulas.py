"""Arithmetic that is written for one pixel, and runs over whole planes in one vectorised pass.

Unlike an array expression, a formula can branch, keep names for its steps, and give several planes.
"""

import ast
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast, get_args, overload

import numpy as np
from numba import extending, types

from kinefuse.arrays import Array, Field
from kinefuse.kernels.compiled import OPTIONS

_OPTIONS = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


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
    narrowed = functools.cache(lambda: _narrowed(function))
    results = len(get_args(function.__annotations__["return"])) or 1

    def compiled(*arguments: Any) -> Any:
        return function(*arguments)

    def implementation(*kinds: Any) -> Callable[..., Any] | None:
        if all(kind == types.float32 for kind in kinds):
            return narrowed()
        if any(isinstance(kind, types.Array) and (kind.ndim, kind.layout) != (2, "C") for kind in kinds):
            return None
        return _caller(compiled, [isinstance(kind, types.Array) for kind in kinds], results)

    extending.overload(compiled, jit_options=_OPTIONS, strict=False)(implementation)
    return compiled


def _caller(of_numbers: Callable[..., Any], are_planes: Sequence[bool], results: int) -> Callable[..., Any]:
    """Casts each argument to float32, and loops over the planes. numba needs each one spelt out."""
    names, outputs = [f"a{n}" for n in range(len(are_planes))], [f"out{n}" for n in range(results)]
    numbers = (
        f"f32({name}{'.flat[i]' * is_plane})" for name, is_plane in zip(names, are_planes, strict=True)
    )
    call = f"of_numbers({', '.join(numbers)})"
    body = [f"return {call}"]
    if any(are_planes):
        body = [
            *(f"{output} = empty({names[are_planes.index(True)]}.shape, f32)" for output in outputs),
            f"for i in range(out0.size): {', '.join(f'{output}.flat[i]' for output in outputs)} = {call}",
            f"return {', '.join(outputs)}",
        ]
    scope: dict[str, Any] = {
        "__name__": __name__,
        "of_numbers": of_numbers,
        "f32": np.float32,
        "empty": np.empty,
    }
    exec("\n    ".join([f"def caller({', '.join(names)}):", *body]), scope)
    return cast(Callable[..., Any], scope["caller"])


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
    defined: dict[str, Callable[..., Any]] = {}
    exec(compile(module, function.__code__.co_filename, "exec"), names, defined)
    return defined[function.__name__]
