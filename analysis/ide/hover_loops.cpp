#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ide/hover_parts.h"
#include "analysis/ide/loops.h"
#include "analysis/ide/markdown.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::ide {
namespace {

bool has(const std::vector<Loop>& loops, const ir::Var& var) {
  return llvm::any_of(loops, [&](const Loop& loop) { return loop.var == var; });
}

std::string marked(const ir::Expr& expr) { return expr.is(ir::Op::Int) ? to_string(expr) : code(to_string(expr)); }

std::string kind_of(const Loop& loop) {
  static constexpr std::array kKinds = {"serial", "parallel", "vectorized", "unrolled"};
  return loop.kind == ir::LoopKind::Thread ? "bound to " + code(loop.thread)
                                           : kKinds.at(static_cast<size_t>(loop.kind));
}

std::string heading(const Loop& loop) {
  return concat(loop.reduces ? "**reduce loop** " : "**loop** ", code(loop.var.name()), " · ",
                describe_range(loop.range));
}

/// "`i_0` (4), `i_1` (32)".
std::string listed(const std::vector<Loop>& loops) {
  return join(loops, ", ",
              [](const Loop& loop) { return concat(code(loop.var.name()), " (", marked(loop.range.extent), ")"); });
}

bool renumbers(const Derivation& step) {
  return (step.primitive == "split" || step.primitive == "fuse") && !step.from.empty();
}

std::string fate_of(const Derivation& ending) {
  if (!renumbers(ending)) return "removed by " + ending.primitive;
  return concat(ending.primitive == "split" ? "split" : "fused", " into ", listed(ending.to));
}

/// ", which is 28 too many": of a split that leaves a remainder.
std::string excess_of(const Derivation& step) {
  if (step.primitive != "split") return "";
  arith::Interval covered = arith::Interval::point(1);
  for (const Loop& part : step.to) covered = covered * arith::bounds_of(part.range.extent);
  const std::optional<int64_t> whole = step.from[0].range.extent.as_int();
  return covered.is_point() && whole && covered.lo > *whole ? concat(", which is ", covered.lo - *whole, " too many")
                                                            : "";
}

/// The steps that led to the loop, the latest first.
std::string lineage_of(const ir::Var& var, const std::vector<Derivation>& steps) {
  std::vector<Loop> ancestors = {{var}};
  std::string text;
  for (const Derivation& step : llvm::reverse(steps)) {
    std::vector<Loop> made = step.to;
    std::erase_if(made, [&](const Loop& loop) { return !has(ancestors, loop.var); });
    if (made.empty()) continue;
    if (renumbers(step)) {
      text += concat("\n- ", listed(step.from), " ", fate_of(step), excess_of(step));
      llvm::append_range(ancestors, step.from);
    } else {
      text += concat("\n- ", step.primitive, " made ",
                     join(made, ", ", [](const Loop& loop) { return code(loop.var.name()); }));
    }
  }
  return text.empty() ? "" : "\n\nIt comes from:" + text;
}

std::optional<Derivation> ending_of(const ir::Var& var, const std::vector<Derivation>& steps) {
  const auto found = llvm::find_if(steps, [&](const Derivation& step) { return has(step.from, var); });
  return found != steps.end() ? std::optional(*found) : std::nullopt;
}

/// What the rest of the schedule does to the loop.
std::string outlook_of(Loops& loops, const Loop& now, tvm::Moment end) {
  if (const std::optional<Derivation> ending = ending_of(now.var, loops.derivations(now.var, end))) {
    return concat("\n\nLater it is ", fate_of(*ending), ".");
  }
  const std::optional<Loop> last = loops.find(now.var, end);
  std::vector<std::string> changes;
  if (last && describe_range(last->range) != describe_range(now.range))
    changes.push_back("has " + describe_range(last->range));
  if (last && kind_of(*last) != kind_of(now)) changes.push_back("is " + kind_of(*last));
  return changes.empty() ? "" : concat("\n\nLater it ", join(changes, " and "), ".");
}

std::string describe_loop(const File& file, const ir::Var& var, tvm::Moment moment, bool briefly) {
  Loops loops(file);
  const std::optional<Loop> loop = loops.find(var, moment);
  const std::vector<Derivation> past = loops.derivations(var, moment);
  if (const std::optional<Derivation> ending = ending_of(var, past)) {
    const Loop& former = *llvm::find_if(ending->from, [&](const Loop& each) { return each.var == var; });
    return concat(heading(former), " · gone: it was ", fate_of(*ending));
  }
  if (!loop) return "";
  const std::string head = concat(heading(*loop), " · ", kind_of(*loop));
  return briefly ? head : head + lineage_of(var, past) + outlook_of(loops, *loop, end_of(file, moment));
}

/// A loop or an iterator as the function's text has it.
std::string describe_written(const ir::Function& function, const ir::Var& var) {
  static constexpr std::array kKinds = {"spatial", "reduce", "scan", "opaque"};
  std::string text;
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* loop = stmt.as<ir::For>(); loop != nullptr && loop->var == var) {
      text = concat(heading(loop_of(*loop)), " · ", kind_of(loop_of(*loop)));
    }
    const auto* block = stmt.as<ir::Block>();
    if (block == nullptr) return;
    for (const ir::BlockIter& iter : block->iters) {
      if (iter.var != var) continue;
      text = concat("**iterator** ", code(var.name()), " of ", code(block->label.name()), " · ",
                    describe_range(iter.domain), " · ", kKinds.at(static_cast<size_t>(iter.kind)), " · bound to ",
                    code(to_string(iter.value)));
    }
  });
  return text;
}

}  // namespace

std::string describe_range(const ir::Range& range) {
  return concat("extent ", marked(range.extent), range.min.is_int(0) ? "" : " from " + marked(range.min));
}

std::string describe_variable(const File& file, const ir::Var& var, std::optional<tvm::Moment> moment, bool briefly) {
  std::string text = moment ? describe_loop(file, var, *moment, briefly) : "";
  // In a function's text, it is as its first schedule finds it.
  for (size_t track = 0; text.empty() && track < file.analysis.trace->tracks.size(); ++track) {
    text = describe_loop(file, var, {track, 0}, briefly);
  }
  for (const Finished& finished : all_finished(file)) {
    if (text.empty()) text = describe_written(finished.checked->unscheduled, var);
  }
  return text;
}

}  // namespace heddle::ide
