"""How this project compiles functions with numba."""

import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic

OUR_PACKAGES = ("uavradio_env", "rme_models", "agents")

INLINING = {"forceinline": True, "error_model": "numpy"}

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, allocates: bool = True) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible.

    There is no `fastmath`: with it, freshly compiled and cached code round differently.
    """
    # Numba names its cache after the function, and notices changes to that one file only.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _MendingCache(function)
    return compiled


class _MendingCache(FunctionCache):
    """A power cut or a full disk can leave a cache file empty or cut off. It is compiled anew."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (EOFError, pickle.UnpicklingError):
            return self.flush()


def in_place(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to the arrays it slices."""
    return kernel(function, allocates=False)


def inlined(function: Function) -> Function:
    """For small helpers in a kernel's inner loop, where a call would cost more than their work."""
    return numba.njit(**INLINING)(function)


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """In a kernel: begin to bring an address, such as `array.ctypes.data`, into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return numba.void(address), generate


@cache
def _fingerprint(name: str) -> int:
    """Of a module's source, and of the constants and compiled code that it has imported."""
    module = sys.modules[name]
    parts = [Path(module.__file__ or "").read_bytes()]
    for key, value in list(vars(module).items()):
        if isinstance(value, int | float | tuple | np.number | np.dtype) and key.isupper():
            # A function's address differs in every process.
            parts.append(re.sub(r" at 0x\w+", "", repr(value)).encode())
        elif isinstance(value, ModuleType | Dispatcher) or hasattr(value, "is_compiled"):
            other = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if other != name and other.partition(".")[0] in OUR_PACKAGES:
                parts.append(b"%d" % _fingerprint(other))
    return zlib.crc32(b"".join(parts))
