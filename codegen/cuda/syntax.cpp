#include "codegen/cuda/syntax.h"

#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"
#include "codegen/scalar.h"

namespace heddle::codegen::cuda {
namespace {

using ir::Op;
using ir::TypeKind;
using enum Precedence;

struct TypeName {
  ir::Type type;
  std::string_view scalar;
  std::string_view vector;  ///< Before the number of lanes; empty if CUDA has no such vector.
};

constexpr std::array kTypes = std::to_array<TypeName>({
    {ir::kBool, "bool", ""},
    {{TypeKind::Int, 8}, "signed char", "char"},
    {{TypeKind::UInt, 8}, "unsigned char", "uchar"},
    {{TypeKind::Int, 16}, "short", "short"},
    {{TypeKind::UInt, 16}, "unsigned short", "ushort"},
    {ir::kInt32, "int", "int"},
    {{TypeKind::UInt, 32}, "unsigned", "uint"},
    {ir::kInt64, "long long", "longlong"},
    {{TypeKind::UInt, 64}, "unsigned long long", "ulonglong"},
    {ir::kFloat16, "__half", ""},
    {ir::kBFloat16, "__nv_bfloat16", ""},
    {ir::kFloat32, "float", "float"},
    {ir::kFloat64, "double", "double"},
});

struct Operator {
  Op op;
  std::string_view symbol;
  Precedence result;
  Precedence left;  ///< The loosest that needs no parentheses: by the grammar, or where compilers warn, by habit.
  Precedence right;
};

constexpr std::array kOperators = std::to_array<Operator>({
    {Op::Mul, "*", Product, Product, Unary},
    {Op::Div, "/", Product, Product, Unary},
    {Op::Mod, "%", Product, Product, Unary},
    {Op::Add, "+", Sum, Sum, Product},
    {Op::Sub, "-", Sum, Sum, Product},
    {Op::ShiftLeft, "<<", Bitwise, Unary, Unary},
    {Op::ShiftRight, ">>", Bitwise, Unary, Unary},
    {Op::BitAnd, "&", Bitwise, Unary, Unary},
    {Op::BitOr, "|", Bitwise, Unary, Unary},
    {Op::BitXor, "^", Bitwise, Unary, Unary},
    {Op::Eq, "==", Comparison, Sum, Sum},
    {Op::Ne, "!=", Comparison, Sum, Sum},
    {Op::Lt, "<", Comparison, Sum, Sum},
    {Op::Le, "<=", Comparison, Sum, Sum},
    {Op::Gt, ">", Comparison, Sum, Sum},
    {Op::Ge, ">=", Comparison, Sum, Sum},
    {Op::And, "&&", And, And, And},
    {Op::Or, "||", Or, Comparison, Comparison},
});

constexpr std::array kPacked = std::to_array<std::pair<Op, std::string_view>>(
    {{Op::Add, "__hadd2"}, {Op::Sub, "__hsub2"}, {Op::Mul, "__hmul2"}, {Op::Min, "__hmin2"}, {Op::Max, "__hmax2"}});

/// In the order of `Syntax::Need`.
constexpr std::array<std::string_view, 7> kPreamble = {
    "#include <cuda_fp16.h>\n",
    "#include <cuda_bf16.h>\n",
    "#include <mma.h>\nnamespace wmma = nvcuda::wmma;\n",
    R"(// A vector that CUDA has no type for. Its alignment lets one instruction move it.
template <class T, int Lanes>
struct alignas(sizeof(T) * Lanes) heddle_vector {
  T lane[Lanes];
};
)",
    R"(// Python's a // b.
template <class T>
static __device__ __forceinline__ T heddle_floor_div(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
)",
    R"(// Python's a % b.
template <class T>
static __device__ __forceinline__ T heddle_floor_mod(T a, T b) {
  const T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
)",
    R"(template <class To, class From>
static __device__ __forceinline__ To heddle_bit_cast(From from) {
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}
)",
};

/// In the order of `lower::LaneOp::Kind`.
constexpr std::array kExchanges = std::to_array<std::string_view>(
    {"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync", "__ballot_sync", "__activemask"});

const TypeName& name_of(ir::Type type) {
  return *llvm::find_if(kTypes, [&](const TypeName& entry) { return entry.type == type.element(); });
}

bool is_native(ir::Type vector) {
  return !name_of(vector).vector.empty() && (vector.lanes == 2 || vector.lanes == 4) && vector.bytes() <= 16;
}

bool is_half(ir::Type type) { return type.is_float() && type.bits == 16; }

std::string list(std::span<const Code> items) {
  return join(items, ", ", [](const Code& item) { return item.text; });
}

Code call(std::string_view function, std::span<const Code> arguments) {
  return {concat(function, '(', list(arguments), ')')};
}

Code number(const std::string& text) { return {text, text.starts_with('-') ? Unary : Primary}; }

Code float_literal(double value, bool is_double) {
  if (std::isnan(value)) return {is_double ? "__longlong_as_double(0x7ff8000000000000)" : "__int_as_float(0x7fc00000)"};
  if (std::isinf(value)) {
    return number(concat(value < 0 ? "-" : "",
                         is_double ? "__longlong_as_double(0x7ff0000000000000)" : "__int_as_float(0x7f800000)"));
  }
  const std::string digits = to_string(Scalar{.real = value}, is_double ? ir::kFloat64 : ir::kFloat32);
  return number(concat(digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "", is_double ? "" : "f"));
}

}  // namespace

std::string Syntax::type(ir::Type type) {
  if (is_half(type)) needs_.insert(type.kind == TypeKind::Float ? Need::Float16 : Need::BFloat16);
  const TypeName& name = name_of(type);
  if (type.is_scalar()) return std::string(name.scalar);
  if (is_native(type)) return concat(name.vector, type.lanes);
  needs_.insert(Need::Vector);
  return concat("heddle_vector<", name.scalar, ", ", std::bit_ceil(type.lanes), ">");
}

Code Syntax::c_cast(ir::Type to, const Code& value) { return {concat('(', type(to), ')', value.within(Unary)), Unary}; }

Code Syntax::narrowed(ir::Type type, const Code& value) { return type.bits < 32 ? c_cast(type, value) : value; }

Code Syntax::literal(const ir::Expr& literal) {
  const ir::Type type = literal.type();
  if (type.is_float()) return narrowed(type, float_literal(round_to(literal.float_value(), type), type.bits == 64));
  const int64_t value = *literal.as_int();
  if (type.is_bool()) return {value != 0 ? "true" : "false"};
  if (type.bits < 32) return c_cast(type, number(concat(value)));
  const std::string suffix = concat(type.kind == TypeKind::UInt ? "u" : "", type.bits == 64 ? "ll" : "");
  // The magnitude of the least value is no literal of its type.
  if (value < 0 && value == type.min_value()) return {concat(value + 1, suffix, " - 1"), Sum};
  return number(to_string(Scalar{value}, type) + suffix);
}

Code Syntax::cast(const Code& value, ir::Type from, ir::Type to) {
  if (from == to) return value;
  if (is_half(from) && to != ir::kFloat32) return cast(c_cast(ir::kFloat32, value), ir::kFloat32, to);
  const bool through_int = from.is_float() ? to.is_integer() && to.bits < 32 : is_half(to) && from.bits < 16;
  return c_cast(to, through_int ? c_cast({to.kind == TypeKind::UInt ? to.kind : TypeKind::Int, 32}, value) : value);
}

Code Syntax::binary(Op op, ir::Type type, const Code& a, const Code& b) {
  const std::array operands = {a, b};
  if (op == Op::Min || op == Op::Max) {
    const std::string name = op == Op::Min ? "min" : "max";
    return type.is_float() ? math("f" + name, type, operands) : narrowed(type, call(name, operands));
  }
  if (op == Op::FloorDiv || op == Op::FloorMod) {
    needs_.insert(op == Op::FloorDiv ? Need::FloorDiv : Need::FloorMod);
    return call(op == Op::FloorDiv ? "heddle_floor_div" : "heddle_floor_mod", operands);
  }
  const Operator& spelling = *llvm::find_if(kOperators, [&](const Operator& entry) { return entry.op == op; });
  // The product of two uint16 may overflow the int that they are promoted to.
  const bool widens = op == Op::Mul && type == ir::Type{TypeKind::UInt, 16};
  const Code left = widens ? c_cast({TypeKind::UInt, 32}, a) : a;
  const bool chains = op == Op::Or && a.precedence == Or;
  // Every other bitwise operation on bools has a cast around it.
  if (op == Op::BitAnd && type.is_bool()) {
    return {concat(a.precedence == Bitwise ? a.text : a.within(Unary), " & ", b.within(Unary)), Bitwise};
  }
  const Code result{
      concat(chains ? a.text : left.within(spelling.left), ' ', spelling.symbol, ' ', b.within(spelling.right)),
      spelling.result};
  return type.is_float() || spelling.result >= Comparison ? result : narrowed(type, result);
}

Code Syntax::negate(ir::Type type, const Code& value) {
  const Code result{"-" + value.within(value.text.starts_with('-') ? Primary : Unary), Unary};
  return type.is_float() ? result : narrowed(type, result);
}

Code Syntax::invert(ir::Type type, const Code& value) {
  return type.is_bool() ? Code{"!" + value.within(Unary), Unary} : narrowed(type, {"~" + value.within(Unary), Unary});
}

Code Syntax::conditional(const Code& condition, const Code& a, const Code& b) {
  return {concat(condition.within(Or), " ? ", a.within(Or), " : ", b.text), Conditional};
}

Code Syntax::math(const std::string& name, ir::Type type, std::span<const Code> arguments) {
  const ir::Type working = is_half(type) ? ir::kFloat32 : type;
  std::vector<Code> converted;
  for (const Code& argument : arguments) converted.push_back(cast(argument, type, working));
  if (name == "ldexp") converted[1] = c_cast(ir::kInt32, converted[1]);
  const ir::Intrinsic* intrinsic = ir::find_intrinsic(name);
  if (intrinsic != nullptr && intrinsic->is_test) return call(name, converted);
  return cast(call(working.bits == 32 ? name + "f" : name, converted), working, type);
}

Code Syntax::count_bits(const std::string& name, ir::Type type, const Code& value) {
  const std::string function = concat(name == "clz" ? "__clz" : "__popc", type.bits == 64 ? "ll" : "");
  Code count = call(function, std::array{narrowed({TypeKind::UInt, type.bits}, value)});
  if (name == "clz" && type.bits < 32) count = {concat(count.text, " - ", 32 - type.bits), Sum};
  return cast(count, ir::kInt32, type);
}

Code Syntax::intrinsic(const std::string& name, ir::Type result, ir::Type argument, std::span<const Code> arguments) {
  if (name == "reinterpret") {
    needs_.insert(Need::BitCast);
    return call(concat("heddle_bit_cast<", type(result), ">"), arguments);
  }
  if (argument.is_integer()) return count_bits(name, argument, arguments[0]);
  return math(name == "abs" ? "fabs" : name, argument, arguments);
}

std::optional<Code> Syntax::packed(Op op, ir::Type type, std::span<const Code> a, std::span<const Code> b) {
  const auto* const found = llvm::find_if(kPacked, [&](const auto& entry) { return entry.first == op; });
  if (!is_half(type) || found == kPacked.end()) return std::nullopt;
  const auto both = [&](std::span<const Code> lanes) -> Code {
    const std::string whole = lanes[0].text.substr(0, lanes[0].text.rfind('.'));
    const bool is_pair =
        lanes[0].text == whole + ".x" && lanes[1].text == whole + ".y" && lanes[0].precedence == Primary;
    return is_pair ? Code{whole} : call(pair(type), lanes);
  };
  return call(found->second, std::array{both(a), both(b)});
}

std::string Syntax::pair(ir::Type type) { return this->type(type.element()) + '2'; }

Code Syntax::argument(ir::Type type, const std::string& value) {
  if (type.is_scalar() || type.bytes() != 4 || !(is_half(type) || type.bits == 8)) return {value};
  needs_.insert(Need::BitCast);
  return {concat("heddle_bit_cast<", is_half(type) ? pair(type) : this->type({type.kind, 32}), ">(", value, ')')};
}

std::string Syntax::dot_of_bytes(ir::Type a, ir::Type b) {
  if (a.kind == b.kind) return "__dp4a";
  const auto [first, second] = a.kind == TypeKind::Int ? std::pair("s32", "u32") : std::pair("u32", "s32");
  std::string name = concat("heddle_dp4a_", first, '_', second);
  define(concat("static __device__ __forceinline__ int ", name, "(unsigned a, unsigned b, int sum) {\n  asm(\"dp4a.",
                first, '.', second, " %0, %1, %2, %0;\" : \"+r\"(sum) : \"r\"(a), \"r\"(b));\n  return sum;\n}\n"));
  return name;
}

Code Syntax::exchange(lower::LaneOp::Kind kind, ir::Type type, std::span<const Code> operands) {
  const Code result = call(kExchanges[static_cast<size_t>(kind)], operands);
  return type.is_float() ? result : narrowed(type, result);
}

std::string Syntax::wmma(std::string_view name) {
  needs_.insert(Need::Wmma);
  return concat("wmma::", name);
}

Code Syntax::lane(const std::string& vector, ir::Type type, int number) {
  return {is_native(type) ? concat(vector, '.', "xyzw"[number]) : concat(vector, ".lane[", number, ']')};
}

std::string Syntax::vector(ir::Type type, std::span<const Code> lanes) {
  const std::string name = this->type(type);
  return is_native(type) ? call("make_" + name, lanes).text : concat(name, "{{", list(lanes), "}}");
}

std::string Syntax::preamble() const {
  return join(needs_, "", [](Need need) { return concat(kPreamble[static_cast<size_t>(need)], '\n'); }) +
         join(functions_, "", [](const std::string& function) { return function + '\n'; }) +
         join(imports_, "", [](const std::string& source) { return concat("// From the script.\n", source, "\n\n"); });
}

}  // namespace heddle::codegen::cuda
