"""A shorter way through Numba, for loops over arrays of numbers.

Numba optimises every function and makes machine code of it, and then does both again inside each of its callers. Here
an `inner` function is only translated to LLVM's language, and the function that Python calls is optimised once, with
all that it needs. Nothing here changes how other code in the process is compiled.

This leans on Numba's interface for custom pipelines, and on a few methods of its code libraries that are not public.
tests/learn/test_compiling.py shows quickly whether a new release of Numba still suits it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from llvmlite import binding as llvm
from numba.core import compiler, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rmlearn.learn.compiling.lowering import ShortLowering

Function = TypeVar("Function", bound=Callable[..., Any])

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    ShortLowering,
    typed_passes.NoPythonBackend,
)
"""The others rewrite closures, array expressions and exceptions, or release references."""


class ShortPipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        if self.state.library is None:
            self.state.library = _OptimisedOnce(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        self.state.typingctx = _RememberingTypes(self.state.typingctx)
        passes = PassManager("short")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _RememberingTypes:
    """Stands in for Numba's typing context, which tries every overload of an operator anew each time it meets one."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: Any) -> Any:
        """Numba would take its own `min` and `max` through all its passes, once for each pair of types."""
        return self._context.resolve_value_type(_smaller if value is min else _larger if value is max else value)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return _signature(self._context, function, tuple(arguments), tuple(dict(keywords).items()))


@cache
def _signature(context: Any, function: Any, arguments: tuple[Any, ...], keywords: tuple[tuple[str, Any], ...]) -> Any:
    return context.resolve_function_type(function, arguments, dict(keywords))


class _OptimisedOnce(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        """Unrolled loops would double the machine code, and most of these are too short to gain by it."""
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.loop_unrolling, tuning.loop_interleaving = True, False, False
        builder = llvm.create_pass_builder(self.codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _OnlyTranslated(_OptimisedOnce):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def inner(function: Function) -> Function:
    """Lets `compiled` functions call it, with positional arguments. From Python it runs as it is written."""
    translated = cache(lambda arguments: _translated(function, arguments))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else translated(tuple(map(_widened, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)
    vars(function)["py_func"] = function  # Numba's own mark of a compiled function, which `digest` looks for.
    return function


def _widened(kind: Any) -> Any:
    """Otherwise a function is translated once more for each constant, and each width of integer, that it is passed."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else kind


def _translated(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags, target = compiler.Flags(), cpu_target.target_context
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    library = _OnlyTranslated(target.codegen(), function.__qualname__)
    return compiler.compile_extra(
        cpu_target.typing_context, target, function, arguments, None, flags, {}, library, ShortPipeline
    )


@inner
def _smaller(first: float, second: float) -> float:
    return second if second < first else first


@inner
def _larger(first: float, second: float) -> float:
    return second if second > first else first
