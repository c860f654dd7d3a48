#include "analysis/ir/print_expr.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"

namespace heddle::ir {
namespace {

constexpr std::array kReserved = std::to_array<std::string_view>(
    {"False",    "None",   "True",  "and",  "as",     "assert",   "async",   "await", "break", "class",
     "continue", "def",    "del",   "elif", "else",   "except",   "finally", "for",   "from",  "global",
     "if",       "import", "in",    "is",   "lambda", "nonlocal", "not",     "or",    "pass",  "raise",
     "return",   "try",    "while", "with", "yield",  "range",    "T",       "I"});

/// An operator, with Python's precedence.
struct Operator {
  Op op;
  std::string_view symbol;
  int precedence;
};

constexpr std::array kOperators = std::to_array<Operator>({
    {Op::Or, "or", 1},        {Op::And, "and", 2},       {Op::Not, "not ", 3},     {Op::Eq, "==", 4},
    {Op::Ne, "!=", 4},        {Op::Lt, "<", 4},          {Op::Le, "<=", 4},        {Op::Gt, ">", 4},
    {Op::Ge, ">=", 4},        {Op::BitOr, "|", 5},       {Op::BitXor, "^", 6},     {Op::BitAnd, "&", 7},
    {Op::ShiftLeft, "<<", 8}, {Op::ShiftRight, ">>", 8}, {Op::Add, "+", 9},        {Op::Sub, "-", 9},
    {Op::Mul, "*", 10},       {Op::Div, "/", 10},        {Op::FloorDiv, "//", 10}, {Op::FloorMod, "%", 10},
    {Op::BitNot, "~", 11},
});

const Operator* operator_of(const Expr& expr) {
  if (expr.is(Op::Div) && !expr.type().is_float()) return nullptr;
  const auto* found =
      std::find_if(kOperators.begin(), kOperators.end(), [&](const Operator& o) { return expr.is(o.op); });
  return found == kOperators.end() ? nullptr : found;
}

/// The shortest text that reads back as `value`, and as a float.
std::string float_text(double value) {
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string unused_name(const std::string& hint, const std::unordered_set<std::string>& used) {
  const std::string base = python_identifier(hint);
  std::string name = base;
  for (int suffix = 1; used.contains(name); ++suffix) name = concat(base, "_", suffix);
  return name;
}

}  // namespace

std::string python_identifier(const std::string& name) {
  std::string result;
  for (const char character : name) {
    // Past ASCII, a name that came from a Python identifier is one still.
    result += llvm::isAlnum(character) || !llvm::isASCII(character) ? character : '_';
  }
  if (result.empty() || llvm::isDigit(result.front())) result.insert(0, "v");
  return std::find(kReserved.begin(), kReserved.end(), result) == kReserved.end() ? result : result + "_";
}

const std::string& Names::define(const void* key, const std::string& hint) {
  const std::string name = unused_name(hint, in_scope_);
  in_scope_.insert(name);
  ever_used_.insert(name);
  scoped_.push_back(name);
  return names_[key] = name;
}

const std::string& Names::of(const void* key, const std::string& hint) {
  const auto [place, is_new] = names_.try_emplace(key);
  if (is_new) {
    place->second = unused_name(hint, ever_used_);
    in_scope_.insert(place->second);
    ever_used_.insert(place->second);
  }
  return place->second;
}

const std::string& Names::of(const Var& var) {
  if (!knows(var)) free_vars_.push_back(var);
  return of(var.node(), var.name());
}

void Names::leave(size_t mark) {
  for (; scoped_.size() > mark; scoped_.pop_back()) in_scope_.erase(scoped_.back());
}

std::string ExprPrinter::list(std::span<const Expr> exprs) const { return join(exprs, ", ", *this); }

std::string ExprPrinter::tuple(std::span<const Expr> exprs) const {
  return concat("(", list(exprs), exprs.size() == 1 ? ",)" : ")");
}

std::string ExprPrinter::element(const Buffer& buffer, std::span<const Expr> indices) const {
  return concat(name(buffer), "[", indices.empty() ? "()" : list(indices), "]");
}

std::string ExprPrinter::region(const Region& region) const {
  const auto slice = [&](const Range& range) {
    if (range.extent.is_int(1)) return (*this)(range.min);
    return concat((*this)(range.min), ":", (*this)(range.min + range.extent));
  };
  return concat(name(region.buffer), "[", region.ranges.empty() ? "()" : join(region.ranges, ", ", slice), "]");
}

std::string ExprPrinter::attr(const AttrValue& value) const {
  if (value.scalar.defined()) return (*this)(value.scalar);
  if (value.keys.empty())
    return concat("[", join(value.items, ", ", [&](const AttrValue& item) { return attr(item); }), "]");
  Attrs entries;
  for (size_t i = 0; i < value.keys.size(); ++i) entries[value.keys[i]] = value.items[i];
  return attrs(entries);
}

std::string ExprPrinter::attrs(const Attrs& all) const {
  const auto entry = [&](const auto& pair) { return concat(quote(pair.first), ": ", attr(pair.second)); };
  return concat("{", join(all, ", ", entry), "}");
}

std::string ExprPrinter::print(const Expr& expr, int least_precedence) const {
  const Operator* op = operator_of(expr);
  if (op == nullptr) return primary(expr);
  std::string text;
  if (expr.operands().size() == 1) {
    text = concat(op->symbol, print(expr[0], op->precedence));
  } else {
    // Comparisons would chain, and Python itself would work out an operator on two plain literals.
    std::string left = print(expr[0], op->precedence + (is_comparison(expr.op()) ? 1 : 0));
    if (names_ != nullptr && expr[0].is(Op::Int) && expr[1].is(Op::Int) && expr[0].type() == kInt32) {
      left = apply("int32", left);
    }
    text = concat(left, " ", op->symbol, " ", print(expr[1], op->precedence + 1));
  }
  return op->precedence < least_precedence ? concat("(", text, ")") : text;
}

std::string ExprPrinter::primary(const Expr& expr) const {
  const auto operands = [&] { return list(expr.operands()); };
  // clang-format off
  switch (expr.op()) {
    case Op::Int: case Op::Float: return literal(expr);
    case Op::String: return quote(expr.name());
    case Op::Var: return names_ != nullptr ? names_->of(expr.var()) : expr.name();
    case Op::Load: return element(expr.buffer(), expr.operands());
    case Op::Pointer: return name(expr.buffer()) + ".data";
    case Op::Call: return call(expr);
    case Op::Div: return apply("truncdiv", operands());
    case Op::Mod: return apply("truncmod", operands());
    case Op::Min: return apply("min", operands());
    case Op::Max: return apply("max", operands());
    case Op::Select: return apply("Select", operands());
    case Op::IfThenElse: return apply("if_then_else", operands());
    case Op::Ramp: return apply("Ramp", concat(operands(), ", ", expr.type().lanes));
    case Op::Broadcast: return apply("Broadcast", concat(operands(), ", ", expr.type().lanes));
    case Op::Let: return apply("Let", concat((*this)(expr[2]), ", where={", (*this)(expr[0]), ": ", (*this)(expr[1]), "}"));
    default: break;
  }
  // clang-format on
  const std::string type = to_string(expr.type());
  return names_ != nullptr ? apply("Cast", concat(quote(type), ", ", operands())) : apply(type, operands());
}

std::string ExprPrinter::literal(const Expr& expr) const {
  std::string text;
  if (expr.is(Op::Float)) {
    text = float_text(expr.float_value());
    if (names_ != nullptr && !std::isfinite(expr.float_value())) text = quote(text);
  } else if (expr.type().is_bool()) {
    text = expr.is_true() ? "True" : "False";
  } else {
    text = concat(*expr.as_int());
  }
  return names_ == nullptr || expr.type() == kInt32 ? text : apply(to_string(expr.type()), text);
}

std::string ExprPrinter::call(const Expr& expr) const {
  const std::string type = quote(to_string(expr.type()));
  const std::string arguments = list(expr.operands());
  if (expr.name() == "reinterpret") return apply(expr.name(), concat(type, ", ", arguments));
  if (names_ == nullptr || find_intrinsic(expr.name()) != nullptr) return apply(expr.name(), arguments);
  return apply(expr.name(), concat(arguments, arguments.empty() ? "" : ", ", "dtype=", type));
}

std::string ExprPrinter::apply(std::string_view function, const std::string& arguments) const {
  return concat(names_ != nullptr ? "T." : "", function, "(", arguments, ")");
}

std::string to_string(const Expr& expr) { return expr.defined() ? ExprPrinter(nullptr)(expr) : "None"; }
std::string to_string(const Region& region) { return ExprPrinter(nullptr).region(region); }

}  // namespace heddle::ir
