"""The product of small float32 matrices, for kernels.

BLAS would start threads of its own, and numba neither keeps a block of sums in registers nor fuses
a multiplication with an addition. So the innermost loop is given to numba as vector instructions.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from uavradio_env.compiled.jit import inlined

LANES = 16  # six rows of so many sums fill the registers of AVX2


@inlined
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Set `out` (m, n) to `left` (m, k) times `right` (k, n). A further row of `right` is a bias.

    Shapes are not checked. The rows of `right` and of `out` must each be contiguous, m must be even
    and at least 4, and n a multiple of LANES. Further columns of `right` are left out.
    """
    depth, last = left.shape[1], len(right) - 1
    for top in range(0, len(out), 6):
        for first in range(0, out.shape[1], LANES):
            if top + 6 <= len(out):
                _six_rows(left, right, out, top, first, depth, last)
            else:
                _four_rows(left, right, out, len(out) - 4, first, depth, last)


def _block_of(height: int) -> Any:
    """The part of `multiply` that fills `height` rows from `top`, in LANES columns from `first`."""
    vector = ir.VectorType(ir.FloatType(), LANES)
    zeros, first_lane = vector(None), ir.VectorType(ir.IntType(32), LANES)(None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(matrix: int, row: Any, col: Any, of: Any = vector) -> Any:
            kind = signature.args[matrix]
            array = context.make_array(kind)(context, builder, arguments[matrix])
            entry = cgutils.get_item_pointer(context, builder, kind, array, [row, col])
            return builder.bitcast(entry, of.as_pointer())

        left, right, out = range(3)
        top, first, depth, last = arguments[3:]
        last_row = builder.load(address(right, last, first), align=4)
        bias = builder.select(builder.icmp_signed("==", last, depth), last_row, zeros)
        rows = [builder.add(top, top.type(row)) for row in range(height)]
        sums = [cgutils.alloca_once_value(builder, bias) for _ in rows]
        kind = ir.FunctionType(vector, [vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        with cgutils.for_range(builder, depth) as loop:
            lanes = builder.load(address(right, loop.index, first), align=4)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(address(left, row, loop.index, ir.FloatType()))
                factors = builder.insert_element(zeros, factor, top.type(0))
                factors = builder.shuffle_vector(factors, zeros, first_lane)
                builder.store(builder.call(fused, [factors, lanes, builder.load(total)]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), address(out, row, first), align=4)

    @intrinsic
    def block(
        typing: Any, left: Any, right: Any, out: Any, top: Any, first: Any, depth: Any, last: Any
    ) -> Any:
        if {left.dtype, right.dtype, out.dtype} != {numba.float32}:
            raise TypeError("The matrices of `multiply` must be float32.")
        return numba.void(left, right, out, *[numba.intp] * 4), generate

    return block


_six_rows, _four_rows = _block_of(6), _block_of(4)
