#include "codegen/sim/slice.h"

#include <gmock/gmock.h>

#include "analysis/driver/analyze.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "codegen/inspect.h"
#include "codegen/sim/simulate.h"

namespace heddle::codegen {
namespace {

constexpr std::string_view kStages = R"(import tvm
from tvm import te
A = te.placeholder((41, 12), name="A")
B = te.placeholder((12, 36), name="B")
P = te.compute((40, 12), lambda i, k: A[i, k] + A[i + 1, k], name="P")
k = te.reduce_axis((0, 12), name="k")
C = te.compute((40, 36), lambda i, j: te.sum(P[i, k] * B[k, j], axis=k), name="C")
D = te.compute((40, 36), lambda i, j: te.max(C[i, j], 0.0) + B[0, 35 - j], name="D")
sch = tvm.tir.Schedule(te.create_prim_func([A, B, D]))
i, j = sch.get_loops(sch.get_block("D"))
i0, i1 = sch.split(i, [None, 6])
j0, j1 = sch.split(j, [None, 4])
sch.reorder(i0, j0, i1, j1)
)";

constexpr std::array kSchedules = {
    "sch.vectorize(j1)\n",
    "sch.compute_at(sch.get_block('C'), sch.fuse(i0, j0))\nsch.set_scope(sch.get_block('C'), 0, 'local')\n",
    R"(sch.compute_at(sch.get_block("C"), j1)
sch.compute_at(sch.get_block("P"), j0)
sch.set_scope(sch.get_block("P"), 0, "shared")
sch.set_scope(sch.get_block("C"), 0, "local")
sch.bind(i0, "blockIdx.y")
sch.bind(j0, "blockIdx.x")
sch.bind(i1, "threadIdx.x")
)"};

driver::Checked checked(const std::string& schedule) {
  return driver::analyze(Source("a.py", std::string(kStages) + schedule), {}).entries.at(0).functions.at(0);
}

double operations_of(const lower::Program& program) {
  double total = 0;
  for (const lower::Kernel& kernel : program.kernels) total += cost_of(sim::compile_kernel(kernel, {})).operations;
  return total;
}

TEST(Slice, GivesItsElementAsAWholeRunDoesForAPartOfTheWork) {
  for (const char* schedule : kSchedules) {
    const driver::Checked function = checked(schedule);
    const lower::Program& program = function.lowered.program.value();
    const Array whole = run(function.unscheduled, program, {.outputs = {"D"}}).outputs.at(0);
    for (const Patch& patch : {Patch{2, {0, 0}, {2, 3}}, Patch{2, {39, 35}, {1, 1}}, Patch{2, {17, 6}, {1, 2}}}) {
      const lower::Program cut = sim::slice(program, {}, patch).value();
      const RunResult part =
          run(sim::slice(function.unscheduled, {}, patch).value(), cut, {.outputs = {"D"}, .only = patch});
      EXPECT_EQ(part.status, RunResult::Status::Matches) << schedule;
      const int64_t offset = patch.first[0] * 36 + patch.first[1];
      EXPECT_EQ(read_element(part.outputs.at(0).bytes.data(), offset, ir::kFloat32).real,
                read_element(whole.bytes.data(), offset, ir::kFloat32).real);
      EXPECT_LT(operations_of(cut) * 20, operations_of(program)) << schedule;
    }
  }
}

TEST(Sample, SimulatesOnlyAPartOfALongRun) {
  const driver::Checked function = checked(kSchedules[2]);
  const lower::Program& program = function.lowered.program.value();
  const RunResult part = run(function.unscheduled, program, {.sample_operations = 1e4});
  EXPECT_EQ(part.status, RunResult::Status::Matches);
  EXPECT_THAT(part.compared, testing::AllOf(testing::Gt(0), testing::Lt(part.elements)));
  EXPECT_EQ(run(function.unscheduled, program, {.outputs = {"D"}, .sample_operations = 1e4}).compared, 40 * 36);
}

TEST(Sample, FindsAWrongEdgeAndAnyUnwrittenElement) {
  const driver::Checked function = checked(kSchedules[2]);
  const lower::Program& program = function.lowered.program.value();
  const Array right = run(function.unscheduled, program, {.outputs = {"D"}}).outputs.at(0);
  const auto launched = [&](int64_t position, double value) {
    const Launcher launcher = [&](const sim::Bindings& /*scalars*/, std::span<std::vector<uint8_t>> memories) {
      const std::vector<uint8_t> poisoned = std::exchange(memories[2], right.bytes);
      write_element(memories[2].data(), position, ir::kFloat32,
                    value == 0 ? read_element(poisoned.data(), 0, ir::kFloat32)
                               : Scalar{.real = read_element(right.bytes.data(), position, ir::kFloat32).real * value});
    };
    return run(function.unscheduled, program, {.launcher = launcher, .sample_operations = 1e4});
  };
  const RunResult agreed = launched(0, 1);
  EXPECT_EQ(agreed.status, RunResult::Status::Matches);
  EXPECT_LT(agreed.compared * 10, agreed.elements);
  EXPECT_THAT(launched(0, 1.5).mismatch.value().index, testing::ElementsAre(0, 0));
  EXPECT_THAT(launched(40 * 36 - 1, 1.5).mismatch.value().index, testing::ElementsAre(39, 35));
  EXPECT_THAT(to_string(launched(17 * 36 + 6, 0).mismatch.value()), testing::StartsWith("D[17, 6] is unwritten"));
}

TEST(Slice, ShowsAWrongResultThatIsTooLongToCompare) {
  const driver::Checked right = checked("sch.compute_at(sch.get_block('C'), j1)\n");
  ir::Function other = right.unscheduled;
  other.body =
      ir::rewrite_exprs(other.body, [](const ir::Expr& expr) { return expr.is(ir::Op::Max) ? expr + 1 : expr; });
  const InspectOptions small{.run = {.max_operations = 1e4}, .sample_operations = 1e3, .max_operations = 1e3};
  const Inspection agreed = inspect(right.unscheduled, right.lowered, small);
  EXPECT_FALSE(agreed.fault);
  EXPECT_THAT(agreed.gaps, testing::Contains(testing::HasSubstr("the result could not be checked")));
  EXPECT_THAT(inspect(other, right.lowered, small).fault.value().message, testing::StartsWith("D[0, 0] is "));
}

}  // namespace
}  // namespace heddle::codegen
