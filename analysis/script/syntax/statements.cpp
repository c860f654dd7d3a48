#include <unordered_map>

#include "analysis/base/text.h"
#include "analysis/script/syntax/converter.h"

namespace heddle::syntax {

const Stmt* Converter::statement(const TreeNode& node) {
  static const std::unordered_map<std::string_view, const Stmt* (Converter::*)(const TreeNode&)> kConverters = {
      {"expression_statement", &Converter::expression_statement},
      {"assignment", &Converter::assignment},
      {"augmented_assignment", &Converter::augmented_assignment},
      {"annotated_assignment", &Converter::annotated_assignment},
      {"type_alias", &Converter::type_alias},
      {"delete_statement", &Converter::delete_statement},
      {"pass_statement", &Converter::keyword_statement},
      {"break_statement", &Converter::keyword_statement},
      {"continue_statement", &Converter::keyword_statement},
      {"return_statement", &Converter::return_statement},
      {"raise_statement", &Converter::raise_statement},
      {"assert_statement", &Converter::assert_statement},
      {"import_statement", &Converter::import_statement},
      {"from_statement", &Converter::from_statement},
      {"global_statement", &Converter::declaration},
      {"nonlocal_statement", &Converter::declaration},
      {"if_statement", &Converter::if_statement},
      {"while_statement", &Converter::while_statement},
      {"for_statement", &Converter::for_statement},
      {"with_statement", &Converter::with_statement},
      {"try_statement", &Converter::try_statement},
      {"match_statement", &Converter::match_statement},
      {"function_definition", &Converter::definition},
      {"class_definition", &Converter::definition},
      {"decorated_definition", &Converter::definition},
  };
  const Level level(*this, node);
  const auto found = kConverters.find(node.type);
  if (found == kConverters.end()) throw Rejection(node.origin, "expected a statement");
  return (this->*found->second)(node);
}

const Stmt* Converter::expression_statement(const TreeNode& node) {
  auto* result = make<ExpressionStmt>(node.origin);
  result->value = value(node.at("value"));
  return result;
}

const Stmt* Converter::assignment(const TreeNode& node) {
  auto* result = make<Assign>(node.origin);
  for (const TreeNode* item : node.all("target")) result->targets.push_back(target(*item));
  result->value = value(node.at("value"));
  return result;
}

const Stmt* Converter::augmented_assignment(const TreeNode& node) {
  auto* result = make<AugAssign>(node.origin);
  const std::string_view sign = node.at("operator").type;
  result->target = single_target(node.at("target"), concat("use ", quote(sign), " on"));
  result->op = binary_op(sign.substr(0, sign.size() - 1));
  result->value = value(node.at("value"));
  return result;
}

const Stmt* Converter::annotated_assignment(const TreeNode& node) {
  auto* result = make<AnnAssign>(node.origin);
  result->target = single_target(node.at("target"), "annotate");
  result->annotation = expression(node.at("annotation"));
  if (const TreeNode* given = node.find("value")) result->value = value(*given);
  return result;
}

const Stmt* Converter::type_alias(const TreeNode& node) {
  auto* result = make<Assign>(node.origin);
  auto* lazy = make<Lambda>(node.at("value").origin);
  result->targets = {name(node.at("name"))};
  type_parameters(node);
  lazy->body = expression(node.at("value"));
  result->value = lazy;
  return result;
}

const Stmt* Converter::delete_statement(const TreeNode& node) {
  auto* result = make<Delete>(node.origin);
  for (const TreeNode* item : node.all("target")) result->targets.push_back(deleted(*item));
  return result;
}

const Stmt* Converter::keyword_statement(const TreeNode& node) {
  if (node.type == "pass_statement") return make<Pass>(node.origin);
  if (!scope_.in_loop) throw Rejection(node.origin, concat(quote(text(node.origin)), " outside a loop"));
  if (node.type == "break_statement") return make<Break>(node.origin);
  return make<Continue>(node.origin);
}

const Stmt* Converter::return_statement(const TreeNode& node) {
  if (!scope_.in_function) throw Rejection(node.origin, "\"return\" outside a function");
  auto* result = make<Return>(node.origin);
  if (const TreeNode* given = node.find("value")) result->value = value(*given);
  return result;
}

const Stmt* Converter::raise_statement(const TreeNode& node) {
  auto* result = make<Raise>(node.origin);
  result->exception = optional_expression(node.find("exception"));
  result->cause = optional_expression(node.find("cause"));
  return result;
}

const Stmt* Converter::assert_statement(const TreeNode& node) {
  auto* result = make<Assert>(node.origin);
  result->test = expression(node.at("condition"));
  result->message = optional_expression(node.find("message"));
  return result;
}

Identifier Converter::dotted_name(const TreeNode& node) const {
  return {join(node.named_children(), ".", [&](const TreeNode* part) { return identifier(*part).text; }), node.origin};
}

std::vector<Alias> Converter::aliases(const TreeNode& node) const {
  std::vector<Alias> result;
  for (const TreeNode* item : node.all("item")) {
    result.push_back({dotted_name(item->at("name")), optional_identifier(item->find("alias"))});
  }
  return result;
}

const Stmt* Converter::import_statement(const TreeNode& node) {
  auto* result = make<Import>(node.origin);
  result->names = aliases(node);
  return result;
}

const Stmt* Converter::from_statement(const TreeNode& node) {
  auto* result = make<ImportFrom>(node.origin);
  if (const TreeNode* dots = node.find("level")) {
    for (const char c : text(dots->origin)) result->level += c == '.' ? 1 : 0;
  }
  if (const TreeNode* module = node.find("module")) result->module = dotted_name(*module);
  result->names = aliases(node);
  for (const Alias& alias : result->names) {
    if (alias.name.text.find('.') != std::string::npos) {
      throw Rejection(alias.name.origin, "cannot import a dotted name from a module",
                      "move the dots before \"import\"");
    }
  }
  if (const TreeNode* star = node.find("wildcard")) result->names.push_back({.name = {"*", star->origin}});
  return result;
}

const Stmt* Converter::declaration(const TreeNode& node) {
  auto* result = make<Declare>(node.origin);
  result->is_global = node.type == "global_statement";
  for (const TreeNode* item : node.all("name")) result->names.push_back(identifier(*item));
  return result;
}

Body Converter::clause_body(const TreeNode* clause) { return clause == nullptr ? Body() : suite(*clause); }

const Stmt* Converter::if_statement(const TreeNode& node) {
  return branch(node, node.find("alternative"), node.origin.end);
}

/// An `if` or an `elif`, with the clauses from `alternative` on.
const Stmt* Converter::branch(const TreeNode& node, const TreeNode* alternative, uint32_t end) {
  auto* result = make<If>({node.origin.begin, end, node.origin.file});
  result->test = expression(node.at("condition"));
  result->body = suite(node);
  if (alternative != nullptr && alternative->type == "elif_clause") {
    const Level level(*this, *alternative);
    result->orelse = {branch(*alternative, alternative->next, end)};
  } else {
    result->orelse = clause_body(alternative);
  }
  return result;
}

const Stmt* Converter::while_statement(const TreeNode& node) {
  auto* result = make<While>(node.origin);
  result->test = expression(node.at("condition"));
  result->body = suite(node, {.in_function = scope_.in_function, .in_loop = true});
  result->orelse = clause_body(node.find("alternative"));
  return result;
}

const Stmt* Converter::for_statement(const TreeNode& node) {
  auto* result = make<For>(node.origin);
  result->is_async = node.find("async") != nullptr;
  result->target = target(node.at("target"));
  result->iterable = value(node.at("iterable"));
  result->body = suite(node, {.in_function = scope_.in_function, .in_loop = true});
  result->orelse = clause_body(node.find("alternative"));
  return result;
}

const Stmt* Converter::with_statement(const TreeNode& node) {
  auto* result = make<With>(node.origin);
  result->is_async = node.find("async") != nullptr;
  for (const TreeNode* item : node.all("item")) {
    const TreeNode* bound = item->find("target");
    result->items.push_back({expression(item->at("value")), bound == nullptr ? nullptr : target(*bound)});
  }
  result->body = suite(node);
  return result;
}

const Stmt* Converter::try_statement(const TreeNode& node) {
  auto* result = make<Try>(node.origin);
  result->body = suite(node);
  for (const TreeNode* clause : node.all("handler")) {
    const bool is_star = clause->find("star") != nullptr;
    if (!result->handlers.empty() && is_star != result->is_star) {
      throw Rejection(clause->first_child->origin, R"(a "try" cannot have both "except" and "except*")");
    }
    if (!result->handlers.empty() && result->handlers.back().type == nullptr) {
      throw Rejection(clause->first_child->origin, "an \"except\" with no type must be the last");
    }
    result->is_star = is_star;
    result->handlers.push_back({clause->origin, optional_expression(clause->find("type")),
                                optional_identifier(clause->find("name")), suite(*clause)});
  }
  if (result->handlers.empty() && (node.find("finalizer") == nullptr || node.find("alternative") != nullptr)) {
    throw Rejection(node.first_child->origin, R"(expected "except" or "finally" after the block of this "try")", "",
                    Rejection::Kind::Incomplete);
  }
  result->orelse = clause_body(node.find("alternative"));
  result->finalbody = clause_body(node.find("finalizer"));
  return result;
}

}  // namespace heddle::syntax
