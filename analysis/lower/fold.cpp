#include "analysis/lower/fold.h"

#include <functional>
#include <limits>
#include <utility>

#include <llvm/ADT/STLExtras.h>

#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// The value that `op` leaves its other operand alone with; none if `op` is no reducer.
Expr identity_of(Op op, Type type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case Op::Add:
    case Op::Or:
    case Op::BitOr:
    case Op::BitXor:
      return int_literal(0, type);
    case Op::Mul:
    case Op::And:
      return int_literal(1, type);
    case Op::Max:
      return type.is_float() ? float_literal(-kInfinity, type) : int_literal(type.min_value(), type);
    case Op::Min:
      if (type.kind == TypeKind::UInt) return bit_not(int_literal(0, type));
      return type.is_float() ? float_literal(kInfinity, type) : int_literal(type.max_value(), type);
    default:
      return {};
  }
}

/// Empty unless the statement is nothing but stores.
std::vector<Store> stores_of(const Stmt& body) {
  std::vector<Store> stores;
  for (const Stmt& stmt : statements_of(body)) {
    if (stmt.as<Store>() == nullptr) return {};
    stores.push_back(*stmt.as<Store>());
  }
  return stores;
}

/// With `left` in place of the outputs' elements.
Expr over_left(const Fold& fold, const Expr& root) {
  return rewrite(root, [&](const Expr& expr) -> Expr {
    for (size_t i = 0; expr.is(Op::Load) && i < fold.outputs.size(); ++i) {
      if (expr.buffer() == fold.outputs[i].buffer && equal(expr.operands(), fold.outputs[i].indices))
        return fold.left[i];
    }
    return expr;
  });
}

bool read_starts(Fold& fold, const Stmt& init) {
  const std::vector<Store> stores = init.defined() ? stores_of(init) : fold.outputs;
  if (stores.size() != fold.outputs.size()) return false;
  for (size_t i = 0; i < stores.size(); ++i) {
    const Store& output = fold.outputs[i];
    if (stores[i].buffer != output.buffer || !equal(stores[i].indices, output.indices)) return false;
    fold.starts.push_back(init.defined() ? stores[i].value : load(output.buffer, output.indices, output.origin));
  }
  return true;
}

/// Leaves the fold as it is, unless each result is one operator on its own output.
bool read_operators(Fold& fold) {
  Fold plain = fold;
  for (size_t i = 0; i < fold.results.size(); ++i) {
    const Expr& value = fold.results[i];
    plain.identities[i] = identity_of(value.op(), value.type());
    if (!plain.identities[i].defined()) return false;
    const size_t own = value[0].same(fold.left[i]) ? 0 : 1;
    if (!value[own].same(fold.left[i])) return false;
    if (!fold.terms.empty()) continue;
    plain.terms.push_back(value[1 - own]);
    plain.results[i] = binary(value.op(), fold.left[i], fold.right[i]);
  }
  fold = std::move(plain);
  return true;
}

bool read_selections(Fold& fold) {
  for (size_t i = 0; i < fold.results.size(); ++i) {
    const Expr& result = fold.results[i];
    if (!result.is(Op::Select) || result[1].same(fold.left[i]) == result[2].same(fold.left[i])) return false;
    fold.terms.push_back(result[result[1].same(fold.left[i]) ? 2 : 1]);
  }
  // From the top, since one term may be a part of another.
  const std::function<Expr(const Expr&)> over_right = [&](const Expr& expr) -> Expr {
    const auto term = llvm::find_if(fold.terms, [&](const Expr& some) { return equal(some, expr); });
    return term != fold.terms.end() ? fold.right[term - fold.terms.begin()] : map_operands(expr, over_right);
  };
  for (Expr& result : fold.results) result = over_right(result);
  return true;
}

/// Whether the reducer depends on its operands alone, and the terms do not depend on the outputs.
bool is_closed(const Fold& fold, const Block& block) {
  const auto stands_alone = [&](const Expr& expr) {
    return is_pure(expr) && llvm::none_of(block.iters, [&](const BlockIter& iter) { return uses(expr, iter.var); });
  };
  return llvm::all_of(fold.results, stands_alone) && llvm::all_of(fold.identities, stands_alone) &&
         llvm::none_of(fold.terms, [&](const Expr& term) { return uses_any(term, fold.left); });
}

}  // namespace

std::vector<Expr> Fold::combine(std::span<const Expr> a, std::span<const Expr> b) const {
  VarMap operands;
  for (size_t i = 0; i < results.size(); ++i) {
    operands[left[i]] = a[i];
    operands[right[i]] = b[i];
  }
  return substitute(results, operands);
}

Stmt Fold::step_into(std::span<const Buffer> buffers, const std::vector<Expr>& indices) const {
  const Origin origin = outputs[0].origin;
  std::vector<Expr> own;
  for (const Buffer& buffer : buffers) own.push_back(load(buffer, indices, origin));
  const std::vector<Expr> values = combine(own, terms);
  if (values.size() == 1) return guarded(where, Store{buffers[0], indices, values[0], origin}, origin);
  // Each result may read every accumulator, so all are computed before any is stored.
  std::vector<Var> held;
  std::vector<Stmt> stores;
  for (const Buffer& buffer : buffers) {
    stores.emplace_back(Store{buffer, indices, held.emplace_back("v_" + buffer->name, buffer->type, origin), origin});
  }
  Stmt body = sequence(stores);
  for (size_t i = held.size(); i-- > 0;) body = Let{held[i], values[i], body, origin};
  return guarded(where, body, origin);
}

Stmt store_each(std::span<const Buffer> buffers, const std::vector<Expr>& indices, std::span<const Expr> values) {
  std::vector<Stmt> stores;
  for (size_t i = 0; i < buffers.size(); ++i)
    stores.emplace_back(Store{buffers[i], indices, values[i], buffers[i]->origin});
  return sequence(stores);
}

std::optional<Fold> read_fold(const Block& block) {
  Fold fold{.where = bool_literal(true)};
  Stmt body = block.body;
  if (const auto* branch = block.body.as<If>(); branch != nullptr && !branch->else_body.defined()) {
    fold.where = branch->condition;
    body = branch->then_body;
  }
  std::vector<Let> lets;
  for (; body.as<Let>() != nullptr; body = lets.back().body) lets.push_back(*body.as<Let>());
  fold.outputs = stores_of(body);
  const size_t count = fold.outputs.size();
  if (count == 0 || !block.matches.empty() || !read_starts(fold, block.init)) return std::nullopt;
  for (const Store& output : fold.outputs) {
    if (!output.value.type().is_scalar()) return std::nullopt;
    fold.left.emplace_back("x", output.value.type());
    fold.right.emplace_back("y", output.value.type());
  }

  bool names_terms = lets.size() >= count && block.init.defined();
  for (size_t i = 0; names_terms && i < count; ++i) {
    names_terms = lets[i].var.type() == fold.right[i].type() && !uses_any(over_left(fold, lets[i].value), fold.left);
  }
  VarMap values;
  for (size_t i = 0; i < lets.size(); ++i) {
    const Expr value = over_left(fold, substitute(lets[i].value, values));
    const bool is_term = names_terms && i < count;
    if (is_term && uses_any(value, fold.right)) return std::nullopt;
    if (is_term) fold.terms.push_back(value);
    values[lets[i].var] = is_term ? fold.right[i] : value;
  }
  for (Store& output : fold.outputs) {
    fold.results.push_back(over_left(fold, substitute(std::exchange(output.value, {}), values)));
  }
  fold.identities = fold.starts;
  const bool is_read = read_operators(fold) || names_terms || (block.init.defined() && read_selections(fold));
  return is_read && is_closed(fold, block) ? std::optional(std::move(fold)) : std::nullopt;
}

}  // namespace heddle::lower
