#include "codegen/cuda/addresses.h"

#include <bit>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/conditions.h"
#include "analysis/lower/edit.h"

namespace heddle::codegen::cuda {
namespace {

using namespace ir;

/// Each entry of an array that is made ahead of a loop takes a register while the loop runs.
constexpr int64_t kMostEntries = 16;

/// Gets the first element of an access, and may change its buffer too.
using Move = llvm::function_ref<void(Buffer& buffer, Expr& first)>;

/// Moves the statement's own accesses to global and shared memory.
Stmt with_accesses_moved(const Stmt& stmt, Move move) {
  const auto apply = [&](Buffer& buffer, Expr& index) {
    Expr first = index.is(Op::Ramp) ? index[0] : index;
    if (lower::storage_of(buffer) > Storage::Shared || !first.type().is_index()) return;
    move(buffer, first);
    index = index.is(Op::Ramp) ? ramp(first, index[1], index.type().lanes) : first;
  };
  const auto move_load = [&](const Expr& expr) {
    if (!expr.is(Op::Load)) return expr;
    Buffer buffer = expr.buffer();
    Expr index = expr[0];
    apply(buffer, index);
    return load(buffer, {&index, 1}, expr.origin());
  };
  Stmt result = map_exprs(stmt, [&](const Expr& root) { return rewrite(root, move_load); });
  if (result.kind() != StmtKind::Store) return result;
  Store store = *result.as<Store>();
  apply(store.buffer, store.indices[0]);
  return store;
}

bool is_written_out(const For& loop) {
  return loop.kind == LoopKind::Unrolled && loop.range.min.is_int(0) && loop.range.extent.as_int() > 0;
}

/// The variables that a statement defines.
struct Inner {
  explicit Inner(const Stmt& root) {
    walk(root, [&](const Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) (is_written_out(*loop) ? unrolled : others).push_back(loop->var);
    });
    llvm::append_range(others, lower::let_vars(root));
  }

  /// Whether the value is a constant once the loops are unrolled.
  bool decides(const Expr& value) const {
    return !contains(
        value, [&](const Expr& part) { return part.is(Op::Load) || (part.is(Op::Var) && !uses_any(part, unrolled)); });
  }

  std::vector<Var> unrolled;
  std::vector<Var> others;  ///< In no order.
};

/// Takes the divisions out of one loop.
class Hoister {
 public:
  Hoister(const Stmt& loop, const arith::Facts& facts) : loop_(loop), facts_(facts), inner_(loop) {}

  /// `then` is applied to what is left of the loop.
  Stmt run(StmtRewriter then) {
    Stmt result = then(visit(loop_));
    for (const Hoisted& hoisted : llvm::reverse(hoisted_)) {
      if (hoisted.name.is(Op::Var)) {
        result = Let{hoisted.name.var(), hoisted.value, result, loop_.origin()};
        continue;
      }
      Stmt fill = Store{hoisted.name.buffer(), {hoisted.name[0]}, hoisted.value, loop_.origin()};
      for (For over : llvm::reverse(hoisted.loops)) {
        over.body = fill;
        fill = over;
      }
      result = Allocate{hoisted.name.buffer(), sequence({duplicate(fill), result}), loop_.origin()};
    }
    return result;
  }

 private:
  struct Hoisted {
    Expr value;
    Expr name;  ///< A variable, or an entry of an array.
    std::vector<For> loops;
  };

  Stmt visit(const Stmt& stmt) {
    Stmt header = with_accesses_moved(stmt, [&](Buffer& buffer, Expr& first) {
      const Terms terms = split(first, [&](const Expr& term) { return !inner_.decides(term) && stands_still(term); });
      if (const Expr name = hoist(terms.chosen, buffer->name + "_offset"); name.defined()) first = name + terms.rest;
    });
    header = map_exprs(header, [&](const Expr& root) {
      if (stmt.kind() == StmtKind::If) return condition(root);
      return rewrite(root, [&](const Expr& expr) {
        return expr.is(Op::IfThenElse) ? with_operands(expr, std::array{condition(expr[0]), expr[1], expr[2]}) : expr;
      });
    });
    const auto* loop = stmt.as<For>();
    if (loop != nullptr) around_.push_back(loop);
    Stmt result = map_children(header, [&](const Stmt& child) { return visit(child); });
    if (loop != nullptr) around_.pop_back();
    return result;
  }

  /// The compiler keeps a branch for each `&&`, and one predicate for all of a `&`.
  Expr condition(const Expr& whole) {
    if (whole.type() != kBool) return whole;
    Expr still;
    std::vector<Expr> rest;
    for (const Expr& part : conjuncts(whole)) {
      if (stands_still(part)) {
        still = still.defined() ? binary(Op::BitAnd, still, part) : part;
      } else {
        rest.push_back(part);
      }
    }
    const Expr name = still.defined() ? hoist(still, "inside") : Expr();
    return name.defined() ? logical_and(name, all_of(rest)) : whole;
  }

  bool stands_still(const Expr& value) const {
    return !uses_any(value, inner_.others) && lower::is_movable(value, facts_);
  }

  bool is_division(const Expr& expr) const {
    return expr.op() >= Op::Div && expr.op() <= Op::FloorMod && !inner_.decides(expr) &&
           !std::has_single_bit(static_cast<uint64_t>(expr[1].as_int().value_or(0)));
  }

  /// What stands for the value in the loop; none if it is to stay.
  Expr hoist(const Expr& value, const std::string& name) {
    if (!contains(value, [&](const Expr& expr) { return is_division(expr); })) return {};
    std::vector<For> loops;
    Expr entry = 0;
    int64_t entries = 1;
    for (const For* loop : around_) {
      if (!uses(value, loop->var)) continue;
      const int64_t trips = *loop->range.extent.as_int();
      if (trips > kMostEntries / entries) return {};
      loops.push_back(*loop);
      entry = entry * trips + loop->var;
      entries *= trips;
    }
    for (const Hoisted& known : hoisted_) {
      const auto same_loop = [](const For& a, const For& b) { return equal(a.range.extent, b.range.extent); };
      if (equal(known.value, value) && std::equal(loops.begin(), loops.end(), known.loops.begin(), same_loop))
        return known.name;
    }
    const Buffer array({.name = name, .type = value.type(), .shape = {entries}, .scope = "local"});
    hoisted_.push_back({value, loops.empty() ? Var(name, value.type()) : load(array, {&entry, 1}), loops});
    return hoisted_.back().name;
  }

  const Stmt& loop_;
  const arith::Facts& facts_;
  Inner inner_;
  std::vector<const For*> around_;
  std::vector<Hoisted> hoisted_;
};

}  // namespace

Terms split(const Expr& sum, ExprTest test) {
  if (sum.is(Op::Add) || sum.is(Op::Sub)) {
    const Terms a = split(sum[0], test);
    const Terms b = split(sum[1], test);
    return {binary(sum.op(), a.chosen, b.chosen), binary(sum.op(), a.rest, b.rest)};
  }
  if (sum.is(Op::Cast) && sum.type() == kInt64 && sum[0].type() == kInt32) {
    const Terms narrow = split(sum[0], test);
    return {cast(kInt64, narrow.chosen), cast(kInt64, narrow.rest)};
  }
  const Expr zero = int_literal(0, sum.type());
  return test(sum) ? Terms{sum, zero} : Terms{zero, sum};
}

Stmt hoist_divisions(const Stmt& body, const arith::Facts& facts) {
  const auto inside = [&](const Stmt& stmt) {
    return map_children(stmt, [&](const Stmt& child) { return hoist_divisions(child, facts); });
  };
  const auto* loop = body.as<For>();
  return loop == nullptr || is_written_out(*loop) ? inside(body) : Hoister(body, facts).run(inside);
}

Stmt through_windows(const Stmt& stmt, const arith::Facts& facts, std::vector<Window>& windows) {
  if (stmt.kind() != StmtKind::For || !is_written_out(*stmt.as<For>())) return stmt;
  const Inner inner(stmt);
  const auto earlier = std::ssize(windows);
  const auto move = [&](Buffer& buffer, Expr& first) {
    if (llvm::any_of(windows, [&](const Window& known) { return known.pointer == buffer; })) return;
    const Terms terms = split(first, [&](const Expr& term) { return inner.decides(term); });
    if (terms.chosen.as_int() || terms.rest.as_int() || uses_any(terms.rest, inner.unrolled) ||
        uses_any(terms.rest, inner.others) || !lower::is_movable(terms.rest, facts)) {
      return;
    }
    // The compiler knows where a shared array starts, and may take it that no pointer lies before that.
    const arith::Interval starts = arith::bounds_of(terms.rest, facts);
    if (lower::is_shared(buffer) && starts.lo < 0 && starts.lo > INT32_MIN) return;
    auto window = std::find_if(windows.begin() + earlier, windows.end(), [&](const Window& known) {
      return known.buffer == buffer && equal(known.first, terms.rest);
    });
    if (window == windows.end()) {
      BufferInfo info = *buffer;
      info.name += "_at";
      window = windows.insert(window, {Buffer(std::move(info)), buffer, terms.rest});
    }
    buffer = window->pointer;
    const bool is_widened = terms.chosen.is(Op::Cast) && terms.chosen[0].type() == kInt32;
    first = is_widened ? terms.chosen[0] : terms.chosen;
  };
  return rewrite(stmt, [&](const Stmt& each) { return with_accesses_moved(each, move); });
}

}  // namespace heddle::codegen::cuda
