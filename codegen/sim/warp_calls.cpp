#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "codegen/error.h"
#include "codegen/sim/compiler.h"

namespace heddle::codegen::sim {
namespace {

using ir::Expr;
using ir::Stmt;
using lower::kWarpSize;
using lower::LaneOp;
using lower::MatrixOp;
using lower::Place;

Expr source_lane(const LaneOp& op, const Expr& self) {
  const Expr operand = floor_mod(cast(ir::kInt32, op.lane), kWarpSize);  // The hardware reads five bits of it.
  const Expr width = cast(ir::kInt32, op.width);
  const Expr group = self - floor_mod(self, width);
  if (op.kind == LaneOp::Kind::Shuffle) return group + floor_mod(operand, width);
  if (op.kind == LaneOp::Kind::ShuffleUp) return select(ge(self - operand, group), self - operand, self);
  const Expr other = binary(op.kind == LaneOp::Kind::ShuffleDown ? ir::Op::Add : ir::Op::BitXor, self, operand);
  return select(lt(other, group + width), other, self);
}

/// The mask of a tensor-core call's shuffles. Unlike a script's own, they need even the lanes that have ended.
constexpr int64_t kEveryLane = (int64_t{1} << (kWarpSize + 1)) - 1;

Expr from_lane(const Expr& value, const Expr& lane, Origin origin) {
  return call_of(LaneOp{LaneOp::Kind::Shuffle, ir::int_literal(kEveryLane, ir::kInt64), value, lane, kWarpSize},
                 origin);
}

Expr element(const Place& place, const Expr& offset) {
  return ir::load(place.buffer, std::array{place.index + offset});
}

Stmt assign(const Place& place, const Expr& offset, const Expr& value) {
  return ir::Store{place.buffer, {place.index + offset}, value};
}

Stmt repeated(const std::string& name, int count, llvm::function_ref<Stmt(const Expr&)> body) {
  const ir::Var var(name);
  return ir::For{.var = var, .range = ir::range_to(count), .body = body(var)};
}

/// The element of d at `offset` is that of c, plus the product of `factors(k)` for each k.
Stmt accumulate(const MatrixOp& op, const Expr& offset, llvm::function_ref<std::array<Expr, 2>(const Expr&)> factors) {
  const Place& d = op.places[0];
  const ir::Type type = d.buffer->type;
  return ir::sequence(
      {assign(d, offset, element(op.places[3], offset)), repeated("depth", op.shape[2], [&](const Expr& k) {
         const auto [a, b] = factors(k);
         return assign(d, offset, element(d, offset) + cast(type, a) * cast(type, b));
       })});
}

/// What an operation on fragments does, as one lane's work.
Stmt on_fragments(const MatrixOp& op) {
  const bool stores = op.kind == MatrixOp::Kind::Store;
  const Place& fragment = op.places[stores ? 1 : 0];
  const std::array<int, 2> shape = lower::fragment_shape(fragment.buffer, op.shape);
  const auto each = [&](const Expr& row, const Expr& column) {
    const Expr own = row * shape[1] + column;
    if (op.kind == MatrixOp::Kind::Fill) return assign(fragment, own, op.value);
    if (op.kind == MatrixOp::Kind::Multiply) {
      return accumulate(op, own, [&](const Expr& k) {
        return std::array{element(op.places[1], row * op.shape[2] + k), element(op.places[2], k * shape[1] + column)};
      });
    }
    const Expr strided = op.transposed ? column * op.value + row : row * op.value + column;
    return stores ? assign(op.places[0], strided, element(fragment, own))
                  : assign(fragment, own, element(op.places[1], strided));
  };
  return repeated("row", shape[0], [&](const Expr& row) {
    return repeated("column", shape[1], [&](const Expr& column) { return each(row, column); });
  });
}

/// Each lane gets a pair of 16-bit units from each 8 x 8 matrix, whose rows the lanes name.
Stmt load_registers(const MatrixOp& op, const Expr& self, Origin origin) {
  const Place& rows = op.places[1];
  const int per_unit = 2 / rows.buffer->type.bytes();
  if (per_unit == 0) unsupported(concat("the simulator cannot run ldmatrix on ", rows.buffer->type), origin);
  return repeated("unit", op.shape[0] / 4, [&](const Expr& unit) {
    const Expr across = floor_div(self, 4);
    const Expr along = floor_mod(self, 4) * 2 + floor_mod(unit, 2);
    const Place row{rows.buffer,
                    from_lane(rows.index, floor_div(unit, 2) * 8 + (op.transposed ? along : across), origin)};
    return repeated("part", per_unit, [&](const Expr& part) {
      return assign(op.places[0], unit * per_unit + part,
                    element(row, (op.transposed ? across : along) * per_unit + part));
    });
  });
}

}  // namespace

Register Compiler::declare_lane() {
  const Register lane = assembler_.variable();
  values_[lane_] = {Value::in(lane, {0, kWarpSize - 1})};
  return lane;
}

Value Compiler::checked_slot(const lower::CheckedSlot& checked) {
  const auto describe = [stores = checked.stores](int64_t holder) {
    return stores ? concat("this lane stores an element that lies in the registers of lane ", holder)
                  : concat("lane ", holder, " holds this element, but sends another of its registers");
  };
  const Value is_right = scalar(checked.is_right);
  require(is_right, site("warp-access", describe), scalar(checked.holder));
  return scalar(checked.slot);
}

Value Compiler::exchange(const LaneOp& op, ir::Type type) {
  if (options_.subject == Subject::Function) {
    unsupported("its threads exchange values, so running its loops in order is not what it means", origin_);
  }
  Instruction instruction{.opcode = Opcode::Vote, .site = site("warp-access", nullptr)};
  if (op.kind == LaneOp::Kind::ActiveMask) {
    instruction.opcode = Opcode::ActiveMask;
  } else {
    instruction.a = assembler_.place(scalar(cast(lower::kLaneMask, op.mask)));
    instruction.b = assembler_.place(scalar(op.value));
    instruction.count = op.mask.is_int(kEveryLane) ? kWarpSize : 0;
  }
  if (options_.subject == Subject::Placed) {
    instruction.opcode = Opcode::Forget;
  } else if (op.kind < LaneOp::Kind::Ballot) {
    require_width(scalar(op.width), "this shuffle");
    instruction.opcode = Opcode::Shuffle;
    instruction.c = assembler_.place(scalar(source_lane(op, lane_)));
  }
  instruction.to = assembler_.variable();
  assembler_.emit(instruction);
  return Value::in(instruction.to, range_of(type));
}

void Compiler::check_row(const ir::Buffer& buffer) {
  const auto row = axes_.find("threadIdx.x");
  if (row != axes_.end()) require_width(row->second.extent, concat("a shuffle of ", quote(buffer->name)));
}

void Compiler::require_width(const Value& width, const std::string& shuffle) {
  const ir::Var lanes("width");
  values_[lanes] = {width};
  const auto describe = [shuffle](int64_t value) {
    return concat(shuffle, " has the width ", value, ", which does not divide ", kWarpSize);
  };
  require(scalar(logical_and(gt(lanes, 0), eq(floor_mod(kWarpSize, maximum(lanes, 1)), 0))),
          site("warp-extent", describe), width);
}

void Compiler::require_aligned(const Expr& elements, const ir::Buffer& buffer, std::string_view what, int bytes) {
  const auto describe = [buffer, what, bytes](int64_t value) {
    return concat("the ", what, " of this matrix in ", quote(buffer->name), " is ", value * buffer->type.bytes(),
                  " bytes, which is no multiple of ", bytes);
  };
  require(scalar(eq(floor_mod(elements, bytes / buffer->type.bytes()), 0)), site("misaligned-access", describe),
          scalar(elements));
}

void Compiler::multiply_registers(const MatrixOp& op) {
  constexpr int kSums = 4;
  const ir::Type type = op.places[0].buffer->type;
  const ir::Type source = op.places[1].buffer->type;
  if (source.bytes() > 4) unsupported(concat("the simulator cannot run mma on ", source), origin_);
  const auto in_a_row = [&](const Place& place, int count) {
    std::vector<Register> row(count);
    for (Register& each : row) each = assembler_.variable();
    for (int i = 0; i < count; ++i) {
      const Register value = assembler_.place(scalar(cast(type, element(place, i))));
      assembler_.emit({.opcode = Opcode::Move, .to = row[i], .a = value});
    }
    return row[0];
  };
  const int depth = op.shape[2];
  const Instruction call{.opcode = Opcode::Multiply,
                         .type = type,
                         .source = source,
                         .to = in_a_row(op.places[3], kSums),
                         .a = assembler_.constant({UINT32_MAX}),
                         .b = in_a_row(op.places[1], depth / 2),
                         .c = in_a_row(op.places[2], depth / 4),
                         .site = site("warp-access", nullptr),
                         .count = depth};
  assembler_.emit(call, int64_t{kSums} * depth);
  for (int i = 0; i < kSums; ++i) {
    const ir::Var sum("sum", type);
    values_[sum] = {Value::in(call.to + i, range_of(type))};
    statement(assign(op.places[0], i, sum));
  }
}

/// A warp's fragments are kept by its first lane, which does the work for all.
void Compiler::matrix(const MatrixOp& op) {
  if (options_.subject != Subject::Kernel) unsupported("it uses the tensor cores", origin_);
  if (op.kind == MatrixOp::Kind::MultiplyRegisters) return multiply_registers(op);
  if (op.kind == MatrixOp::Kind::LoadRegisters) {
    require_aligned(op.places[1].index, op.places[1].buffer, "offset of a row", 16);
    return statement(load_registers(op, lane_, origin_));
  }
  std::vector<Expr> arguments{op.value};
  for (const Place& place : op.places) arguments.push_back(place.index);
  for (const Expr& argument : arguments) {
    // The first is asked for in any case, so that all 32 lanes must come.
    if (&argument != arguments.data() && argument.as_int()) continue;
    const auto describe = [argument](int64_t) {
      return concat("the lanes of a warp give different values of ", argument, " to one matrix operation");
    };
    const Value last = scalar(from_lane(argument, kWarpSize - 1, origin_));
    require(test(ir::Op::Eq, ir::kInt64, scalar(argument), last), site("warp-access", describe));
  }
  if (op.kind == MatrixOp::Kind::Load || op.kind == MatrixOp::Kind::Store) {
    const Place& memory = op.places[op.kind == MatrixOp::Kind::Load ? 1 : 0];
    const Place& fragment = op.places[op.kind == MatrixOp::Kind::Load ? 0 : 1];
    const int row = lower::fragment_shape(fragment.buffer, op.shape)[op.transposed ? 0 : 1];
    const int bytes = std::min(16, row * memory.buffer->type.bytes());
    require_aligned(memory.index, memory.buffer, "offset", bytes);
    require_aligned(op.value, memory.buffer, "stride", bytes);
  }
  const Register is_first = assembler_.place(scalar(eq(lane_, 0)));
  Assembler::Fragment work = assembler_.scope([&] { statement(on_fragments(op)); });
  work.operations /= kWarpSize;
  assembler_.branch(is_first, work, {});
}

}  // namespace heddle::codegen::sim
