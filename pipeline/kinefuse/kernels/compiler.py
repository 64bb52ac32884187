"""Our two changes to numba's compiler. They apply to our kernels alone."""

import functools
from types import UnionType
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, compiler_machinery, ir, pythonapi, untyped_passes


def compiler_options(narrowed: type | UnionType) -> dict[str, Any]:
    """For code whose literals and globals of the `narrowed` types are float32.

    Otherwise one `0.5` turns a float32 expression into float64, which halves its speed.
    """

    @compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
    class Narrow(compiler_machinery.FunctionPass):  # type: ignore[misc]
        _name = f"kinefuse: {narrowed} as float32"

        def __init__(self) -> None:
            super().__init__()

        def run_pass(self, state: Any) -> bool:
            for block in state.func_ir.blocks.values():
                for line in block.find_insts(ir.Assign):
                    value = line.value.value if isinstance(line.value, ir.Const | ir.Global) else None
                    if isinstance(value, narrowed):
                        line.value = ir.Const(np.float32(line.value.value), line.loc)
            return True

    class Compiler(compiler.CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            context = self.state.targetctx  # a copy, made for this function
            context.get_python_api = functools.partial(_UninterruptedReturns, context)
            passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(Narrow, untyped_passes.InlineInlinables)
            passes.finalize()
            return [passes]

    return {"pipeline_class": Compiler, "error_model": "numpy", "fastmath": True, "no_cfunc_wrapper": True}


class _UninterruptedReturns(pythonapi.PythonAPI):  # type: ignore[misc]
    """Hands a kernel's result to Python without running any Python code.

    numba's way runs some for each array and named tuple. A Ctrl-C that came during the kernel
    is raised there, where nothing checks for it, and the process crashes.
    """

    _constants: Any = None  # set while a result is being converted

    def from_native_return(self, kind: Any, value: Any, constants: Any) -> Any:
        self._constants = constants
        result = super().from_native_return(kind, value, constants)
        self._constants = None
        return result

    def from_native_value(self, kind: Any, value: Any, constants: Any = None) -> Any:
        if not (self._constants and isinstance(kind, types.BaseNamedTuple)):
            return super().from_native_value(kind, value, constants)
        plain = super().from_native_value(types.BaseTuple.from_types(kind.types), value, constants)
        construct = self.serialize_object(functools.partial(tuple.__new__, kind.instance_class))
        named = self.call_function_objargs(construct, [plain])
        self.decref(plain)
        return named

    def serialize_object(self, thing: Any) -> Any:
        if not self._constants:
            return super().serialize_object(thing)
        return self._constants.read_const(self._constants.add_const(thing))

    def unserialize(self, pointer: Any) -> Any:
        if not self._constants:
            return super().unserialize(pointer)
        self.incref(pointer)
        return pointer
