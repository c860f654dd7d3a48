#include "codegen/externs.h"

#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/lanes.h"
#include "analysis/ir/visit.h"
#include "codegen/error.h"

namespace heddle::codegen {
namespace {

using ir::Expr;
using ir::kFloat16;
using ir::kFloat32;
using ir::kFloat64;
using ir::kInt32;
using ir::kInt64;
using ir::Op;
using ir::Type;
using Arguments = std::span<const Expr>;

constexpr Type kUInt32{ir::TypeKind::UInt, 32};
constexpr Type kUInt64{ir::TypeKind::UInt, 64};

template <Op Kind>
Expr apply(Arguments x) {
  return binary(Kind, x[0], x[1]);
}

template <Type To>
Expr bits_as(Arguments x) {
  return ir::call("reinterpret", To, x);
}

Expr first(Arguments x) { return x[0]; }
Expr popcount(Arguments x) { return ir::call("popcount", kInt32, x); }
Expr clz(Arguments x) { return ir::call("clz", kInt32, x); }
Expr absolute(Arguments x) { return ir::call("abs", x[0].type(), x); }

Expr high_product(Arguments x) {
  const Type wide{x[0].type().kind, 64};
  return cast(x[0].type(), binary(Op::ShiftRight, cast(wide, x[0]) * cast(wide, x[1]), ir::int_literal(32, wide)));
}

struct Function {
  std::string_view name;
  size_t arity;
  Type parameters;  ///< Void for a function that has an overload for each type.
  Expr (*value)(Arguments);
};

// clang-format off
constexpr std::array kFunctions = std::to_array<Function>({
    {"min", 2, {}, apply<Op::Min>}, {"fminf", 2, kFloat32, apply<Op::Min>}, {"fmin", 2, {}, apply<Op::Min>},
    {"max", 2, {}, apply<Op::Max>}, {"fmaxf", 2, kFloat32, apply<Op::Max>}, {"fmax", 2, {}, apply<Op::Max>},
    {"__hmin", 2, {}, apply<Op::Min>}, {"__hmax", 2, {}, apply<Op::Max>},
    {"__hadd", 2, kFloat16, apply<Op::Add>}, {"__hsub", 2, {}, apply<Op::Sub>}, {"__hmul", 2, {}, apply<Op::Mul>},
    {"__fadd_rn", 2, kFloat32, apply<Op::Add>}, {"__fsub_rn", 2, kFloat32, apply<Op::Sub>},
    {"__fmul_rn", 2, kFloat32, apply<Op::Mul>}, {"__fdiv_rn", 2, kFloat32, apply<Op::Div>},
    {"__fdividef", 2, kFloat32, apply<Op::Div>},
    {"__saturatef", 1, kFloat32, [](Arguments x) { return minimum(maximum(x[0], 0), 1); }},
    {"abs", 1, {}, absolute}, {"fabs", 1, {}, absolute}, {"fabsf", 1, kFloat32, absolute},
    {"__popc", 1, kUInt32, popcount}, {"__popcll", 1, kUInt64, popcount},
    {"__clz", 1, kInt32, clz}, {"__clzll", 1, kInt64, clz},
    {"__mulhi", 2, kInt32, high_product}, {"__umulhi", 2, kUInt32, high_product},
    {"__float_as_int", 1, kFloat32, bits_as<kInt32>}, {"__float_as_uint", 1, kFloat32, bits_as<kUInt32>},
    {"__int_as_float", 1, kInt32, bits_as<kFloat32>}, {"__uint_as_float", 1, kUInt32, bits_as<kFloat32>},
    {"__double_as_longlong", 1, kFloat64, bits_as<kInt64>}, {"__longlong_as_double", 1, kInt64, bits_as<kFloat64>},
    {"__half2float", 1, kFloat16, first},
    {"__float2half", 1, kFloat32, [](Arguments x) { return cast(kFloat16, x[0]); }},
});

/// Their arguments are the element's old value, and then the call's.
constexpr std::array kAtomics = std::to_array<Function>({
    {"atomicAdd", 2, {}, apply<Op::Add>}, {"atomicSub", 2, {}, apply<Op::Sub>},
    {"atomicMin", 2, {}, apply<Op::Min>}, {"atomicMax", 2, {}, apply<Op::Max>},
    {"atomicAnd", 2, {}, apply<Op::BitAnd>}, {"atomicOr", 2, {}, apply<Op::BitOr>}, {"atomicXor", 2, {}, apply<Op::BitXor>},
    {"atomicExch", 2, {}, [](Arguments x) { return x[1]; }},
    {"atomicCAS", 3, {}, [](Arguments x) { return select(eq(x[0], x[1]), x[2], x[0]); }},
});
// clang-format on

/// How the names of the math library are made from those of the intrinsics.
struct Affixes {
  std::string_view prefix;
  std::string_view suffix;
  Type parameters;
};

constexpr std::array kMathNames = std::to_array<Affixes>({{"", "", {}},
                                                          {"", "f", kFloat32},
                                                          {"__", "f", kFloat32},
                                                          {"__", "f_rn", kFloat32},
                                                          {"__f", "_rn", kFloat32},
                                                          {"h", "", {}}});

bool is_number(const Expr& expr) {
  const Type type = expr.type();
  return type.is_scalar() && (type.is_float() || type.is_integer() || type.is_bool());
}

/// The arguments as C++ converts them. Empty unless they are numbers, and as many as the parameters.
std::vector<Expr> converted(Arguments arguments, size_t arity, Type parameters) {
  if (arguments.size() != arity || !llvm::all_of(arguments, is_number)) return {};
  if (parameters == ir::kVoid) parameters = minimum(arguments.front(), arguments.back()).type();
  std::vector<Expr> result;
  for (const Expr& argument : arguments) result.push_back(cast(parameters, argument));
  return result;
}

Expr look_up(std::span<const Function> table, std::string_view name, Arguments arguments, Type parameters = {}) {
  const auto found = llvm::find_if(table, [&](const Function& function) { return function.name == name; });
  if (found == table.end()) return {};
  const std::vector<Expr> values =
      converted(arguments, found->arity, parameters == ir::kVoid ? found->parameters : parameters);
  return values.empty() ? Expr() : found->value(values);
}

Expr math(std::string_view name, Arguments arguments) {
  for (const auto& [prefix, suffix, parameters] : kMathNames) {
    if (name.size() <= prefix.size() + suffix.size() || !name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    const std::string stem(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
    const ir::Intrinsic* intrinsic = ir::find_intrinsic(stem == "rint" ? "nearbyint" : stem);
    // CUDA has no sigmoid, so one that is called is the script's own.
    if (intrinsic == nullptr || intrinsic->domain != ir::Intrinsic::Domain::Float || stem == "sigmoid") continue;
    const std::vector<Expr> values = converted(arguments, intrinsic->arity, parameters);
    if (values.empty() || !values[0].type().is_float()) return {};
    return ir::call(std::string(intrinsic->name), intrinsic->is_test ? ir::kBool : values[0].type(), values);
  }
  return {};
}

bool has_four_bytes(const Expr& expr) {
  return expr.type().is_integer() && expr.type().bytes() == 4 && expr.type().lanes != 2;
}

/// Each factor is a vector of four bytes, or a word that holds them.
Expr dot_of_bytes(Arguments x) {
  const auto byte = [&](const Expr& factor, int number) {
    const Expr bits = factor.type().is_scalar()
                          ? binary(Op::ShiftRight, factor, ir::int_literal(number * 8, factor.type()))
                          : extract_lane(factor, number);
    return cast(kInt32, cast({factor.type().kind, 8}, bits));
  };
  Expr sum = 0;
  for (int number = 0; number < 4; ++number) sum = sum + byte(x[0], number) * byte(x[1], number);
  return x[2] + cast(x[2].type(), sum);
}

/// How far before `column` the last call of `name` starts that has not ended there. None if there is no such call.
std::optional<size_t> distance_into_call(llvm::StringRef line, size_t column, const std::string& name) {
  const size_t start = line.take_front(column + name.size() + 1).rfind(name + '(');
  if (start == llvm::StringRef::npos || (start > 0 && (llvm::isAlnum(line[start - 1]) || line[start - 1] == '_')))
    return std::nullopt;
  int depth = 0;
  for (const char c : line.slice(start, column)) {
    depth += c == '(' ? 1 : 0;
    if (c == ')' && --depth == 0) return std::nullopt;
  }
  return column - start;
}

/// Whether the symbol is that of the function, in C or as C++ mangles it.
bool is_symbol_of(llvm::StringRef symbol, const std::string& name) {
  const llvm::StringRef last = llvm::StringRef(name).substr(name.rfind(':') + 1);
  return symbol == last || symbol.contains(concat(last.size(), last.str()));
}

}  // namespace

void blame_extern_call(const lower::Program& program, std::string_view log) {
  const llvm::StringRef unresolved =
      llvm::StringRef(log).split("Unresolved extern function '").second.split('\'').first;
  // The compiler's message is followed by the line, and by a caret under it.
  const auto [message, rest] = llvm::StringRef(log).split("): error: ").second.split('\n');
  const llvm::StringRef line = rest.split('\n').first;
  const size_t column = std::min(rest.split('\n').second.find('^'), line.size());
  size_t nearest = SIZE_MAX;
  std::string name;
  Origin origin;
  for (const lower::Kernel& kernel : program.kernels) {
    ir::walk_exprs(kernel.body, [&](const Expr& expr) {
      const std::optional<lower::ExternCall> call = lower::as_extern_call(expr);
      if (!call) return;
      const size_t distance =
          is_symbol_of(unresolved, call->name) ? 0 : distance_into_call(line, column, call->name).value_or(SIZE_MAX);
      if (distance >= nearest) return;
      nearest = distance;
      name = call->name;
      origin = expr.origin().or_else(kernel.origin);
    });
  }
  if (name.empty()) return;
  unsupported(concat("NVRTC cannot compile the call of ", quote(name), ": ",
                     unresolved.empty() ? message.str() : "it is declared, but not defined"),
              origin, "call a function of CUDA's, or one that a pragma_import_c annotation defines, as it is declared");
}

void check_function_name(const std::string& name, Origin origin) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(name).split(parts, "::");
  const auto is_identifier = [](llvm::StringRef part) {
    return !part.empty() && !llvm::isDigit(part[0]) &&
           llvm::all_of(part, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  };
  if (llvm::all_of(parts, is_identifier)) return;
  unsupported(concat(quote(name), " is not the name of a function"), origin,
              "define a function in a pragma_import_c annotation, and call that");
}

bool is_dot_of_bytes(const lower::ExternCall& call) {
  return call.name == "__dp4a" && call.arguments.size() == 3 && llvm::all_of(call.arguments.first(2), has_four_bytes) &&
         is_number(call.arguments[2]);
}

Expr value_of_extern(const lower::ExternCall& call) {
  const Arguments x = call.arguments;
  if (is_dot_of_bytes(call)) return dot_of_bytes(x);
  if (call.name == "__ldg" && x.size() == 1) return lower::pointee_of(x[0]);
  const Expr value = look_up(kFunctions, call.name, x);
  return value.defined() ? value : math(call.name, x);
}

Expr update_by_atomic(const lower::ExternCall& call, const Expr& old) {
  std::vector<Expr> arguments(call.arguments.begin(), call.arguments.end());
  arguments[0] = old;
  return look_up(kAtomics, call.name, arguments, old.type());
}

}  // namespace heddle::codegen
