#include "analysis/access/accesses.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::access {
namespace {

using arith::Facts;
using ir::Expr;
using ir::Op;

class AccessWalker {
 public:
  explicit AccessWalker(llvm::function_ref<void(const Access&)> visit) : visit_(visit) {}

  void walk(const ir::Stmt& stmt, const Facts& facts) {
    path_.push_back(stmt);
    if (const auto* block = stmt.as<ir::Block>()) {
      walk(block->predicate, facts);
      for (const ir::BlockIter& iter : block->iters) {
        if (ir::contains(iter.value, is_access)) walk(iter.value, facts.assuming(block->predicate));
      }
    } else {
      ir::for_each_expr(stmt, [&](const Expr& expr) { walk(expr, facts); });
    }
    if (const auto* store = stmt.as<ir::Store>()) {
      report(AccessKind::Write, store->buffer, store->indices, facts, store->origin);
    }
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { walk(child, facts_inside(stmt, child, facts)); });
    path_.pop_back();
  }

 private:
  static bool is_access(const Expr& expr) { return expr.is(Op::Load) || expr.is(Op::Pointer); }

  void walk(const Expr& expr, const Facts& facts) {
    if (!ir::contains(expr, is_access)) return;
    if (expr.is(Op::Call) && expr.name() == "address_of" && expr.operands().size() == 1 && expr[0].is(Op::Load)) {
      for (const Expr& index : expr[0].operands()) walk(index, facts);
      report(AccessKind::Opaque, expr[0].buffer(), {}, facts, expr[0].origin());
      return;
    }
    for (size_t i = 0; i < expr.operands().size(); ++i) {
      const llvm::SaveAndRestore<Expr> side(selected_, selected_at_operand(expr, i, facts));
      walk(expr[i], facts_at_operand(expr, i, facts));
    }
    if (expr.is(Op::Load)) report(AccessKind::Read, expr.buffer(), expr.operands(), facts, expr.origin());
    if (expr.is(Op::Pointer)) report(AccessKind::Opaque, expr.buffer(), {}, facts, expr.origin());
  }

  /// `and` and `or` skip their second operand, as they do in the CUDA that is emitted.
  static Facts facts_at_operand(const Expr& expr, size_t index, const Facts& facts) {
    if (index == 0 || !ir::contains(expr[index], is_access)) return facts;
    if (expr.is(Op::Let)) return index == 2 ? facts.with_value(expr[0].var(), expr[1]) : facts;
    if (expr.is(Op::And) || (expr.is(Op::IfThenElse) && index == 1)) return facts.assuming(expr[0]);
    if (expr.is(Op::Or) || expr.is(Op::IfThenElse)) return facts.assuming(ir::logical_not(expr[0]));
    return facts;
  }

  Expr selected_at_operand(const Expr& expr, size_t index, const Facts& facts) const {
    if (!expr.is(Op::Select) || index == 0 || !expr[0].type().is_scalar()) return selected_;
    const Expr test = arith::simplify(expr[0], facts);
    const auto makes_vector = [&](const ir::Stmt& stmt) {
      const auto* loop = stmt.as<ir::For>();
      return loop != nullptr && loop->kind == ir::LoopKind::Vectorized && ir::uses(test, loop->var);
    };
    if (llvm::any_of(path_, makes_vector)) return selected_;
    const Expr side = index == 1 ? expr[0] : ir::logical_not(expr[0]);
    return selected_.defined() ? ir::logical_and(selected_, side) : side;
  }

  void report(AccessKind kind, const ir::Buffer& buffer, std::span<const Expr> indices, const Facts& facts,
              Origin origin) {
    Access access{.kind = kind,
                  .buffer = buffer,
                  .facts = facts,
                  .path = path_,
                  .origin = origin.or_else(path_.back().origin()),
                  .selected = selected_};
    for (const Expr& index : indices) access.indices.push_back(arith::simplify(index, facts));
    visit_(access);
  }

  llvm::function_ref<void(const Access&)> visit_;
  ir::Path path_;
  Expr selected_;
};

}  // namespace

void for_each_access(const ir::Stmt& root, const Facts& facts, llvm::function_ref<void(const Access&)> visit) {
  if (root.defined()) AccessWalker(visit).walk(root, facts);
}

}  // namespace heddle::access
