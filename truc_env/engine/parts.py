"""Compiling a function as a part of others, which is several times quicker than to call it.

Numba gives every function machine code of its own, and wrappers for Python and C, and again for
each constant that it is passed. Most of ours are only ever called by compiled code, which needs
none of that: it links their LLVM code into its own, and optimises the whole.
"""

import gc
from typing import Any, NamedTuple

from llvmlite import binding
from numba import types
from numba.core import compiler, typing
from numba.core.caching import CompileResultCacheImpl
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

_ONLY_LLVM = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Library(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Its callers are optimised, once they have linked it in."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class Part(NamedTuple):
    description: Any
    signature: Any
    library: Any

    @property
    def codegen(self) -> Any:
        return self.library.codegen


class PartFormat(CompileResultCacheImpl):
    """How a cache stores parts."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"part-{super().get_filename_base(fullname, abiflags)}"

    def check_cachable(self, cres: Any) -> bool:
        return not cres.library.has_dynamic_globals

    def reduce(self, cres: Any) -> tuple[Any, ...]:
        cres.description.typemap = cres.description.calltypes = None
        return cres.description, cres.signature, cres.library._final_module.as_bitcode()

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        description, signature, bitcode = payload
        library = _Library(target_context.codegen(), description.qualname)
        library._final_module, library._finalized = binding.parse_bitcode(bitcode), True
        return Part(description, signature, library)


class Function(CPUDispatcher):
    """It is Numba's own for a call from Python, and a part for a call from compiled code."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.parts: dict[tuple[Any, ...], Part] = {}
        self.part_cache: Any = self._cache
        self.attributes: tuple[str, ...] = ()  # LLVM's, for its parts

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        """Compiling makes so many objects that looking for garbage would take a tenth of it."""
        collects = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if collects:
                gc.enable()

    @global_compiler_lock
    def get_call_template(self, args: Any, kws: Any) -> tuple[Any, ...]:
        python_signature, args = self._compiler.fold_argument_types(args, kws)
        args = tuple(map(_widened, args))
        if args not in self.parts:
            part = self.part_cache.load_overload(args, self.targetctx) or self._part(args)
            self.targetctx.insert_user_function(part.library, part.description, [part.library])
            self.parts[args] = part
        signatures = [self.parts[args].signature]
        template = typing.make_concrete_template(self.__name__, self.__name__, signatures)
        return template, python_signature, args, {}

    def get_overload(self, sig: Any) -> Any:
        return self.parts[tuple(sig)].library

    def _part(self, args: tuple[Any, ...]) -> Part:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions | _ONLY_LLVM)
        flags.no_compile = True
        library = _Library(self.targetctx.codegen(), self.__name__)
        contexts = self.typingctx, self.targetctx
        made = compiler.compile_extra(*contexts, self.py_func, args, None, flags, {}, library)
        for attribute in self.attributes:
            library.get_function(made.fndesc.llvm_func_name).add_function_attribute(attribute)
        library.finalize()
        self.part_cache.save_overload(args, part := Part(made.fndesc, made.signature, library))
        return part


def _widened(kind: Any) -> Any:
    """One version serves all signed integers, whose arithmetic is 64 bits wide anyway."""
    kind = types.unliteral(kind)
    return types.int64 if kind in (types.int8, types.int16, types.int32) else kind
