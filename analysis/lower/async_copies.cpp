#include "analysis/lower/async_copies.h"

#include <cmath>

#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/edit.h"

namespace heddle::lower {

using namespace ir;

namespace {

constexpr const char* kMark = "<async>";
constexpr const char* kCommit = "async_commit";
constexpr const char* kWait = "async_wait";

bool has_no_bit_set(const Expr& value) {
  if (value.is(Op::Broadcast)) return has_no_bit_set(value[0]);
  return value.is_int(0) || (value.is(Op::Float) && value.float_value() == 0 && !std::signbit(value.float_value()));
}

/// Null unless the statement is a call of that name.
const Expr* call_named(const Stmt& stmt, std::string_view name) {
  const auto* evaluate = stmt.as<Evaluate>();
  const bool is_it = evaluate != nullptr && evaluate->value.is(Op::Call) && evaluate->value.name() == name;
  return is_it ? &evaluate->value : nullptr;
}

}  // namespace

std::optional<Copy> as_copy(const Store& store) {
  const Expr& value = store.value;
  Copy copy{value, {}};
  if (value.is(Op::IfThenElse) && value[0].type().is_scalar()) {
    if (has_no_bit_set(value[2])) copy = {value[1], value[0]};
    if (has_no_bit_set(value[1])) copy = {value[2], logical_not(value[0])};
  }
  const bool is_copy = is_shared(store.buffer) && copy.source.is(Op::Load) && !has_effects(value) &&
                       storage_of(copy.source.buffer()) == Storage::Global &&
                       copy.source.buffer()->type == store.buffer->type;
  return is_copy ? std::optional(std::move(copy)) : std::nullopt;
}

std::optional<Copy> as_async_copy(const Store& store) {
  std::optional<Copy> copy = as_copy(store);
  if (!copy || copy->source[0].type().lanes != store.indices[0].type().lanes) return std::nullopt;
  const int bits = copy->source.type().bits * copy->source.type().lanes;
  return bits == 32 || bits == 64 || bits == 128 ? std::move(copy) : std::nullopt;
}

Stmt marked_async(const Stmt& body) { return Attr{kMark, 1, body, body.origin()}; }

bool is_async(const Stmt& stmt) { return stmt.as<Attr>() != nullptr && stmt.as<Attr>()->key == kMark; }

Stmt commit_group(Origin origin) { return Evaluate{call(kCommit, kHandle, {}, origin), origin}; }

bool is_commit(const Stmt& stmt) { return call_named(stmt, kCommit) != nullptr; }

Stmt wait_group(int64_t pending, Origin origin) {
  const Expr count = pending;
  return Evaluate{call(kWait, kHandle, {&count, 1}, origin), origin};
}

std::optional<int64_t> as_wait(const Stmt& stmt) {
  const Expr* wait = call_named(stmt, kWait);
  return wait != nullptr && wait->operands().size() == 1 ? (*wait)[0].as_int() : std::nullopt;
}

}  // namespace heddle::lower
