#include "codegen/sim/assembler.h"

#include <algorithm>
#include <bit>

#include <llvm/ADT/STLExtras.h>

#include "codegen/sim/operations.h"

namespace heddle::codegen::sim {
namespace {

int32_t length(const Assembler::Fragment& fragment) { return static_cast<int32_t>(fragment.instructions.size()); }

}  // namespace

Value operator+(const Value& a, const Value& b) {
  Value sum{a.terms, wrapping_add(a.constant, b.constant), a.range + b.range};
  for (const Value::Term& term : b.terms) {
    auto* like = llvm::find_if(sum.terms, [&](const Value::Term& other) { return other.source == term.source; });
    if (like == sum.terms.end()) {
      sum.terms.push_back(term);
    } else {
      like->factor = wrapping_add(like->factor, term.factor);
    }
  }
  return sum;
}

Assembler::Assembler() : scopes_(1) { constant({0}); }

Register Assembler::add_register(size_t depth, Scalar value) {
  depths_.push_back(depth);
  code_.registers.push_back(value);
  return static_cast<Register>(depths_.size() - 1);
}

Register Assembler::variable() { return add_register(scopes_.size() - 1, {0}); }

Register Assembler::constant(Scalar value) {
  const auto [entry, added] = constants_.try_emplace(std::bit_cast<int64_t>(value));
  if (added) entry->second = add_register(0, value);
  return entry->second;
}

Value Assembler::outermost_first(Value value) const {
  llvm::sort(value.terms, [&](const Value::Term& a, const Value::Term& b) {
    return std::pair(depths_[a.source], a.source) < std::pair(depths_[b.source], b.source);
  });
  return value;
}

Register Assembler::place(const Value& value) {
  Register sum = constant({value.constant});
  for (const Value::Term& term : outermost_first(value).terms) {
    sum = sum == 0 && term.factor == 1
              ? term.source
              : compute({.opcode = Opcode::MulAdd, .a = term.source, .b = constant({term.factor}), .c = sum});
  }
  return sum;
}

std::pair<Register, Register> Assembler::place_as_sum(const Value& value) {
  Value rest = outermost_first(value);
  if (rest.terms.empty() || rest.terms.back().factor != 1) return {place(rest), 0};
  const Register innermost = rest.terms.pop_back_val().source;
  return {place(rest), innermost};
}

Value Assembler::multiply(const Value& a, const Value& b) {
  const arith::Interval range = a.range * b.range;
  if (!b.is_constant()) {
    if (a.is_constant()) return multiply(b, a);
    return Value::in(compute({.opcode = Opcode::MulAdd, .a = place(a), .b = place(b)}), range);
  }
  Value product{a.terms, wrapping_multiply(a.constant, b.constant), range};
  for (Value::Term& term : product.terms) term.factor = wrapping_multiply(term.factor, b.constant);
  return product;
}

Register Assembler::compute(Instruction instruction) {
  const size_t depth = std::max({depths_[instruction.a], depths_[instruction.b], depths_[instruction.c]});
  const Key key{instruction.opcode,
                reinterpret_cast<uintptr_t>(instruction.operation),
                std::bit_cast<uint64_t>(std::array{instruction.type, instruction.source}),
                instruction.a,
                instruction.b,
                instruction.c,
                instruction.count};
  Scope& scope = scopes_[depth];
  const auto [entry, added] = scope.computed.try_emplace(key);
  if (added) {
    entry->second = instruction.to = add_register(depth, {0});
    scope.code.instructions.push_back(instruction);
    scope.code.own_operations += 1;
    scope.code.operations += 1;
  }
  return entry->second;
}

void Assembler::emit(const Instruction& instruction, int64_t operations) {
  append({{instruction}, operations, static_cast<double>(operations)}, 1, false);
}

uint32_t Assembler::add_site(Site site) {
  code_.sites.push_back(std::move(site));
  return static_cast<uint32_t>(code_.sites.size() - 1);
}

Assembler::Fragment Assembler::scope(llvm::function_ref<void()> body) {
  scopes_.emplace_back();
  body();
  Fragment fragment = std::move(scopes_.back().code);
  scopes_.pop_back();
  return fragment;
}

void Assembler::append(const Fragment& fragment, double times, bool is_loop) {
  Fragment& code = scopes_.back().code;
  llvm::append_range(code.instructions, fragment.instructions);
  code.own_operations += is_loop ? 0 : fragment.own_operations;
  code.operations += times * fragment.operations;
}

void Assembler::branch(Register condition, const Fragment& then_code, const Fragment& else_code) {
  const bool has_else = length(else_code) > 0;
  emit({.opcode = Opcode::JumpUnless, .a = condition, .distance = length(then_code) + (has_else ? 1 : 0)});
  append(then_code, 1, false);
  if (has_else) emit({.opcode = Opcode::Jump, .distance = length(else_code)});
  append(else_code, 1, false);
}

void Assembler::find_sweep(Register counter, std::span<Instruction> body) const {
  constexpr size_t kParts = 3;
  if (body.size() < kParts || body.last(kParts).front().opcode != Opcode::Accumulate) return;
  std::map<Register, int64_t> strides{{counter, 1}};
  for (const Instruction& step : body.first(body.size() - kParts)) {
    const int64_t factor = code_.registers[step.b].integer;
    const auto constant = constants_.find(factor);
    if (step.opcode != Opcode::MulAdd || constant == constants_.end() || constant->second != step.b) return;
    strides[step.to] = wrapping_add(wrapping_multiply(strides[step.a], factor), strides[step.c]);
  }
  for (Instruction& part : body.last(kParts)) {
    const int64_t stride = wrapping_add(strides[part.a], strides[part.b]);
    if (stride < INT32_MIN || stride > INT32_MAX) return;
    part.distance = static_cast<int32_t>(stride);
  }
  body.last(kParts).front().opcode = Opcode::Sweep;
}

void Assembler::loop(Register counter, Register first, Register end, Fragment body, double trips, uint32_t site) {
  find_sweep(counter, body.instructions);
  const Register runs = compute({.opcode = Opcode::Apply, .a = first, .b = end, .operation = signed_less});
  emit({.opcode = Opcode::Move, .to = counter, .a = first});
  emit({.opcode = Opcode::JumpUnless, .a = runs, .distance = length(body) + 1});
  append(body, trips, true);
  const Instruction back{.opcode = Opcode::Loop,
                         .to = counter,
                         .a = end,
                         .distance = -length(body) - 1,
                         .site = site,
                         .count = body.own_operations + 1};
  append({{back}, 1, 1}, trips, true);
}

Code Assembler::finish() && {
  emit({.opcode = Opcode::Stop});
  code_.instructions = std::move(scopes_[0].code.instructions);
  code_.operations = scopes_[0].code.operations;
  return std::move(code_);
}

}  // namespace heddle::codegen::sim
