#pragma once

#include "analysis/rules/catalog.h"

/// The rows of the catalog, and what their examples start with.
namespace heddle::rules {

std::span<const RuleInfo> script_rules();
std::span<const RuleInfo> loop_rules();
std::span<const RuleInfo> block_rules();
std::span<const RuleInfo> program_rules();
std::span<const RuleInfo> speed_rules();

inline constexpr Setting kImports{"The imports", R"py(
import tvm
from tvm import te
from tvm.script import tir as T
)py"};

inline constexpr Setting kPair{"Two stages", R"py(
import tvm
from tvm import te
from tvm.script import tir as T

@T.prim_func
def main(A: T.Buffer((128, 128), "float32"), C: T.Buffer((128, 128), "float32")):
    B = T.alloc_buffer((128, 128), "float32")
    for i, j in T.grid(128, 128):
        with T.block("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2.0
    for i, j in T.grid(128, 128):
        with T.block("C"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vi, vj] = B[vi, vj] + 1.0

sch = tvm.tir.Schedule(main)
b, c = sch.get_block("B"), sch.get_block("C")
i, j = sch.get_loops(b)
)py"};

inline constexpr Setting kSum{"A reduction", R"py(
import tvm
from tvm import te
from tvm.script import tir as T

@T.prim_func
def main(A: T.Buffer((128, 128), "float32"), C: T.Buffer((128,), "float32")):
    S = T.alloc_buffer((128,), "float32")
    for i, k in T.grid(128, 128):
        with T.block("S"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = T.float32(0)
            S[vi] = S[vi] + A[vi, vk]
    for i in range(128):
        with T.block("C"):
            vi = T.axis.spatial(128, i)
            C[vi] = S[vi] / 128.0

sch = tvm.tir.Schedule(main)
total = sch.get_block("S")
i, k = sch.get_loops(total)
)py"};

}  // namespace heddle::rules
