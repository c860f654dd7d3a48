#include <algorithm>
#include <unordered_map>

#include "analysis/base/text.h"
#include "analysis/script/syntax/converter.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::syntax {
namespace {

/// The enumerator for `spelling`, given the spellings of all enumerators in their order.
template <class Enum>
Enum enumerator(std::string_view spelling, std::initializer_list<std::string_view> spellings) {
  return static_cast<Enum>(std::find(spellings.begin(), spellings.end(), spelling) - spellings.begin());
}

/// The kinds of node that the grammar allows after a `*`, and Python only in a call or a subscript.
constexpr std::string_view kLooserThanStar = "lambda conditional boolean not comparison";

/// Rejects `node` if it is of one of the kinds that need parentheses where it stands.
void check_binding(const TreeNode& node, std::string_view too_loose) {
  if (is_one_of(node.type, too_loose)) throw Rejection(node.origin, "this expression needs parentheses here");
}

}  // namespace

const Expr* Converter::expression(const TreeNode& node) {
  static const std::unordered_map<std::string_view, const Expr* (Converter::*)(const TreeNode&)> kConverters = {
      {"identifier", &Converter::name},
      {"none", &Converter::constant},
      {"true", &Converter::constant},
      {"false", &Converter::constant},
      {"ellipsis", &Converter::constant},
      {"integer", &Converter::constant},
      {"float", &Converter::constant},
      {"imaginary", &Converter::constant},
      {"string", &Converter::strings},
      {"formatted_string", &Converter::strings},
      {"concatenation", &Converter::strings},
      {"parenthesized", &Converter::parenthesized},
      {"attribute", &Converter::attribute},
      {"subscript", &Converter::subscript},
      {"slice", &Converter::slice},
      {"starred", &Converter::starred},
      {"call", &Converter::call},
      {"unary", &Converter::unary},
      {"not", &Converter::unary},
      {"binary", &Converter::binary},
      {"boolean", &Converter::boolean},
      {"comparison", &Converter::comparison},
      {"conditional", &Converter::conditional},
      {"named_expression", &Converter::named_expression},
      {"lambda", &Converter::lambda},
      {"tuple", &Converter::sequence},
      {"list", &Converter::sequence},
      {"set", &Converter::sequence},
      {"dictionary", &Converter::dictionary},
      {"generator", &Converter::comprehension},
      {"list_comprehension", &Converter::comprehension},
      {"set_comprehension", &Converter::comprehension},
      {"dictionary_comprehension", &Converter::comprehension},
      {"yield", &Converter::yield},
      {"await", &Converter::await},
  };
  const Level level(*this, node);
  return (this->*kConverters.at(node.type))(node);
}

/// An expression where nothing can be unpacked.
const Expr* Converter::value(const TreeNode& node) {
  if (node.type == "starred")
    throw Rejection(node.origin, "cannot unpack with \"*\" here", "add a comma to make a tuple");
  return expression(node);
}

/// An expression where the kinds of node in `too_loose` need parentheses.
const Expr* Converter::operand(const TreeNode& node, std::string_view too_loose) {
  check_binding(node, too_loose);
  return expression(node);
}

Identifier Converter::identifier(const TreeNode& node) const {
  const std::string_view word = text(node.origin);
  // Tree-sitter reads a keyword as a name wherever the keyword cannot stand.
  if (is_keyword(word)) throw Rejection(node.origin, concat("the keyword ", quote(word), " cannot be used as a name"));
  return {normal_names(word), node.origin};
}

const Expr* Converter::name(const TreeNode& node) {
  auto* result = make<Name>(node.origin);
  result->id = identifier(node).text;
  return result;
}

const Expr* Converter::constant(const TreeNode& node) {
  auto* result = make<Constant>(node.origin);
  if (node.type == "integer") {
    decode_integer(text(node.origin), *result);
  } else if (node.type == "float" || node.type == "imaginary") {
    decode_real(text(node.origin), *result);
  } else if (node.type == "true" || node.type == "false") {
    result->type = Constant::Type::Bool;
    result->integer = node.type == "true" ? 1 : 0;
  } else if (node.type == "ellipsis") {
    result->type = Constant::Type::Ellipsis;
  }
  return result;
}

const Expr* Converter::parenthesized(const TreeNode& node) { return expression(*node.first_child->next); }

const Expr* Converter::attribute(const TreeNode& node) {
  auto* result = make<Attribute>(node.origin);
  result->value = expression(node.at("value"));
  result->name = identifier(node.at("name"));
  return result;
}

const Expr* Converter::subscript(const TreeNode& node) {
  auto* result = make<Subscript>(node.origin);
  result->value = expression(node.at("value"));
  const std::vector<const TreeNode*> indices = node.all("index");
  if (!node.has_token(",") && indices[0]->type != "starred") {
    result->index = expression(*indices[0]);
    return result;
  }
  const Level level(*this, node);
  const TreeNode* last = indices.back()->next->type == "," ? indices.back()->next : indices.back();
  auto* tuple = make<Sequence>({indices[0]->origin.begin, last->origin.end, node.origin.file});
  for (const TreeNode* index : indices) tuple->elements.push_back(expression(*index));
  result->index = tuple;
  return result;
}

const Expr* Converter::slice(const TreeNode& node) {
  auto* result = make<Slice>(node.origin);
  result->lower = optional_expression(node.find("lower"));
  result->upper = optional_expression(node.find("upper"));
  result->step = optional_expression(node.find("step"));
  return result;
}

const Expr* Converter::starred(const TreeNode& node) {
  auto* result = make<Starred>(node.origin);
  result->value = expression(node.at("value"));
  return result;
}

const Expr* Converter::unary(const TreeNode& node) {
  auto* result = make<Unary>(node.origin);
  result->op = enumerator<UnaryOp>(node.at("operator").type, {"+", "-", "~", "not"});
  result->operand = operand(node.at("operand"));
  return result;
}

BinaryOp Converter::binary_op(std::string_view sign) {
  return enumerator<BinaryOp>(sign, {"+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "|", "^", "&"});
}

const Expr* Converter::binary(const TreeNode& node) {
  auto* result = make<Binary>(node.origin);
  result->op = binary_op(node.at("operator").type);
  result->left = expression(node.at("left"));
  result->right = expression(node.at("right"));
  return result;
}

const Expr* Converter::boolean(const TreeNode& node) {
  auto* result = make<Boolean>(node.origin);
  const std::string_view word = node.at("operator").type;
  result->op = enumerator<BooleanOp>(word, {"and", "or"});
  std::vector<const TreeNode*> reversed;
  const TreeNode* left = &node;
  for (; left->type == "boolean" && left->at("operator").type == word; left = &left->at("left")) {
    reversed.push_back(&left->at("right"));
  }
  reversed.push_back(left);
  std::for_each(reversed.rbegin(), reversed.rend(),
                [&](const TreeNode* item) { result->values.push_back(operand(*item)); });
  return result;
}

const Expr* Converter::comparison(const TreeNode& node) {
  auto* result = make<Compare>(node.origin);
  result->left = expression(node.at("left"));
  for (const TreeNode* sign : node.all("operator")) {
    result->ops.push_back(
        enumerator<CompareOp>(sign->type, {"==", "!=", "<", "<=", ">", ">=", "is", "is_not", "in", "not_in"}));
    result->rights.push_back(expression(*sign->next));
  }
  return result;
}

const Expr* Converter::conditional(const TreeNode& node) {
  auto* result = make<Conditional>(node.origin);
  result->body = operand(node.at("consequence"));
  result->test = operand(node.at("condition"));
  result->orelse = expression(node.at("alternative"));
  return result;
}

const Expr* Converter::named_expression(const TreeNode& node) {
  auto* result = make<Named>(node.origin);
  result->target = name(node.at("name"))->as<Name>();
  result->value = expression(node.at("value"));
  return result;
}

const Expr* Converter::sequence(const TreeNode& node) {
  auto* result = make<Sequence>(node.origin);
  result->type = enumerator<Sequence::Type>(node.type, {"tuple", "list", "set"});
  for (const TreeNode* item : node.named_children()) {
    if (item->type == "starred") check_binding(item->at("value"), kLooserThanStar);
    result->elements.push_back(expression(*item));
  }
  return result;
}

const Expr* Converter::dictionary(const TreeNode& node) {
  auto* result = make<Dict>(node.origin);
  for (const TreeNode* item : node.named_children()) {
    result->keys.push_back(optional_expression(item->find("key")));
    result->values.push_back(operand(item->at("value"), item->type == "pair" ? "" : kLooserThanStar));
  }
  return result;
}

const Expr* Converter::comprehension(const TreeNode& node) {
  auto* result = make<Comprehension>(node.origin);
  result->type = enumerator<Comprehension::Type>(
      node.type, {"list_comprehension", "set_comprehension", "dictionary_comprehension", "generator"});
  const TreeNode& element = node.at("element");
  const bool is_pair = element.type == "pair";
  result->element = expression(is_pair ? element.at("key") : element);
  if (is_pair) result->value = expression(element.at("value"));
  for (const TreeNode* clause : node.all("clause")) {
    if (clause->type == "if_clause") {
      result->clauses.back().conditions.push_back(operand(clause->at("condition")));
    } else {
      result->clauses.push_back({.target = target(clause->at("target")),
                                 .iterable = operand(clause->at("iterable")),
                                 .is_async = clause->find("async") != nullptr});
    }
  }
  return result;
}

const Expr* Converter::yield(const TreeNode& node) {
  if (!scope_.in_function) throw Rejection(node.origin, "\"yield\" outside a function");
  auto* result = make<Yield>(node.origin);
  result->is_from = node.has_token("from");
  if (const TreeNode* given = node.find(result->is_from ? "iterable" : "value")) result->value = value(*given);
  return result;
}

const Expr* Converter::await(const TreeNode& node) {
  auto* result = make<Await>(node.origin);
  result->value = operand(node.at("value"), "unary await");
  return result;
}

}  // namespace heddle::syntax
