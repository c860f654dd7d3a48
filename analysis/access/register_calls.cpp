#include "analysis/access/register_calls.h"

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"

namespace heddle::access {

using namespace ir;
using Kind = RegisterCall::Kind;

namespace {

/// No lane has more registers than this.
constexpr int64_t kMostSlots = 1024;

/// How TVM's `ptx_mma` names a type.
struct TypeName {
  Type type;
  std::string_view name;
};

constexpr std::array kTypeNames = std::to_array<TypeName>({
    {kFloat16, "fp16"},
    {kBFloat16, "bf16"},
    {kFloat32, "fp32"},
    {kInt32, "int32"},
    {{TypeKind::Int, 8}, "int8"},
    {{TypeKind::UInt, 8}, "uint8"},
    {{TypeKind::Float8E4M3, 8}, "e4m3"},
    {{TypeKind::Float8E5M2, 8}, "e5m2"},
});

bool says(const Expr& argument, std::string_view text) { return argument.is(Op::String) && argument.name() == text; }

bool names(const Expr& argument, Type type) {
  const auto is_it = [&](const TypeName& row) { return row.type == type && says(argument, row.name); };
  return says(argument, to_string(type)) || std::any_of(kTypeNames.begin(), kTypeNames.end(), is_it);
}

bool sums_into(Type input, Type output) {
  if (input.bits != 8 && input.bits != 16) return false;
  if (input.is_integer()) return input.bits == 8 && output == kInt32;
  return output == kFloat32 || (input == kFloat16 && output == kFloat16);
}

Type type_at(const Expr& pointer) {
  const Buffer buffer = buffer_at(pointer);
  return buffer.defined() && buffer->type.is_scalar() ? buffer->type : kHandle;
}

/// (elements in each lane, registers, offset of the tile)
std::optional<RegisterCall> fill(const Expr& call, const CallVars& vars) {
  const int64_t slots = call[0].as_int().value_or(0);
  if (slots < 1 || slots > kMostSlots) return std::nullopt;
  return RegisterCall{
      Kind::Fill, static_cast<int>(slots), {{call[1], call[2], vars.lane, vars.lane * slots + vars.slot}}};
}

/// (16, 16, memory, registers, offset of the tile, stride)
std::optional<RegisterCall> store(const Expr& call, const CallVars& vars) {
  if (!call[0].is_int(16) || !call[1].is_int(16)) return std::nullopt;
  const auto [row, column] = row_and_column(vars.lane, vars.slot);
  return RegisterCall{
      Kind::Store,
      8,
      {{call[2], 0, vars.lane, column, row, call[5]}, {call[3], call[4], vars.lane, vars.lane * 8 + vars.slot}}};
}

/// (transposed, matrices, ".b16", registers, offset, shared memory, offset). To transpose bytes, the last is a stride.
std::optional<RegisterCall> load_matrices(const Expr& call, const CallVars& vars) {
  const Type type = type_at(call[3]);
  if (!call[0].as_int() || !says(call[2], ".b16") || type != type_at(call[5])) return std::nullopt;
  if (type.bits != 8 && type.bits != 16) return std::nullopt;
  if (!call[1].is_int(1) && !call[1].is_int(2) && !call[1].is_int(4)) return std::nullopt;
  const bool transposed = !call[0].is_int(0);
  const int packed = 32 / type.bits;
  const int slots = static_cast<int>(*call[1].as_int()) * packed;
  const CallOperand target{call[3], call[4], vars.lane, vars.slot};
  const Expr matrix = floor_div(vars.slot, packed);
  const Expr across = floor_div(vars.lane, 4);
  const Expr along = floor_mod(vars.lane, 4) * packed + floor_mod(vars.slot, packed);
  if (type.bits == 8 && transposed) {
    if (!call[1].is_int(4)) return std::nullopt;
    const Expr depth = floor_mod(matrix, 2) * 16 + along;
    return RegisterCall{
        Kind::LoadBytes, slots, {target, {call[5], 0, vars.lane, floor_div(matrix, 2) * 8 + across, depth, call[6]}}};
  }
  const CallOperand source{call[5], call[6], matrix * 8 + (transposed ? along : across), transposed ? across : along};
  return RegisterCall{.kind = Kind::Load, .slots = slots, .operands = {target, source}, .transposed = transposed};
}

/// (shape, "row", "col", the three types, a, offset, b, offset, c, offset, saturate)
std::optional<RegisterCall> multiply(const Expr& call, const CallVars& vars) {
  const Type a = type_at(call[6]);
  const Type b = type_at(call[8]);
  const Type sum = type_at(call[10]);
  if (!sums_into(a, sum) || !sums_into(b, sum) || (a != b && !a.is_integer())) return std::nullopt;
  if (!names(call[3], a) || !names(call[4], b) || !names(call[5], sum) || !call[12].is_int(0)) return std::nullopt;
  const int packed = 32 / a.bits;
  const int depth = (says(call[0], concat("m16n8k", 4 * packed)) ? 4 : 8) * packed;
  if (!says(call[0], concat("m16n8k", depth)) || !says(call[1], "row") || !says(call[2], "col")) return std::nullopt;

  RegisterCall product{Kind::Multiply, 4, {{call[10], call[11], vars.lane, vars.slot}}, depth};
  for (const size_t which : {0, 1}) {
    const auto [lane, slot] = factor_place(which, vars.lane, vars.slot, vars.depth, packed);
    product.operands.push_back({call[6 + 2 * which], call[7 + 2 * which], lane, slot});
  }
  return product;
}

struct Signature {
  std::string_view name;
  size_t arity = 0;
  std::optional<RegisterCall> (*read)(const Expr&, const CallVars&);
};

constexpr std::array kSignatures = std::to_array<Signature>(
    {{"mma_fill", 3, fill}, {"mma_store", 6, store}, {"ptx_ldmatrix", 7, load_matrices}, {"ptx_mma", 13, multiply}});

}  // namespace

std::optional<RegisterCall> read_register_call(const Expr& call, const CallVars& vars) {
  const auto is_known = [](const CallOperand& operand) {
    return type_at(operand.pointer) != kHandle && operand.offset.type().is_index() && operand.stride.type().is_index();
  };
  for (const Signature& signature : kSignatures) {
    if (!call.is(Op::Call) || call.name() != signature.name || call.operands().size() != signature.arity) continue;
    std::optional<RegisterCall> result = signature.read(call, vars);
    if (result && std::all_of(result->operands.begin(), result->operands.end(), is_known)) return result;
  }
  return std::nullopt;
}

Buffer buffer_at(const Expr& pointer) {
  if (pointer.is(Op::Pointer)) return pointer.buffer();
  if (!pointer.is(Op::Call)) return {};
  const size_t arity = pointer.operands().size();
  if (pointer.name() == "address_of" && arity == 1 && pointer[0].is(Op::Load)) return pointer[0].buffer();
  if (pointer.name() != "tvm_access_ptr" || arity != 5 || !pointer[1].is(Op::Pointer)) return {};
  return pointer[0].type() == pointer[1].buffer()->type ? pointer[1].buffer() : Buffer();
}

std::array<Expr, 2> factor_place(size_t which, const Expr& lane, const Expr& sum, const Expr& depth, int packed) {
  const Expr line = which == 0 ? floor_div(lane, 4) : floor_mod(lane, 4) * 2 + floor_mod(sum, 2);
  const Expr round = floor_div(depth, 4 * packed);
  const Expr word = which == 0 ? round * 2 + floor_div(sum, 2) : round;
  return {line * 4 + floor_mod(floor_div(depth, packed), 4), word * packed + floor_mod(depth, packed)};
}

std::array<Expr, 2> lane_and_slot(int rows, int columns, const Expr& row, const Expr& column) {
  // A lane has one 32-bit run of neighbours in each quarter of the tile; four lanes share a line of the quarter.
  const int run = rows * columns / (4 * kLanes);
  const Expr& along = rows > columns ? row : column;
  const Expr& across = rows > columns ? column : row;
  return {4 * floor_mod(across, 8) + floor_div(floor_mod(along, 4 * run), run),
          2 * run * floor_div(column, columns / 2) + floor_div(row, rows / 2) * run + floor_mod(along, run)};
}

std::array<Expr, 2> row_and_column(const Expr& lane, const Expr& slot) {
  return {8 * floor_div(floor_mod(slot, 4), 2) + floor_div(lane, 4),
          8 * floor_div(slot, 4) + floor_mod(lane, 4) * 2 + floor_mod(slot, 2)};
}

}  // namespace heddle::access
