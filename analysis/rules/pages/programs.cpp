// The rules on whole programs.

#include <array>

#include "analysis/rules/pages/pages.h"

namespace heddle::rules {
namespace {

using enum Severity;

// clang-format off
constexpr std::array kRules = std::to_array<RuleInfo>({
    {"changes-result", Error, "An output comes out differently than without the schedule",
     "TVM trusts the labels `S` and `R`, and checks little else. Heddle compares what each output is computed from "
     "before and after the schedule, and names an element that differs. `heddle run --replay` shows it happen.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((4, 4), "int32"), H: T.Buffer((1,), "int32")):
    for i, j in T.grid(4, 4):
        with T.block("H"):
            vi, vj = T.axis.remap("RR", [i, j])
            with T.init():
                H[0] = 0
            H[0] = H[0] * 3 + A[vi, vj]
sch = tvm.tir.Schedule(main)
i, j = sch.get_loops("H")
sch.reorder(j, i)
)py"},
    {"data-race", Error, "Threads touch the same element, and nothing orders them",
     "Two threads, blocks or iterations of a parallel loop reach one element, and one of them writes it. TVM puts "
     "barriers only around shared memory. Storing the same value is no race.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((64,), "float32"), S: T.Buffer((1,), "float32")):
    for i in T.parallel(64):
        S[0] = S[0] + A[i]
)py"},
    {"out-of-bounds", Error, "An access is outside its buffer",
     "Each index must stay within its own dimension. The witness is an iteration at which one does not. If the "
     "unscheduled program has the fault at only some sizes, it is a warning.",
     &kImports, R"py(
A = te.placeholder((64,), name="A")
B = te.compute((64,), lambda i: A[i + 1] - A[i], name="B")
te.create_prim_func([A, B])
)py"},
    {"uninitialized-read", Error, "An output is computed from memory that nothing has written",
     "A buffer is unwritten each time that its allocation is entered, and lowering allocates it in the innermost "
     "loop around its uses. An unwritten value must reach no output, address or branch.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((64,), "float32"), S: T.Buffer((1,), "float32")):
    total = T.alloc_buffer((1,), "float32")
    for i in range(64):
        total[0] = total[0] + A[i]
    S[0] = total[0]
)py"},
    {"index-overflow", Error, "An index or extent does not fit its type",
     "TVM computes an index in the type of the shapes, which is int32 unless they are given as `T.int64`. What only "
     "large symbolic sizes exceed is left to the launcher.",
     &kImports, R"py(
A = te.placeholder((50000,), name="A")
B = te.compute((50000,), lambda i: A[i * 48271 % 50000], name="B")
te.create_prim_func([A, B])
)py"},
    {"division-by-zero", Error, "A simulated kernel divides by zero",
     "`check` finds it in an index, and `run` anywhere in integer arithmetic.",
     &kImports, R"py(
A = te.placeholder((64,), name="A")
B = te.compute((64,), lambda i: A[63 // i], name="B")
te.create_prim_func([A, B])
)py"},
    {"unbound-kernel", Error, "A stage of a GPU program has no loop bound to a block or thread",
     "Each outermost loop nest becomes a kernel, and needs a loop bound to blockIdx or threadIdx. Bind one, or "
     "inline or attach the stage.",
     &kPair, R"py(
sch.bind(i, "blockIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"launch-limit", Error, "A block or a grid is larger than CUDA launches",
     "A block has at most 1,024 threads, and 64 along z. A grid has at most 65,535 blocks along y and z.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
sch.bind(i, "threadIdx.y")
sch.bind(j, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"shared-limit", Error, "A block needs more shared memory than it can have",
     "The scope \"shared\" holds 48 KiB, and \"shared.dyn\" as much as the architecture has. A cache is as large as "
     "what one iteration of the loop that it is attached to needs.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
block, row = sch.split(i, factors=[1, None])
sch.bind(block, "blockIdx.x")
sch.compute_at(sch.cache_read(b, 0, "shared"), block)
tvm.build(sch.mod, target="cuda")
)py"},
    {"thread-extent-mismatch", Error, "Loops of different extents are bound to one axis in one kernel",
     "A kernel is launched with one extent for each axis. Split the loops so that the parts bound to one axis are "
     "equally long.",
     &kPair, R"py(
sch.reverse_compute_at(c, i)
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
sch.bind(sch.split(sch.get_loops(c)[-1], factors=[None, 32])[1], "threadIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"axis-bound-twice", Error, "A loop and one around it are bound to the same axis",
     "Both then have the same value, so only the iterations on the diagonal run. Fuse them, or use two axes.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
sch.bind(i, "blockIdx.x")
sch.bind(j, "blockIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"divergent-barrier", Error, "Only some threads of a block reach a barrier",
     "A barrier goes between a write of shared memory and another thread's read of it. Under a condition that "
     "differs between threads, the kernel may hang. Guard the two statements separately.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((24,), "float32"), B: T.Buffer((24,), "float32")):
    S = T.alloc_buffer((24,), "float32", scope="shared")
    for t in T.thread_binding(32, "threadIdx.x"):
        if t < 24:
            S[t] = A[t]
            B[t] = S[23 - t]
tvm.build(main, target="cuda")
)py"},
    {"warp-extent", Error, "The extent of threadIdx.x is not a constant that divides a warp",
     "A buffer in the scope \"warp\" lies in the registers of the lanes along threadIdx.x, so those must be within "
     "one warp. The tensor cores need all 32.",
     &kPair, R"py(
sch.reverse_compute_at(c, i)
sch.set_scope(b, 0, "warp")
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
sch.bind(sch.get_loops(c)[-1], "threadIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"warp-access", Error, "An access to warp memory cannot be made from registers and shuffles",
     "A read of another lane's element is a shuffle: both lanes must be active, and all lanes must ask for the same "
     "register. Likewise, all lanes must give a tensor-core call the same tile.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
    W = T.alloc_buffer((32,), "float32", scope="warp")
    for t in T.thread_binding(32, "threadIdx.x"):
        W[t] = A[t]
        if t < 31:
            B[t] = W[t + 1]
tvm.build(main, target="cuda")
)py"},
    {"invalid-fragment", Error,
     "A tensor-core call has a shape, type, stride or address that the hardware does not take",
     "A buffer in a \"wmma.\" scope can be used only by wmma intrinsics, in whole tiles. The memory that they load "
     "and store needs aligned rows.",
     &kPair, R"py(
sch.reverse_compute_at(c, i)
sch.set_scope(b, 0, "wmma.accumulator")
sch.bind(i, "blockIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
    {"vectorize-symbolic", Error, "The extent of a vectorized loop is not a constant",
     "Split the loop by a constant, and vectorize the inner part.",
     &kImports, R"py(
A = te.placeholder((te.var("n"),), name="A")
B = te.compute(A.shape, lambda i: A[i] + 1, name="B")
sch = tvm.tir.Schedule(te.create_prim_func([A, B]))
sch.vectorize(sch.get_loops("B")[0])
tvm.build(sch.mod, target="llvm")
)py"},
    {"vector-width", Error, "TVM has no vector of that type and width for the target",
     "The usual width for CUDA is 16 bytes: 4 of float32, 8 of float16 or 16 of int8. Split the loop, and vectorize "
     "the inner part.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
sch.bind(i, "threadIdx.x")
sch.vectorize(sch.split(j, factors=[None, 16])[1])
tvm.build(sch.mod, target="cuda")
)py"},
    {"unsupported", Error, "The CUDA back end or the simulator cannot express a construct",
     "This is a limit of `heddle build` or `heddle run`, and no fault of the script. The message names the "
     "construct."},
    {"misaligned-access", Error, "A simulated vector access is not aligned",
     "A vector must start at a multiple of its size. `heddle run` reports one that does not, at which a GPU would "
     "stop the kernel."},
    {"runaway-loop", Error, "A simulated loop does not end",
     "`heddle run` gives up on a loop, or on a whole kernel, after a counted number of operations."},
});
// clang-format on

}  // namespace

std::span<const RuleInfo> program_rules() { return kRules; }

}  // namespace heddle::rules
