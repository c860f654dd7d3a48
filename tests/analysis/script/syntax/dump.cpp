#include "tests/analysis/script/syntax/dump.h"

#include <array>
#include <cstdio>

#include "analysis/base/text.h"

namespace heddle::syntax {
namespace {

template <class Enum>
std::string_view spell(Enum value, std::initializer_list<std::string_view> spellings) {
  return spellings.begin()[static_cast<size_t>(value)];
}

std::string_view spell(BinaryOp op) {
  return spell(op, {"+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "|", "^", "&"});
}

template <class Value>
std::string formatted(const char* format, Value value) {
  std::array<char, 32> buffer{};
  std::snprintf(buffer.data(), buffer.size(), format, value);
  return buffer.data();
}

std::string literal(std::string_view text) {
  std::string result = "'";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '%' && c != '\'';
    result += is_plain ? std::string(1, c) : formatted("%%%02X", static_cast<unsigned char>(c));
  }
  return result + "'";
}

std::string constant(const Constant& node) {
  switch (node.type) {
    case Constant::Type::Bool:
      return node.integer != 0 ? "True" : "False";
    case Constant::Type::Int:
      return concat(node.integer);
    case Constant::Type::BigInt:
      return "big";
    case Constant::Type::Float:
      return formatted("%.17gf", node.real);
    case Constant::Type::Imaginary:
      return formatted("%.17gj", node.real);
    case Constant::Type::String:
      return literal(node.text);
    case Constant::Type::Bytes:
      return "b" + literal(node.text);
    default:
      return node.type == Constant::Type::None ? "None" : "...";
  }
}

class Dumper {
 public:
  explicit Dumper(bool origins) : origins_(origins) {}

  std::string show(const Stmt* node) const { return located(statement(*node), *node); }

 private:
  template <class... Parts>
  std::string form(std::string_view head, const Parts&... parts) const {
    return concat("(", head, concat(" ", show(parts))..., ")");
  }

  std::string located(const std::string& text, const Node& node) const {
    return origins_ ? concat(text, "@", node.origin.begin, ":", node.origin.end) : text;
  }

  template <class Item>
  std::string show(const std::vector<Item>& items) const {
    return concat("[", join(items, " ", [this](const Item& item) { return this->show(item); }), "]");
  }
  static std::string show(const std::string& text) { return text; }
  static std::string show(const Identifier& name) { return name.text.empty() ? "-" : name.text; }
  static std::string show(CompareOp op) {
    return concat(spell(op, {"==", "!=", "<", "<=", ">", ">=", "is", "is-not", "in", "not-in"}));
  }
  std::string show(const Expr* node) const { return node == nullptr ? "-" : located(expression(*node), *node); }
  std::string show(const Keyword& keyword) const { return form("=", keyword.name, keyword.value); }
  std::string show(const Alias& alias) const { return form("as", alias.name, alias.alias); }
  std::string show(const With::Item& item) const { return form("as", item.context, item.target); }
  std::string show(const Try::Handler& item) const { return form("except", item.type, item.name, item.body); }
  std::string show(const Match::Case& item) const { return form("case", item.pattern, item.guard, item.body); }
  std::string show(const Comprehension::Clause& item) const {
    return form(item.is_async ? "async-for" : "for", item.target, item.iterable, item.conditions);
  }
  std::string show(const Parameter& item) const {
    return form(spell(item.kind, {"only", "arg", "*", "key", "**"}), item.name, item.annotation, item.default_value);
  }
  std::string show(const Pattern* node) const {
    const std::string_view head = spell(node->kind, {"value", "sequence", "or", "star", "as", "mapping", "class"});
    return Dumper(false).form(head, node->value, node->name, node->keys, node->keywords, node->patterns);
  }

  std::string expression(const Expr& node) const {
    if (const auto* n = node.as<Name>()) return n->id;
    if (const auto* n = node.as<Constant>()) return constant(*n);
    if (const auto* n = node.as<Attribute>()) return form(".", n->value, n->name);
    if (const auto* n = node.as<Call>()) return form("call", n->callee, n->arguments, n->keywords);
    if (const auto* n = node.as<FormattedString>()) return Dumper(false).form("f", n->parts);
    if (const auto* n = node.as<FormattedValue>()) {
      return form("field", n->value, concat(n->conversion == 0 ? '-' : n->conversion), n->spec);
    }
    if (const auto* n = node.as<Subscript>()) return form("index", n->value, n->index);
    if (const auto* n = node.as<Slice>()) return form("slice", n->lower, n->upper, n->step);
    if (const auto* n = node.as<Starred>()) return form("star", n->value);
    if (const auto* n = node.as<Unary>()) return form(spell(n->op, {"+", "-", "~", "not"}), n->operand);
    if (const auto* n = node.as<Binary>()) return form(spell(n->op), n->left, n->right);
    if (const auto* n = node.as<Boolean>()) return form(spell(n->op, {"and", "or"}), n->values);
    if (const auto* n = node.as<Compare>()) return form("compare", n->left, n->ops, n->rights);
    if (const auto* n = node.as<Conditional>()) return form("?", n->test, n->body, n->orelse);
    if (const auto* n = node.as<Named>()) return form(":=", n->target, n->value);
    if (const auto* n = node.as<Lambda>()) return form("lambda", n->parameters, n->body);
    if (const auto* n = node.as<Sequence>()) return form(spell(n->type, {"tuple", "list", "set"}), n->elements);
    if (const auto* n = node.as<Dict>()) return form("dict", n->keys, n->values);
    if (const auto* n = node.as<Comprehension>()) {
      return form(spell(n->type, {"list-of", "set-of", "dict-of", "generator"}), n->element, n->value, n->clauses);
    }
    if (const auto* n = node.as<Yield>()) return form(n->is_from ? "yield-from" : "yield", n->value);
    return form("await", node.as<Await>()->value);
  }

  std::string statement(const Stmt& node) const {
    if (const auto* n = node.as<ExpressionStmt>()) return form("do", n->value);
    if (const auto* n = node.as<Assign>()) return form("=", n->targets, n->value);
    if (const auto* n = node.as<AugAssign>()) return form(concat(spell(n->op), "="), n->target, n->value);
    if (const auto* n = node.as<AnnAssign>()) return form(":", n->target, n->annotation, n->value);
    if (const auto* n = node.as<Delete>()) return form("del", n->targets);
    if (const auto* n = node.as<Return>()) return form("return", n->value);
    if (const auto* n = node.as<Raise>()) return form("raise", n->exception, n->cause);
    if (const auto* n = node.as<Assert>()) return form("assert", n->test, n->message);
    if (const auto* n = node.as<Import>()) return form("import", n->names);
    if (const auto* n = node.as<ImportFrom>()) return form("from", concat(n->level), n->module, n->names);
    if (const auto* n = node.as<Declare>()) return form(n->is_global ? "global" : "nonlocal", n->names);
    if (const auto* n = node.as<If>()) return form("if", n->test, n->body, n->orelse);
    if (const auto* n = node.as<While>()) return form("while", n->test, n->body, n->orelse);
    if (const auto* n = node.as<For>()) {
      return form(n->is_async ? "async-for" : "for", n->target, n->iterable, n->body, n->orelse);
    }
    if (const auto* n = node.as<With>()) return form(n->is_async ? "async-with" : "with", n->items, n->body);
    if (const auto* n = node.as<Try>()) {
      return form(n->is_star ? "try*" : "try", n->body, n->handlers, n->orelse, n->finalbody);
    }
    if (const auto* n = node.as<Match>()) return form("match", n->subject, n->cases);
    if (const auto* n = node.as<FunctionDef>()) {
      return form(n->is_async ? "async-def" : "def", n->decorators, n->name, n->type_parameters, n->parameters,
                  n->returns, n->body);
    }
    if (const auto* n = node.as<ClassDef>()) {
      return form("class", n->decorators, n->name, n->type_parameters, n->bases, n->keywords, n->body);
    }
    if (const auto* n = node.as<ErrorStmt>()) return form("error", n->names);
    if (node.kind == StmtKind::Pass) return "(pass)";
    return node.kind == StmtKind::Break ? "(break)" : "(continue)";
  }

  bool origins_;
};

}  // namespace

std::string dump(const Stmt& statement, bool origins) { return Dumper(origins).show(&statement); }

}  // namespace heddle::syntax
