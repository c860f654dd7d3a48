#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "codegen/error.h"
#include "codegen/expand.h"
#include "codegen/sim/compiler.h"
#include "codegen/sim/operations.h"

namespace heddle::codegen::sim {
namespace {

constexpr ir::Type kUInt64{ir::TypeKind::UInt, 64};

}  // namespace

void Compiler::declare_buffer(const ir::Buffer& buffer, bool is_private) {
  check_elements(buffer, origin_);
  const size_t rank = buffer->shape.size();
  View view{.pointer = assembler_.variable(),
            .offset = buffer->elem_offset.defined() ? index(buffer->elem_offset) : Value::of(0),
            .shape = std::vector<Value>(rank),
            .strides = std::vector<Value>(rank)};
  Value dense = Value::of(1);
  arith::Interval end = view.offset.range + arith::Interval::point(1);
  bool is_empty = false;
  for (size_t axis = rank; axis-- > 0;) {
    view.shape[axis] = index(buffer->shape[axis]);
    view.strides[axis] = buffer->strides.size() == rank ? index(buffer->strides[axis]) : dense;
    dense = assembler_.multiply(dense, view.shape[axis]);
    end = end + view.strides[axis].range * (view.shape[axis].range + arith::Interval::point(-1));
    is_empty = is_empty || view.shape[axis].range.hi <= 0;
  }
  view.scalars = is_empty ? 0 : std::max<int64_t>((end * arith::Interval::point(buffer->type.lanes)).hi, 0);
  const Memory memory{buffer, view.pointer, view.scalars, is_private};
  assembler_.add_memory(memory);
  if (is_private) {
    constexpr int64_t kBytesInAnOperation = 32;
    assembler_.emit(
        {.opcode = Opcode::Poison, .type = buffer->type.element(), .c = view.pointer, .count = view.scalars},
        1 + memory.bytes() / kBytesInAnOperation);
  }
  views_[buffer] = std::move(view);
}

const Compiler::View& Compiler::view_of(const ir::Buffer& buffer) const {
  const auto found = views_.find(buffer);
  if (found == views_.end()) unsupported(concat("nothing allocates ", quote(buffer->name)), origin_);
  return found->second;
}

void Compiler::match(const ir::Match& match) {
  const ir::BufferInfo& matched = *match.buffer;
  const View source = view_of(match.source.buffer);
  const std::vector<ir::Range>& ranges = match.source.ranges;
  if (matched.type != match.source.buffer->type || matched.shape.size() > ranges.size()) {
    unsupported(concat(quote(matched.name), " does not fit the region that it matches"), origin_);
  }
  const auto define = [&](const ir::Expr& declared, const Value& value) {
    if (declared.is(ir::Op::Var)) values_.try_emplace(declared.var(), Lanes{value});
  };
  View view{source.pointer, source.scalars, source.offset};
  const size_t dropped = ranges.size() - matched.shape.size();
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    view.offset = view.offset + assembler_.multiply(index(ranges[axis].min), source.strides[axis]);
    if (axis < dropped) continue;
    view.shape.push_back(index(ranges[axis].extent));
    view.strides.push_back(source.strides[axis]);
    define(matched.shape[axis - dropped], view.shape.back());
    if (matched.strides.size() == matched.shape.size()) define(matched.strides[axis - dropped], view.strides.back());
  }
  define(matched.elem_offset, view.offset);
  views_[match.buffer] = std::move(view);
}

void Compiler::check_index(const ir::Buffer& buffer, size_t axis, const Value& index) {
  const Value& extent = view_of(buffer).shape[axis];
  if (index.range.lo >= 0 && index.range.hi < extent.range.lo) return;
  const std::string length = extent.is_constant() ? concat(extent.constant) : concat(buffer->shape[axis]);
  const auto describe = [buffer, axis, length](int64_t value) {
    return concat("index ", value, " is outside dimension ", axis, " of ", quote(buffer->name), ", whose extent is ",
                  length);
  };
  require(test(ir::Op::Lt, kUInt64, index, extent), site("out-of-bounds", describe), index);
}

/// TVM flattens a buffer in the type of its shape and indices. What only large sizes reach is the launcher's to check.
void Compiler::check_offset(const ir::Buffer& buffer, std::span<const ir::Expr> indices, const Value& offset) {
  const auto is_narrow = [](const ir::Expr& expr) { return expr.type().element() == ir::kInt32; };
  const auto is_fixed = [&](const ir::Expr& extent) { return is_narrow(extent) && extent.as_int(); };
  const bool may_overflow = view_of(buffer).scalars > INT32_MAX && llvm::all_of(indices, is_narrow);
  if (!may_overflow || !llvm::all_of(buffer->shape, is_fixed)) return;
  const auto describe = [buffer](int64_t value) {
    return concat("the offset in ", quote(buffer->name), " is ", value, ", which overflows int32");
  };
  require(test(ir::Op::Le, ir::kInt64, offset, Value::of(INT32_MAX)), site("index-overflow", describe), offset);
}

void Compiler::check_alignment(const ir::Buffer& buffer, const Lanes& index) {
  const int64_t count = std::ssize(index);
  Value rest = index.front();
  llvm::erase_if(rest.terms, [&](const Value::Term& term) { return term.factor % count == 0; });
  const Value excess =
      apply(binary_operation(ir::Op::FloorMod, ir::kInt64), ir::kInt64, ir::kInt64, std::array{rest, Value::of(count)});
  const auto describe = [buffer, count](int64_t value) {
    return concat("a vector of ", count, " elements of ", quote(buffer->name), " starts at index ", value,
                  ", which is no multiple of ", count);
  };
  require(test(ir::Op::Eq, ir::kInt64, excess, Value::of(0)), site("misaligned-access", describe), index.front());
}

std::vector<Instruction> Compiler::accesses(const ir::Buffer& buffer, std::span<const ir::Expr> indices, bool stores) {
  const View view = view_of(buffer);
  Lanes offsets{view.offset};
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Lanes index = lanes(indices[axis], true);
    if (options_.subject == Subject::Kernel && is_contiguous(indices[axis])) check_alignment(buffer, index);
    const Value outer = offsets.front();
    offsets.clear();
    for (const Value& lane : index) {
      // A kernel's buffers are flat, so the check of each access is enough.
      if (options_.subject != Subject::Kernel) check_index(buffer, axis, lane);
      offsets.push_back(outer + assembler_.multiply(lane, view.strides[axis]));
    }
  }
  if (options_.subject == Subject::Placed) {
    check_offset(buffer, indices, offsets.back());
    if (buffer->scope == "warp") check_row(buffer);
  }
  const auto describe = [buffer, stores, count = view.scalars](int64_t value) {
    return concat(stores ? "a store to" : "a load from", " index ", value, " is outside ", quote(buffer->name),
                  ", which has ", count_of(count, "element"));
  };
  const ir::Type type = buffer->type.element();
  const Opcode general = stores ? Opcode::Store : Opcode::Load;
  const Opcode quick = stores ? Opcode::StoreFloat32 : Opcode::LoadFloat32;
  Instruction access{.opcode = type == ir::kFloat32 ? quick : general,
                     .type = type,
                     .c = view.pointer,
                     .site = site("out-of-bounds", describe),
                     .count = view.scalars};
  std::vector<Instruction> result;
  for (const Value& offset : offsets) {
    const Value first = assembler_.multiply(offset, Value::of(buffer->type.lanes));
    for (int lane = 0; lane < buffer->type.lanes; ++lane) {
      std::tie(access.a, access.b) = assembler_.place_as_sum(first + Value::of(lane));
      result.push_back(access);
    }
  }
  return result;
}

Compiler::Lanes Compiler::load(const ir::Expr& expr) {
  Lanes result;
  for (Instruction& access : accesses(expr.buffer(), expr.operands(), false)) {
    access.to = assembler_.variable();
    assembler_.emit(access);
    result.push_back(Value::in(access.to, range_of(access.type)));
  }
  return result;
}

std::vector<Instruction> Compiler::factors(const ir::Expr& expr, const ir::Buffer& sum) {
  const llvm::SaveAndRestore<Origin> place(origin_, expr.is(ir::Op::Var) ? origin_ : expr.origin().or_else(origin_));
  const bool widens = expr.is(ir::Op::Cast) && expr[0].type().is_float() && expr[0].type().bits == 16;
  if (widens || expr.is(ir::Op::Broadcast)) return factors(expr[0], sum);
  // One lane's store must not change the next one's factor.
  if (expr.is(ir::Op::Load) && view_of(expr.buffer()).pointer != view_of(sum).pointer) {
    return accesses(expr.buffer(), expr.operands(), false);
  }
  std::vector<Instruction> moves;
  for (const Value& value : lanes(expr, false)) moves.push_back({.opcode = Opcode::Move, .a = assembler_.place(value)});
  return moves;
}

bool Compiler::accumulate(const ir::Store& store) {
  const ir::Expr& sum = store.value;
  if (options_.is_watched || options_.rounding != Rounding::Exact) return false;
  if (!sum.is(ir::Op::Add) || sum.type().element() != ir::kFloat32 || store.buffer->type != ir::kFloat32) return false;
  const ir::Expr& old = sum[sum[0].is(ir::Op::Mul) ? 1 : 0];
  const ir::Expr& product = sum[sum[0].is(ir::Op::Mul) ? 0 : 1];
  if (!product.is(ir::Op::Mul) || !old.is(ir::Op::Load) || old.buffer() != store.buffer) return false;
  if (!ir::equal(old.operands(), store.indices) || old.type() != sum.type()) return false;
  // Lanes that hit one element all read it before any of them stores.
  if (!sum.type().is_scalar() && !is_contiguous(store.indices.back())) return false;

  constexpr int64_t kOperationsEach = 2;  // Of the three, for the six that they stand for.
  std::vector<Instruction> sums = accesses(store.buffer, store.indices, false);
  const std::array both{factors(product[0], store.buffer), factors(product[1], store.buffer)};
  for (size_t lane = 0; lane < sums.size(); ++lane) {
    sums[lane].opcode = Opcode::Accumulate;
    assembler_.emit(sums[lane], kOperationsEach);
    for (const std::vector<Instruction>& factor : both) assembler_.emit(factor[lane % factor.size()], kOperationsEach);
  }
  return true;
}

void Compiler::store(const ir::Store& store) {
  if (accumulate(store)) return;
  const Lanes values = lanes(stored_value(store), false);
  size_t lane = 0;
  for (Instruction& access : accesses(store.buffer, store.indices, true)) {
    access.to = assembler_.place(values[lane++]);
    assembler_.emit(access);
  }
}

}  // namespace heddle::codegen::sim
