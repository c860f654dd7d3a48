#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "codegen/error.h"
#include "codegen/expand.h"
#include "codegen/sim/compiler.h"
#include "codegen/sim/operations.h"

namespace heddle::codegen::sim {

Compiler::Compiler(const Options& options, const Bindings& bindings, Origin origin)
    : options_(options), origin_(origin) {
  for (const auto& [var, value] : bindings) values_[var] = {literal(value, var.type())};
}

Register Compiler::declare_index(const ir::Var& var, std::string name, int64_t extent) {
  const Register index = assembler_.variable();
  if (var.defined()) {
    values_[var] = {Value::in(index, {0, std::max<int64_t>(extent - 1, 0)})};
    witness_.emplace_back(std::move(name), index);
  }
  return index;
}

Code Compiler::finish(const ir::Stmt& body) && {
  statement(body);
  return std::move(assembler_).finish();
}

uint32_t Compiler::site(std::string_view rule, std::function<std::string(int64_t)> describe) {
  return assembler_.add_site({rule, origin_, std::move(describe), witness_});
}

void Compiler::require(const Value& condition, uint32_t site, const Value& shown) {
  if (condition.is_constant() && condition.constant != 0) return;
  assembler_.emit(
      {.opcode = Opcode::Require, .a = assembler_.place(condition), .b = assembler_.place(shown), .site = site});
}

Compiler::Lanes Compiler::control(const ir::Expr& expr) { return lanes(expr, ir::is_pure(expr)); }

Value Compiler::jittered(const Value& value, ir::Type type, Rounding least) {
  if (options_.rounding < least) return value;
  return Value::in(assembler_.compute({.opcode = Opcode::Jitter, .type = type, .a = assembler_.place(value)}));
}

Value Compiler::result_of_call(std::string_view name, const Value& result, ir::Type type) {
  constexpr auto kExact = std::to_array<std::string_view>(
      {"abs", "ceil", "copysign", "floor", "fmod", "ldexp", "nearbyint", "nextafter", "reinterpret", "round", "trunc"});
  return type.is_float() && !llvm::is_contained(kExact, name) ? jittered(result, type, Rounding::Loose) : result;
}

void Compiler::decide(const Value& value) {
  if (!options_.is_watched || value.is_constant()) return;
  assembler_.emit({.opcode = Opcode::Decide, .a = assembler_.place(value), .site = site("uninitialized-read", nullptr)},
                  0);
}

void Compiler::guarded(const Value& condition, llvm::function_ref<void()> then_body,
                       llvm::function_ref<void()> else_body) {
  if (condition.is_constant()) {
    if (const auto chosen = condition.constant != 0 ? then_body : else_body) chosen();
    return;
  }
  const Register selector = assembler_.place(condition);
  const Assembler::Fragment then_code = assembler_.scope(then_body);
  assembler_.branch(selector, then_code, else_body ? assembler_.scope(else_body) : Assembler::Fragment());
}

void Compiler::statement(const ir::Stmt& stmt) {
  if (!stmt.defined()) return;
  const llvm::SaveAndRestore<Origin> place(origin_, stmt.origin().or_else(origin_));
  const auto condition_of = [&](const ir::Expr& condition) {
    if (!condition.type().is_scalar()) unsupported("there is no code for a branch on a vector", origin_);
    Value value = control(condition).front();
    decide(value);
    return value;
  };
  switch (stmt.kind()) {
    case ir::StmtKind::For:
      return loop(*stmt.as<ir::For>());
    case ir::StmtKind::While:
      return repeat(*stmt.as<ir::While>());
    case ir::StmtKind::Store:
      return store(*stmt.as<ir::Store>());
    case ir::StmtKind::Barrier:
      return barrier(*stmt.as<ir::Barrier>());
    case ir::StmtKind::Attr:
      return statement(stmt.as<ir::Attr>()->body);
    case ir::StmtKind::Block: {
      const ir::Block& node = *stmt.as<ir::Block>();
      return guarded(condition_of(predicate_of(node)), [&] { block(node); });
    }
    case ir::StmtKind::If: {
      const ir::If& node = *stmt.as<ir::If>();
      return guarded(
          condition_of(node.condition), [&] { statement(node.then_body); }, [&] { statement(node.else_body); });
    }
    case ir::StmtKind::Seq:
      for (const ir::Stmt& child : stmt.as<ir::Seq>()->stmts) statement(child);
      return;
    case ir::StmtKind::Let: {
      const ir::Let& node = *stmt.as<ir::Let>();
      values_[node.var] = control(ir::cast(node.var.type(), node.value));
      return statement(node.body);
    }
    case ir::StmtKind::Allocate:
      declare_buffer(stmt.as<ir::Allocate>()->buffer, true);
      return statement(stmt.as<ir::Allocate>()->body);
    case ir::StmtKind::Evaluate: {
      const ir::Expr& value = stmt.as<ir::Evaluate>()->value;
      if (const std::optional<lower::MatrixOp> op = lower::as_matrix_op(value)) return matrix(*op);
      if (has_effects(value)) control(value);
      return;
    }
    case ir::StmtKind::Assert: {
      const ir::Assert node = *stmt.as<ir::Assert>();
      const auto describe = [node](int64_t) {
        return concat(node.condition, " does not hold", node.message.empty() ? "" : ": " + quote(node.message));
      };
      return require(condition_of(node.condition), site("assertion-failed", describe));
    }
  }
}

void Compiler::block(const ir::Block& block) {
  Value is_first = Value::of(1);
  bool is_later = false;
  for (const ir::BlockIter& iter : block.iters) {
    const Value value = lanes(ir::cast(iter.var.type(), iter.value), true).front();
    values_[iter.var] = {value};
    if (iter.kind != ir::IterKind::Reduce || !block.init.defined()) continue;
    const Value start = index(iter.domain.min);
    is_later = is_later || value.range.lo > start.range.hi;
    if (!is_later) is_first = assembler_.multiply(is_first, test(ir::Op::Eq, ir::kInt64, value, start));
  }
  for (const ir::Buffer& buffer : block.allocations) declare_buffer(buffer, true);
  for (const ir::Match& matched : block.matches) match(matched);
  if (!is_later) guarded(is_first, [&] { statement(block.init); });
  statement(block.body);
}

void Compiler::barrier(const ir::Barrier& barrier) {
  if (options_.subject == Subject::Placed) return;
  if (options_.subject == Subject::Function) {
    unsupported("it has barriers, so running its loops in order is not what it means", origin_);
  }
  const bool is_warp = is_warp_barrier(barrier.scope, origin_);
  const auto describe = [is_warp](int64_t count) {
    return concat(count_of(count, "thread"), " of the ", is_warp ? "warp" : "block", " will never reach this barrier");
  };
  assembler_.emit(
      {.opcode = is_warp ? Opcode::WarpBarrier : Opcode::Barrier, .site = site("divergent-barrier", describe)});
}

}  // namespace heddle::codegen::sim
