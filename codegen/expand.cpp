#include "codegen/expand.h"

#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/lanes.h"
#include "analysis/ir/thread.h"
#include "codegen/error.h"
#include "codegen/scalar.h"

namespace heddle::codegen {
namespace {

using ir::Expr;
using ir::Op;

Expr q_multiply_shift(const Expr& call) {
  const auto wide = [&](const Expr& value) { return cast(ir::kInt64.with_lanes(call.type().lanes), value); };
  const bool is_per_axis = call.operands().size() > 4;
  const Expr left = is_per_axis ? select(ne(wide(call[5]), 0), wide(call[2]), wide(0)) : maximum(wide(call[3]), 0);
  const Expr right = is_per_axis ? wide(call[3]) + wide(call[4]) : maximum(-wide(call[3]), 0) + wide(call[2]);
  const Expr product = binary(Op::ShiftLeft, wide(call[0]), left) * wide(call[1]);
  const Expr half = binary(Op::ShiftRight, binary(Op::ShiftLeft, wide(1), right), 1);
  return cast(call.type(), binary(Op::ShiftRight, product + half, right));
}

bool fits(const ir::Intrinsic& intrinsic, const Expr& call) {
  if (std::ssize(call.operands()) != intrinsic.arity) return false;
  const ir::Type type = call[0].type();
  if (intrinsic.name == "reinterpret") {
    return type.bits == call.type().bits && type.lanes == call.type().lanes && !type.is_bool();
  }
  if (intrinsic.name == "nextafter" && type.bits < 32) return false;
  if (intrinsic.domain == ir::Intrinsic::Domain::Float && !type.is_float()) return false;
  if (intrinsic.domain == ir::Intrinsic::Domain::Integer && !type.is_integer()) return false;
  return true;
}

Expr expand_call(const Expr& call, Origin origin) {
  if (ir::is_extracted_lane(call)) return {};
  const ir::Intrinsic* intrinsic = ir::find_intrinsic(call.name());
  if (intrinsic == nullptr) unsupported(concat("there is no code for a call of ", quote(call.name())), origin);
  if (!fits(*intrinsic, call)) {
    const std::string types = join(call.operands(), ", ", [](const Expr& argument) { return argument.type(); });
    unsupported(concat("there is no code for ", call.name(), " from (", types, ") to ", call.type()), origin);
  }
  const Expr& x = call[0];
  if (call.name().starts_with("q_multiply_shift")) return q_multiply_shift(call);
  if (call.name() == "sigmoid") {
    const Expr one = ir::float_literal(1, x.type());
    return cast(call.type(), binary(Op::Div, one, one + ir::call("exp", x.type(), std::array{-x})));
  }
  if (call.name() == "abs" && !x.type().is_float()) {
    return cast(call.type(), x.type().kind == ir::TypeKind::Int ? maximum(x, -x) : x);
  }
  if (call.name() == "reinterpret" || intrinsic->is_test) return {};
  // The rest compute in the type of their first argument.
  std::vector<Expr> arguments;
  for (const Expr& argument : call.operands()) arguments.push_back(cast(x.type(), argument));
  if (call.type() == x.type() && ir::equal(arguments, call.operands())) return {};
  return cast(call.type(), ir::call(call.name(), x.type(), arguments, call.origin()));
}

Expr floored_quotient(const Expr& expr) {
  return ir::call("floor", expr.type(), std::array{binary(Op::Div, expr[0], expr[1])});
}

}  // namespace

Expr expand(const Expr& expr, Origin origin) {
  if (expr.is(Op::Call)) {
    if (Expr expanded = expand_call(expr, origin); expanded.defined()) return expanded;
  }
  if (!is_supported(expr.type())) {
    unsupported(concat("there is no code for ", expr, ", which has type ", expr.type()), origin);
  }
  if (!expr.type().is_float()) return {};
  if (expr.is(Op::FloorDiv)) return floored_quotient(expr);
  if (expr.is(Op::FloorMod)) return expr[0] - floored_quotient(expr) * expr[1];
  return expr.is(Op::Mod) ? ir::call("fmod", expr.type(), expr.operands()) : Expr();
}

void check_elements(const ir::Buffer& buffer, Origin origin) {
  if (is_supported(buffer->type)) return;
  unsupported(concat("there is no code for ", quote(buffer->name), ", whose elements have type ", buffer->type),
              buffer->origin.or_else(origin), "use bool, an integer of 8 to 64 bits, or a float of 16 to 64 bits");
}

void check_scalar(const ir::Var& var, Origin origin) {
  if (is_supported(var.type()) && var.type().is_scalar()) return;
  unsupported(concat("there is no code for the parameter ", quote(var.name()), ", which has type ", var.type()),
              var.origin().or_else(origin));
}

Expr stored_value(const ir::Store& store) {
  const ir::Type type = ir::load(store.buffer, store.indices).type();
  if (!store.value.type().is_scalar() && store.value.type().lanes != type.lanes) {
    unsupported(concat("there is no code for storing ", store.value.type(), " as ", type), store.origin);
  }
  return cast(type, store.value);
}

bool is_warp_barrier(std::string_view scope, Origin origin) {
  const std::optional<ir::Storage> storage = ir::parse_storage(scope);
  if (storage != ir::Storage::Shared && storage != ir::Storage::Warp) {
    unsupported(concat("there is no code for a barrier of scope ", quote(scope)), origin);
  }
  return storage == ir::Storage::Warp;
}

}  // namespace heddle::codegen
