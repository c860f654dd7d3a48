#include "analysis/script/tvm/trace.h"

#include <gmock/gmock.h>

#include "analysis/driver/analyze.h"

namespace heddle::driver {
namespace {

using testing::ElementsAre;

constexpr const char* kScript = R"(import tvm
from tvm import te
A = te.placeholder((96,), name="A")
B = te.compute((96,), lambda i: A[i] + 1, name="B")
for width in [8, 32]:
    sch = tvm.tir.Schedule(te.create_prim_func([A, B]))
    (whole,) = sch.get_loops("B")
    outer, inner = sch.split(whole, [None, width])
s = te.create_schedule(B.op)
rows, lanes = s[B].split(B.op.axis[0], factor=4)
)";

TEST(Trace, HasEachVisitOfEachCall) {
  const Analysis analysis = analyze(Source("a.py", kScript), {.traces = true});
  std::vector<std::tuple<std::string, size_t, size_t, size_t>> calls;
  for (const tvm::MethodCall& call : analysis.trace->calls)
    calls.emplace_back(call.method, call.before.track, call.before.steps, call.steps_after);
  using Call = decltype(calls)::value_type;
  EXPECT_THAT(calls, ElementsAre(Call("get_loops", 0, 0, 0), Call("split", 0, 0, 1), Call("get_loops", 1, 0, 0),
                                 Call("split", 1, 0, 1), Call("split", 2, 0, 1)));
  EXPECT_EQ(analysis.trace->tracks.at(2).te_states.size(), 2);
}

TEST(Trace, TellsWhatANameWasGiven) {
  const Source source("a.py", kScript);
  const Analysis analysis = analyze(source, {.traces = true});
  std::vector<std::string> given;
  for (const tvm::Sighting& sighting : analysis.trace->sightings) {
    const std::string name(source.text(sighting.origin));
    if (sighting.is_assignment && std::holds_alternative<schedule::LoopHandle>(sighting.things[0]))
      given.push_back(name + std::to_string(sighting.moment->steps));
  }
  EXPECT_THAT(given, ElementsAre("whole0", "outer1", "inner1", "whole0", "outer1", "inner1"));
}

TEST(Cancellation, EndsAnAnalysis) {
  const std::atomic<bool> raised = true;
  EXPECT_THROW(analyze(Source("a.py", kScript), {.cancellation = Cancellation(raised)}), Cancelled);
}

}  // namespace
}  // namespace heddle::driver
