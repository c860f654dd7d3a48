/// `vector-width`: a vectorized loop needs a vector that TVM's CUDA back end does not have, so the build fails.
///
/// TVM leaves a statement scalar if a guard or a choice in it depends on the lane, or if it makes an opaque call. Then
/// any width will do. Heddle's own kernels cut a loop into the vectors that there are.

#include <algorithm>
#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"
#include "analysis/rules/pages/pages.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

// clang-format off
constexpr std::array kVectorWidthPages = std::to_array<RuleInfo>({
    {"vector-width", Severity::Error, "TVM has no vector of that type and width for the target",
     "The usual width for CUDA is 16 bytes: 4 of float32, 8 of float16 or 16 of int8. Split the loop, and vectorize "
     "the inner part.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
sch.bind(i, "threadIdx.x")
sch.vectorize(sch.split(j, factors=[None, 16])[1])
tvm.build(sch.mod, target="cuda")
)py"},
});
// clang-format on

using arith::Facts;
using ir::Expr;
using ir::Op;
using ir::Stmt;

/// These releases cannot write out the indices of more than four lanes.
constexpr Releases kShortRamps = Releases::between(10, 24);
constexpr int64_t kLongestRamp = 4;

/// Found by building with TVM 0.26. Empty for a type that is not looked at.
std::vector<int64_t> widths_of(ir::Type type) {
  if (type.is_bool() || type.bits == 64) return {2, 3, 4};
  if (type.is_float() && type.bits == 16) return {2, 4, 6, 8};
  if (type.bits == 16 || type.bits == 32) return {2, 3, 4, 6, 8};
  if (type.is_integer() && type.bits == 8) return {2, 3, 4, 8, 16};
  return {};
}

bool is_vectorized(const Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  return loop != nullptr && loop->kind == ir::LoopKind::Vectorized && loop->range.extent.as_int().value_or(0) > 1;
}

/// Looks at one vectorized loop, and keeps the gravest fault.
class Inspector {
 public:
  Inspector(const ir::For& loop, State& state) : loop_(loop), lanes_(*loop.range.extent.as_int()), state_(state) {}

  std::optional<Fault> run(const Facts& facts) && {
    const ir::Path inner = ir::find_path(loop_.body, is_vectorized);
    if (!inner.empty()) {
      const ir::Var& var = inner.back().as<ir::For>()->var;
      report(concat("has the vectorized loop ", quote(var.name()), " inside it, and TVM has no vectors of vectors"),
             "fuse the two loops, or unroll the outer one");
      fault_->loops.push_back(var);
      fault_->only_on_gpu = false;
    } else if (lanes_ != 2 && lanes_ != 4) {
      visit(loop_.body, facts.with_range(loop_.var, loop_.range));
    }
    return std::move(fault_);
  }

 private:
  bool varies(const Expr& expr) const { return ir::uses(expr, loop_.var); }

  void report(const std::string& problem, std::string help, Releases releases = Releases::all()) {
    if (fault_ && releases.within(fault_->releases)) return;
    fault_ = {.diagnostic = {.rule = "vector-width",
                             .message = concat("the vectorized loop ", quote(loop_.var.name()), " ", problem),
                             .origin = loop_.origin,
                             .help = std::move(help)},
              .key = loop_.var.name(),
              .loops = {loop_.var},
              .only_on_gpu = true,
              .only_in_tvm = true,
              .releases = releases};
  }

  void visit(const Stmt& stmt, const Facts& facts) {
    if (const auto* store = stmt.as<ir::Store>()) return visit_store(*store, facts);
    bool stays_scalar = stmt.kind() == ir::StmtKind::While || stmt.kind() == ir::StmtKind::Allocate;
    ir::for_each_expr(stmt, [&](const Expr& expr) { stays_scalar = stays_scalar || varies(expr); });
    if (stays_scalar) return;
    ir::for_each_child(stmt, [&](const Stmt& child) { visit(child, access::facts_inside(stmt, child, facts)); });
  }

  void visit_store(const ir::Store& store, const Facts& facts) {
    const auto keeps_scalar = [&](const Expr& expr) {
      return !expr.type().is_scalar() || (expr.is(Op::IfThenElse) && varies(expr[0]));
    };
    const Expr written = ir::load(store.buffer, store.indices);
    if (ir::has_effects(store.value) || ir::contains(store.value, keeps_scalar) ||
        ir::contains(written, keeps_scalar)) {
      return;
    }
    const Expr target = arith::simplify(written, facts);
    if (!varies(target)) return;
    visit_value(target, facts, false);
    visit_value(arith::simplify(store.value, facts), facts, true);
  }

  void visit_value(const Expr& expr, const Facts& facts, bool is_read) {
    if (!varies(expr)) return;
    require(expr.type(), "");
    if (expr.is(Op::Load)) return check_addresses(expr, facts, is_read);
    for (const Expr& operand : expr.operands()) visit_value(operand, facts, is_read);
  }

  void require(ir::Type type, const std::string& purpose) {
    const std::vector<int64_t> widths = widths_of(type);
    if (widths.empty() || llvm::is_contained(widths, lanes_)) return;
    report(concat("needs ", type, "x", lanes_, purpose, ", but TVM's vectors of ", type, " for CUDA have ",
                  join(std::span(widths).first(widths.size() - 1), ", "), " or ", widths.back(), " lanes"),
           concat("split the loop by ", std::min<int64_t>(16 / type.bytes(), widths.back()),
                  ", and vectorize the inner part"));
  }

  /// An access that is not one aligned run goes element by element, through a vector of its indices.
  void check_addresses(const Expr& access, const Facts& facts, bool is_read) {
    const std::vector<Expr> strides = lower::strides_of(access.buffer());
    Expr offset = ir::int_literal(0, ir::kInt64);
    for (size_t i = 0; i < strides.size(); ++i) offset = offset + ir::cast(ir::kInt64, access[i]) * strides[i];
    const int64_t stride = arith::stride_in(offset, loop_.var, facts).value_or(Expr()).as_int().value_or(0);
    if (stride == 0 || (stride == 1 && !(is_read && is_misaligned(offset, access.buffer(), facts)))) return;
    const std::string name = quote(access.buffer()->name);
    const std::string why = stride == 1 ? concat(name, ", which is not aligned to the vector")
                                        : concat(name, ", which is ", stride, " elements apart from lane to lane");
    require(ir::kInt32, concat(" to index ", why));
    if (lanes_ <= kLongestRamp) return;
    report(concat("has ", lanes_, " lanes, but TVM ", kShortRamps, " takes at most ", kLongestRamp, " for ", why),
           concat("split the loop by ", kLongestRamp, ", and vectorize the inner part"), kShortRamps);
  }

  /// Only of an argument is it certain where TVM takes it to start.
  bool is_misaligned(const Expr& offset, const ir::Buffer& buffer, const Facts& facts) const {
    const Expr first = ir::substitute(offset, {{loop_.var, loop_.range.min}});
    return ir::is_parameter(state_.function(), buffer) &&
           state_.prover().prove(ir::eq(ir::floor_mod(first, lanes_), 0), facts).refuted();
  }

  const ir::For& loop_;
  int64_t lanes_;
  State& state_;
  std::optional<Fault> fault_;
};

}  // namespace

const Pages kVectorPages = kVectorWidthPages;

Faults check_vector_widths(State& state) {
  if (!ir::contains(state.function().body, is_vectorized) || !state.lowered().placed) return {};
  const ir::Function& placed = *state.lowered().placed;
  Faults faults;
  ir::walk(placed.body, [&](const Stmt& stmt) {
    if (!is_vectorized(stmt)) return;
    const ir::Path path = ir::find_path(placed.body, ir::loop_over(stmt.as<ir::For>()->var),
                                        [&](const Stmt& other) { return other.same(stmt); });
    std::optional<Fault> fault = Inspector(*stmt.as<ir::For>(), state).run(access::facts_at(placed, path));
    if (fault) faults.push_back(*std::move(fault));
  });
  return faults;
}

}  // namespace heddle::rules
