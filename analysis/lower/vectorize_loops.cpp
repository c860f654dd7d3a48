#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edges.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;

namespace {

constexpr int kVectorBytes = 16;

bool has_load(const Expr& root) {
  return contains(root, [](const Expr& expr) { return expr.is(Op::Load); });
}

/// Makes vectors of `width` lanes out of the iterations of `lane`. A result that is none means that it cannot be done.
///
/// Every vector access is contiguous and aligned, so a lane touches only elements of its own residue, and no lane
/// depends on another. The one exception, a load that all lanes share from a buffer that they write, is refused.
class Vectorizer {
 public:
  Vectorizer(Var lane, int width, Stmt body) : lane_(std::move(lane)), width_(width), body_(std::move(body)) {}

  /// `facts` has the lane's range.
  Stmt run(const Facts& facts) {
    bool shares_written = false;
    walk_exprs(body_, [&](const Expr& expr) {
      shares_written = shares_written || has_effects(expr) || !expr.type().is_scalar() ||
                       (expr.is(Op::Load) && !uses(expr, lane_) && writes(body_, expr.buffer()));
    });
    return shares_written ? Stmt() : visit(body_, facts);
  }

  /// What must hold for the vector statements to do what the scalar ones do.
  Expr precondition() const { return all_of(assumed_); }

 private:
  Expr at(const Expr& expr, int lane) const { return substitute(expr, {{lane_, lane}}); }

  Stmt visit(const Stmt& stmt, const Facts& facts) {
    if (const auto* store = stmt.as<Store>()) {
      const Expr index = vector_index(store->buffer, store->indices[0], facts);
      const Expr value = index.defined() ? vector(store->value, facts) : Expr();
      return value.defined() ? Store{store->buffer, {index}, broadcast(value, width_), store->origin} : Stmt();
    }
    if (const auto* branch = stmt.as<If>(); branch != nullptr && uses(branch->condition, lane_)) {
      const Expr condition = for_all_lanes(branch->condition, facts);
      if (!condition.defined()) return {};
      if (condition.is_true()) return visit(branch->then_body, facts);
      return visit(If{condition, branch->then_body, branch->else_body, branch->origin}, facts);
    }
    bool failed = stmt.kind() != StmtKind::Seq && stmt.kind() != StmtKind::If && stmt.kind() != StmtKind::For &&
                  stmt.kind() != StmtKind::Let;
    for_each_expr(stmt, [&](const Expr& expr) { failed = failed || uses(expr, lane_); });
    const Stmt result = map_children(stmt, [&](const Stmt& child) {
      const Stmt vectorized = failed ? Stmt() : visit(child, access::facts_inside(stmt, child, facts));
      failed = !vectorized.defined();
      return failed ? child : vectorized;
    });
    return failed ? Stmt() : result;
  }

  Expr vector_index(const Buffer& buffer, const Expr& index, const Facts& facts) const {
    if (buffer->type.bits < 8 || buffer->type.bytes() * width_ > kVectorBytes) return {};
    const std::optional<Expr> stride = arith::stride_in(index, lane_, facts);
    if (!stride || !stride->is_int(1)) return {};
    const Expr base = arith::simplify(at(index, 0), facts);
    if (!arith::evidently(eq(floor_mod(base, width_), 0), facts)) return {};
    return ramp(base, int_literal(1, base.type()), width_);
  }

  /// A scalar stays one.
  Expr vector(const Expr& expr, const Facts& facts) {
    if (!uses(expr, lane_)) return expr;
    if (expr.is(Op::Var)) return ramp(int_literal(0, expr.type()), int_literal(1, expr.type()), width_);
    if (expr.is(Op::Let) || expr.type().bytes() * width_ > kVectorBytes) return {};
    if (expr.is(Op::Load)) {
      const Expr index = vector_index(expr.buffer(), expr[0], facts);
      return index.defined() ? load(expr.buffer(), {&index, 1}, expr.origin()) : Expr();
    }
    if (expr.is(Op::IfThenElse)) return vector_choice(expr, facts);
    std::vector<Expr> operands;
    for (const Expr& operand : expr.operands()) {
      const Expr lanes = vector(operand, facts);
      if (!lanes.defined()) return {};
      operands.push_back(broadcast(lanes, width_));
    }
    const Type type = expr.type().with_lanes(width_);
    if (expr.is(Op::Cast)) return cast(type, operands[0]);
    return expr.is(Op::Call) ? call(expr.name(), type, operands, expr.origin()) : with_operands(expr, operands);
  }

  Expr vector_choice(const Expr& choice, const Facts& facts) {
    // The side that reads memory is the usual one; the other is padding.
    const bool swapped = !has_load(choice[1]) && has_load(choice[2]);
    const Expr condition = for_all_lanes(swapped ? arith::simplify(logical_not(choice[0]), facts) : choice[0], facts);
    Expr usual = condition.defined() ? vector(choice[swapped ? 2 : 1], facts) : Expr();
    if (!usual.defined() || condition.is_true()) return usual;
    const Expr padding = vector(choice[swapped ? 1 : 2], facts);
    return padding.defined() ? if_then_else(condition, broadcast(usual, width_), broadcast(padding, width_)) : Expr();
  }

  /// The part of the condition on which the lanes agree. The rest is assumed to hold in each of them.
  Expr for_all_lanes(const Expr& condition, const Facts& facts) {
    std::vector<Expr> agreed;
    for (const Expr& part : conjuncts(condition)) {
      if (!uses(part, lane_)) {
        agreed.push_back(part);
      } else if (!is_pure(part) || uses_inner(part)) {
        return {};
      } else if (const Expr first = at(part, 0); lanes_agree(part, facts)) {
        agreed.push_back(arith::simplify(first, facts));
      } else {
        assume_in_all_lanes(part);
      }
    }
    return all_of(agreed);
  }

  bool lanes_agree(const Expr& condition, const Facts& facts) const {
    if (!is_monotone(condition, lane_)) return false;
    return equal(arith::simplify(at(condition, 0), facts), arith::simplify(at(condition, width_ - 1), facts));
  }

  void assume_in_all_lanes(const Expr& condition) {
    const int step = is_monotone(condition, lane_) ? width_ - 1 : 1;
    for (int lane = width_ - 1; lane >= 0; lane -= step) assumed_.push_back(at(condition, lane));
  }

  /// Whether the expression uses a variable that the body defines, so that it cannot be tested ahead of the body.
  bool uses_inner(const Expr& expr) const {
    return contains(body_, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>()) return uses(expr, let->var);
      const auto* loop = stmt.as<For>();
      return loop != nullptr && uses(expr, loop->var);
    });
  }

  Var lane_;
  int width_;
  Stmt body_;
  std::vector<Expr> assumed_;
};

Stmt unrolled(const Var& var, const Range& range, const Stmt& body, Origin origin) {
  return For{.var = var, .range = range, .kind = LoopKind::Unrolled, .body = body, .origin = origin};
}

/// The loop as vectors of `width` lanes, or none.
Stmt in_vectors(const For& loop, int width, const Facts& outside) {
  const Type type = loop.var.type();
  const Var group = loop.var.fresh();
  const Range groups = range_to(int_literal(*loop.range.extent.as_int() / width, type));
  const bool is_whole = groups.extent.is_int(1);
  const Facts facts = is_whole ? outside : outside.with_range(group, groups);

  const Var lane = is_whole ? loop.var : Var("lane", type);
  const Range lanes = range_to(int_literal(width, type));
  const Facts inside = facts.with_range(lane, lanes);
  Stmt body = loop.body;
  if (!is_whole || !loop.range.min.is_int(0)) {
    const Expr first = is_whole ? loop.range.min : loop.range.min + group * width;
    body = simplify_statements(substitute(body, {{loop.var, first + lane}}), inside);
  }

  Vectorizer vectorizer(lane, width, body);
  Stmt result = vectorizer.run(inside);
  if (!result.defined()) return {};
  const Expr full = arith::simplify(vectorizer.precondition(), facts);
  if (full.is_false()) return {};
  if (!full.is_true()) result = If{full, result, unrolled(lane, lanes, body, loop.origin), loop.origin};
  return is_whole ? result : unrolled(group, groups, result, loop.origin);
}

Stmt vectorized(const For& loop, const Facts& facts) {
  const std::optional<int64_t> extent = loop.range.extent.as_int();
  if (!extent) {
    throw Refusal({.rule = "vectorize-symbolic",
                   .message = concat("the vectorized loop ", quote(loop.var.name()), " has the extent ",
                                     loop.range.extent, ", which is not a constant"),
                   .origin = loop.origin,
                   .help = "split the loop with factors=[None, 4], and vectorize the inner part"});
  }
  int widest = kVectorBytes;
  walk(loop.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>())
      widest = std::min(widest, kVectorBytes / std::max(store->buffer->type.bytes(), 1));
  });
  for (int width = kVectorBytes; width >= 2; width /= 2) {
    if (width > widest || *extent % width != 0 || !is_pure(loop.range.min)) continue;
    if (Stmt result = in_vectors(loop, width, facts); result.defined()) return result;
  }
  return unrolled(loop.var, loop.range, loop.body, loop.origin);
}

bool is_vectorized(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return loop != nullptr && loop->kind == LoopKind::Vectorized;
}

}  // namespace

Stmt vectorize_loops(const Stmt& nest, const Facts& facts) {
  if (!contains(nest, is_vectorized)) return nest;
  const Stmt stmt = map_children(
      nest, [&](const Stmt& child) { return vectorize_loops(child, access::facts_inside(nest, child, facts)); });
  return is_vectorized(stmt) ? vectorized(*stmt.as<For>(), facts) : stmt;
}

}  // namespace heddle::lower
