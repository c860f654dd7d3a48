#include <unordered_set>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/script/tvm/builder.h"

namespace heddle::tvm {
namespace {

/// Walks a function with the variables and buffers that are in scope.
class UnboundFinder {
 public:
  std::optional<std::string> find(const ir::Function& function) {
    for (const ir::Param& param : function.params) {
      define(param.var.node());
      if (param.buffer.defined()) define_with_sizes(param.buffer);
    }
    visit(function.body);
    return found_;
  }

 private:
  void define(const void* name) {
    if (in_scope_.insert(name).second) order_.push_back(name);
  }

  void leave(size_t count) {
    for (; order_.size() > count; order_.pop_back()) in_scope_.erase(order_.back());
  }

  void define_with_sizes(const ir::Buffer& buffer) {
    const auto define_vars = [&](const ir::Expr& expr) {
      for (const ir::Var& var : ir::vars_of(expr)) define(var.node());
    };
    define(&*buffer);
    for (const ir::Expr& extent : buffer->shape) define_vars(extent);
    for (const ir::Expr& stride : buffer->strides) define_vars(stride);
    define_vars(buffer->elem_offset);
  }

  void allocate(const ir::Buffer& buffer) {
    for (const ir::Expr& extent : buffer->shape) visit(extent);
    define(&*buffer);
  }

  void use(const void* name, const std::string& text) {
    if (!found_ && !in_scope_.contains(name)) found_ = text;
  }

  void visit(const ir::Expr& expr) {
    if (!expr.defined()) return;
    const size_t outside = order_.size();
    if (expr.is(ir::Op::Var)) use(expr.node(), expr.name());
    if (expr.is(ir::Op::Load) || expr.is(ir::Op::Pointer)) use(&*expr.buffer(), expr.buffer()->name);
    if (expr.is(ir::Op::Let)) define(expr[0].node());
    for (const ir::Expr& operand : expr.operands()) visit(operand);
    leave(outside);
  }

  void enter(const ir::Block& block) {
    visit(block.predicate);
    for (const ir::BlockIter& iter : block.iters) visit(iter.value);
    for (const ir::BlockIter& iter : block.iters) define(iter.var.node());
    for (const ir::Buffer& buffer : block.allocations) allocate(buffer);
    for (const ir::Match& match : block.matches) define_with_sizes(match.buffer);
  }

  void visit(const ir::Stmt& stmt) {
    const size_t outside = order_.size();
    if (const auto* block = stmt.as<ir::Block>()) enter(*block);
    ir::for_each_expr(stmt, [&](const ir::Expr& expr) { visit(expr); });
    if (const auto* loop = stmt.as<ir::For>()) define(loop->var.node());
    if (const auto* let = stmt.as<ir::Let>()) define(let->var.node());
    if (const auto* allocation = stmt.as<ir::Allocate>()) allocate(allocation->buffer);
    if (const auto* store = stmt.as<ir::Store>()) use(&*store->buffer, store->buffer->name);
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { visit(child); });
    leave(outside);
  }

  std::unordered_set<const void*> in_scope_;
  std::vector<const void*> order_;
  std::optional<std::string> found_;
};

}  // namespace

void require_bound(Run& run, const ir::Function& function) {
  if (const std::optional<std::string> name = UnboundFinder().find(function)) {
    throw Unmodelled(run.opaque(concat(quote(*name), " is used where nothing defines it")));
  }
}

}  // namespace heddle::tvm
