#include <algorithm>
#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/te/refusal.h"
#include "analysis/te/translate.h"

namespace heddle::te {
namespace {

void check_bind(const ir::Buffer& tensor, const ir::Buffer& buffer, Origin origin) {
  const auto may_equal = [](const ir::Expr& a, const ir::Expr& b) { return !arith::evidently(ir::ne(a, b)); };
  if (tensor->type == buffer->type &&
      std::equal(tensor->shape.begin(), tensor->shape.end(), buffer->shape.begin(), buffer->shape.end(), may_equal)) {
    return;
  }
  const auto describe = [](const ir::Buffer& some) {
    return concat(quote(some->name), " is ", some->type, " (", join(some->shape, ", "), ")");
  };
  throw refusal("type-mismatch", concat("the tensor ", describe(tensor), ", and its buffer ", describe(buffer)),
                origin);
}

}  // namespace

ir::Param parameter_for(const ir::Buffer& buffer) {
  return {ir::Var("var_" + buffer->name, ir::kHandle, buffer->origin), buffer};
}

void add_free_scalars(ir::Function& function) {
  std::unordered_set<ir::Var> known;
  const auto define = [&](const ir::Buffer& buffer) {
    for (const auto* exprs : {&buffer->shape, &buffer->strides}) {
      for (const ir::Expr& expr : *exprs)
        llvm::for_each(ir::vars_of(expr), [&](const ir::Var& var) { known.insert(var); });
    }
    if (buffer->elem_offset.is(ir::Op::Var)) known.insert(buffer->elem_offset.var());
  };
  for (const ir::Param& param : function.params) {
    known.insert(param.var);
    if (param.buffer.defined()) define(param.buffer);
  }
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* loop = stmt.as<ir::For>()) known.insert(loop->var);
    if (const auto* let = stmt.as<ir::Let>()) known.insert(let->var);
    if (const auto* block = stmt.as<ir::Block>()) {
      for (const ir::BlockIter& iter : block->iters) known.insert(iter.var);
      for (const ir::Match& match : block->matches) define(match.buffer);
    }
  });
  ir::walk_exprs(function.body, [&](const ir::Expr& expr) {
    if (expr.is(ir::Op::Let)) known.insert(expr[0].var());
  });
  ir::walk_exprs(function.body, [&](const ir::Expr& expr) {
    if (expr.is(ir::Op::Var) && known.insert(expr.var()).second) function.params.push_back({.var = expr.var()});
  });
}

Signature make_signature(std::string name, std::span<const Parameter> parameters, const Binds& binds, Origin origin) {
  Signature signature{.head = {.name = std::move(name), .origin = origin}};
  for (const auto& [tensor, buffer] : binds) {
    check_bind(tensor.buffer(), buffer, origin);
    signature.buffers[tensor.buffer()] = buffer;
  }
  std::vector<ir::Param>& params = signature.head.params;
  for (const Parameter& parameter : parameters) {
    ir::Param param;
    if (const auto* tensor = std::get_if<Tensor>(&parameter)) {
      param = parameter_for(signature.buffers.try_emplace(tensor->buffer(), tensor->buffer()).first->second);
    } else if (const auto* buffer = std::get_if<ir::Buffer>(&parameter)) {
      param = parameter_for(*buffer);
    } else {
      param.var = std::get<ir::Var>(parameter);
    }
    const auto is_same = [&](const ir::Param& old) {
      return old.var == param.var || (old.buffer.defined() && old.buffer == param.buffer);
    };
    if (llvm::any_of(params, is_same)) {
      const std::string& twice = param.buffer.defined() ? param.buffer->name : param.var.name();
      throw refusal("invalid-argument", concat(quote(twice), " is among the arguments twice"), origin);
    }
    params.push_back(std::move(param));
  }
  return signature;
}

std::vector<Parameter> default_parameters(const Schedule& schedule) {
  std::vector<ir::Buffer> states;
  for (const StageId id : schedule.stages()) {
    for (const Tensor& state : schedule[id].op->scan.state) states.push_back(state.buffer());
  }
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  for (const StageId id : schedule.stages()) {
    const Operation& op = *schedule[id].original;
    if (op.is_placeholder() ? llvm::is_contained(states, op.outputs[0]) : !schedule[id].is_output) continue;
    for (size_t i = 0; i < op.outputs.size(); ++i)
      (op.is_placeholder() ? inputs : outputs).emplace_back(Tensor{&op, i});
  }
  inputs.insert(inputs.end(), outputs.begin(), outputs.end());
  return inputs;
}

Signature guessed_signature(const Schedule& schedule) {
  Signature signature = make_signature("main", default_parameters(schedule), {}, schedule.origin());
  signature.is_guessed = true;
  return signature;
}

}  // namespace heddle::te
