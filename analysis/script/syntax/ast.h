#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/base/origin.h"

/// Python's abstract syntax, after the `ast` module of 3.12. A `Module` owns its nodes; they point at each other with
/// plain pointers, which are null only where a comment says so. Parentheses leave no node.
namespace heddle::syntax {

// clang-format off
enum class ExprKind : uint8_t {
  Constant, FormattedString, FormattedValue, Name, Attribute, Subscript, Slice, Starred, Call, Unary, Binary, Boolean,
  Compare, Conditional, Named, Lambda, Sequence, Dict, Comprehension, Yield, Await,
};
enum class StmtKind : uint8_t {
  Expression, Assign, AugAssign, AnnAssign, Delete, Pass, Break, Continue, Return, Raise, Assert, Import, ImportFrom,
  Declare, If, While, For, With, Try, Match, FunctionDef, ClassDef, Error,
};
enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };
enum class BinaryOp : uint8_t { Add, Sub, Mul, MatMul, Div, FloorDiv, Mod, Pow, LShift, RShift, BitOr, BitXor, BitAnd };
enum class BooleanOp : uint8_t { And, Or };
enum class CompareOp : uint8_t { Eq, NotEq, Lt, LtE, Gt, GtE, Is, IsNot, In, NotIn };
// clang-format on

struct Node {
  virtual ~Node() = default;

  Origin origin;
};

/// The base of expressions or of statements. `as<Call>()` is the node if it is a call, else null.
template <class Kind>
struct Tagged : Node {
  explicit Tagged(Kind tag) : kind(tag) {}

  template <class T>
  const T* as() const {
    return kind == T::kKind ? static_cast<const T*>(this) : nullptr;
  }

  Kind kind;
};

template <auto K>
struct NodeOf : Tagged<decltype(K)> {
  static constexpr auto kKind = K;

  NodeOf() : Tagged<decltype(K)>(K) {}
};

using Expr = Tagged<ExprKind>;
using Stmt = Tagged<StmtKind>;
using Exprs = std::vector<const Expr*>;
using Body = std::vector<const Stmt*>;

/// A name that is not an expression. The text is empty where an optional one is absent.
struct Identifier {
  std::string text;
  Origin origin;
};

/// `name=value` in a call, or `**value` if the name is empty.
struct Keyword {
  Identifier name;
  const Expr* value = nullptr;
};

struct Parameter {
  enum class Kind : uint8_t { PositionalOnly, Positional, VarPositional, KeywordOnly, VarKeyword };

  Kind kind = Kind::Positional;
  Identifier name;
  const Expr* annotation = nullptr;     ///< May be null.
  const Expr* default_value = nullptr;  ///< May be null.
};

// Expressions.

/// A decoded literal. Adjacent strings are joined.
struct Constant : NodeOf<ExprKind::Constant> {
  /// A `BigInt` is an integer literal above INT64_MAX.
  enum class Type : uint8_t { None, Ellipsis, Bool, Int, BigInt, Float, Imaginary, String, Bytes };

  Type type = Type::None;
  int64_t integer = 0;  ///< Bool, Int.
  double real = 0;      ///< Float, Imaginary.
  std::string text;     ///< String (in UTF-8), Bytes; the spelling of a BigInt.
};

/// An f-string. Its parts are string `Constant`s and `FormattedValue`s; `{x=}` is the text "x=" and then `{x!r}`.
struct FormattedString : NodeOf<ExprKind::FormattedString> {
  Exprs parts;
};

struct FormattedValue : NodeOf<ExprKind::FormattedValue> {
  const Expr* value = nullptr;
  char conversion = 0;         ///< 'r', 's', 'a' or none.
  const Expr* spec = nullptr;  ///< A `FormattedString`. May be null.
};

struct Name : NodeOf<ExprKind::Name> {
  std::string id;
};

struct Attribute : NodeOf<ExprKind::Attribute> {
  const Expr* value = nullptr;
  Identifier name;
};

struct Subscript : NodeOf<ExprKind::Subscript> {
  const Expr* value = nullptr;
  const Expr* index = nullptr;  ///< A tuple, if there are commas.
};

/// Each part may be null.
struct Slice : NodeOf<ExprKind::Slice> {
  const Expr* lower = nullptr;
  const Expr* upper = nullptr;
  const Expr* step = nullptr;
};

struct Starred : NodeOf<ExprKind::Starred> {
  const Expr* value = nullptr;
};

struct Call : NodeOf<ExprKind::Call> {
  const Expr* callee = nullptr;
  Exprs arguments;  ///< Positional and `Starred`.
  std::vector<Keyword> keywords;
};

struct Unary : NodeOf<ExprKind::Unary> {
  UnaryOp op = UnaryOp::Plus;
  const Expr* operand = nullptr;
};

struct Binary : NodeOf<ExprKind::Binary> {
  BinaryOp op = BinaryOp::Add;
  const Expr* left = nullptr;
  const Expr* right = nullptr;
};

/// `a and b and c`: two or more values.
struct Boolean : NodeOf<ExprKind::Boolean> {
  BooleanOp op = BooleanOp::And;
  Exprs values;
};

/// `left ops[0] rights[0] ops[1] rights[1] ...`
struct Compare : NodeOf<ExprKind::Compare> {
  const Expr* left = nullptr;
  std::vector<CompareOp> ops;
  Exprs rights;
};

/// `body if test else orelse`
struct Conditional : NodeOf<ExprKind::Conditional> {
  const Expr* test = nullptr;
  const Expr* body = nullptr;
  const Expr* orelse = nullptr;
};

/// `target := value`
struct Named : NodeOf<ExprKind::Named> {
  const Name* target = nullptr;
  const Expr* value = nullptr;
};

struct Lambda : NodeOf<ExprKind::Lambda> {
  std::vector<Parameter> parameters;
  const Expr* body = nullptr;
};

/// A tuple, list or set display, or a target that unpacks.
struct Sequence : NodeOf<ExprKind::Sequence> {
  enum class Type : uint8_t { Tuple, List, Set };

  Type type = Type::Tuple;
  Exprs elements;
};

struct Dict : NodeOf<ExprKind::Dict> {
  Exprs keys;  ///< Null for `**value`.
  Exprs values;
};

struct Comprehension : NodeOf<ExprKind::Comprehension> {
  enum class Type : uint8_t { List, Set, Dict, Generator };
  /// `for target in iterable if conditions[0] if ...`
  struct Clause {
    const Expr* target = nullptr;
    const Expr* iterable = nullptr;
    Exprs conditions;
    bool is_async = false;
  };

  Type type = Type::List;
  const Expr* element = nullptr;  ///< The key, for a dict.
  const Expr* value = nullptr;    ///< Null but for a dict.
  std::vector<Clause> clauses;
};

struct Yield : NodeOf<ExprKind::Yield> {
  const Expr* value = nullptr;  ///< May be null.
  bool is_from = false;
};

struct Await : NodeOf<ExprKind::Await> {
  const Expr* value = nullptr;
};

// Statements.

struct ExpressionStmt : NodeOf<StmtKind::Expression> {
  const Expr* value = nullptr;
};

/// `targets[0] = targets[1] = value`. A `type X = ...` statement is an assignment of a lambda, for it is as lazy.
struct Assign : NodeOf<StmtKind::Assign> {
  Exprs targets;
  const Expr* value = nullptr;
};

struct AugAssign : NodeOf<StmtKind::AugAssign> {
  const Expr* target = nullptr;
  BinaryOp op = BinaryOp::Add;
  const Expr* value = nullptr;
};

struct AnnAssign : NodeOf<StmtKind::AnnAssign> {
  const Expr* target = nullptr;
  const Expr* annotation = nullptr;
  const Expr* value = nullptr;  ///< May be null.
};

struct Delete : NodeOf<StmtKind::Delete> {
  Exprs targets;
};

struct Pass : NodeOf<StmtKind::Pass> {};
struct Break : NodeOf<StmtKind::Break> {};
struct Continue : NodeOf<StmtKind::Continue> {};

struct Return : NodeOf<StmtKind::Return> {
  const Expr* value = nullptr;  ///< May be null.
};

struct Raise : NodeOf<StmtKind::Raise> {
  const Expr* exception = nullptr;  ///< May be null.
  const Expr* cause = nullptr;      ///< May be null.
};

struct Assert : NodeOf<StmtKind::Assert> {
  const Expr* test = nullptr;
  const Expr* message = nullptr;  ///< May be null.
};

/// `name as alias`. The name is dotted in an `import`, and may be "*" in a `from`.
struct Alias {
  Identifier name;
  Identifier alias;
};

struct Import : NodeOf<StmtKind::Import> {
  std::vector<Alias> names;
};

struct ImportFrom : NodeOf<StmtKind::ImportFrom> {
  uint32_t level = 0;  ///< The number of leading dots.
  Identifier module;
  std::vector<Alias> names;
};

/// `global` or `nonlocal`.
struct Declare : NodeOf<StmtKind::Declare> {
  bool is_global = true;
  std::vector<Identifier> names;
};

/// An `elif` is an `If` alone in `orelse`.
struct If : NodeOf<StmtKind::If> {
  const Expr* test = nullptr;
  Body body;
  Body orelse;
};

struct While : NodeOf<StmtKind::While> {
  const Expr* test = nullptr;
  Body body;
  Body orelse;
};

struct For : NodeOf<StmtKind::For> {
  const Expr* target = nullptr;
  const Expr* iterable = nullptr;
  Body body;
  Body orelse;
  bool is_async = false;
};

struct With : NodeOf<StmtKind::With> {
  struct Item {
    const Expr* context = nullptr;
    const Expr* target = nullptr;  ///< May be null.
  };

  std::vector<Item> items;
  Body body;
  bool is_async = false;
};

struct Try : NodeOf<StmtKind::Try> {
  struct Handler {
    Origin origin;
    const Expr* type = nullptr;  ///< May be null.
    Identifier name;
    Body body;
  };

  Body body;
  std::vector<Handler> handlers;
  Body orelse;
  Body finalbody;
  bool is_star = false;   ///< `except*`
  bool is_timed = false;  ///< It has only a body, which runs many times in a scope of its own. See `kTimedMark`.
};

struct Pattern : Node {
  /// `Value`: a literal or a dotted name, in `value`.
  /// `Sequence`, `Or`: `patterns`.
  /// `Star`: `*name`; no name for `*_`.
  /// `As`: `patterns[0] as name`; no pattern for a capture, and neither for `_`.
  /// `Mapping`: `{keys[i]: patterns[i], **name}`.
  /// `Class`: `value(patterns...)`, of which the last ones belong to `keywords`.
  enum class Kind : uint8_t { Value, Sequence, Or, Star, As, Mapping, Class };

  Kind kind = Kind::As;
  const Expr* value = nullptr;
  Identifier name;
  Exprs keys;
  std::vector<Identifier> keywords;
  std::vector<const Pattern*> patterns;
};

struct Match : NodeOf<StmtKind::Match> {
  struct Case {
    const Pattern* pattern = nullptr;
    const Expr* guard = nullptr;  ///< May be null.
    Body body;
  };

  const Expr* subject = nullptr;
  std::vector<Case> cases;
};

/// The origin of a definition starts at its keyword, after the decorators.
struct FunctionDef : NodeOf<StmtKind::FunctionDef> {
  Exprs decorators;  ///< Outermost first.
  Identifier name;
  std::vector<Identifier> type_parameters;
  std::vector<Parameter> parameters;
  const Expr* returns = nullptr;  ///< May be null.
  Body body;
  bool is_async = false;
};

struct ClassDef : NodeOf<StmtKind::ClassDef> {
  Exprs decorators;  ///< Outermost first.
  Identifier name;
  std::vector<Identifier> type_parameters;
  Exprs bases;
  std::vector<Keyword> keywords;
  Body body;
};

/// A statement that did not parse. It may have read, bound or changed whatever it mentions.
struct ErrorStmt : NodeOf<StmtKind::Error> {
  std::vector<Identifier> names;  ///< The identifiers in its text.
};

struct Comment {
  std::string text;  ///< From its `#` on.
  Origin origin;
};

/// No chain of nodes is longer than this, so a walk may recurse. A deeper statement is an `ErrorStmt`.
inline constexpr uint32_t kMaxDepth = 1000;

struct Module {
  Body body;
  std::vector<Comment> comments;  ///< In source order.
  std::vector<std::unique_ptr<Node>> nodes;
};

}  // namespace heddle::syntax
