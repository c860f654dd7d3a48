#include "analysis/script/syntax/converter.h"

namespace heddle::syntax {
namespace {

/// The name that a pattern binds: none for `_`.
Identifier capture(Identifier name) { return name.text == "_" ? Identifier{} : std::move(name); }

}  // namespace

const Stmt* Converter::match_statement(const TreeNode& node) {
  auto* result = make<Match>(node.origin);
  result->subject = expression(node.at("subject"));
  const auto convert = [&](const Line& line) {
    const TreeNode& clause = *line.first;
    result->cases.push_back({pattern(clause.at("pattern")), optional_expression(clause.find("guard")), suite(clause)});
  };
  Body errors;
  each_line(body_of(node), convert, errors);
  // With one case unknown, so is the choice among the others.
  return errors.empty() ? static_cast<const Stmt*>(result) : error_statement(node.origin);
}

const Pattern* Converter::pattern(const TreeNode& node) {
  const Level level(*this, node);
  if (node.type == "group_pattern") return pattern(*node.first_child->next);
  auto* result = make<Pattern>(node.origin);
  if (node.type == "dotted_name" && node.first_child->next == nullptr) {
    result->name = capture(identifier(*node.first_child));
  } else if (node.type == "dotted_name" || node.type == "literal_pattern") {
    result->kind = Pattern::Kind::Value;
    result->value = pattern_value(node);
  } else if (node.type == "as_pattern") {
    result->patterns = {pattern(node.at("pattern"))};
    result->name = identifier(node.at("name"));
    if (result->name.text == "_") throw Rejection(result->name.origin, R"(cannot bind "_" with "as")");
  } else if (node.type == "star_pattern") {
    result->kind = Pattern::Kind::Star;
    result->name = capture(identifier(node.at("name")));
  } else if (node.type == "mapping_pattern") {
    mapping_pattern(node, *result);
  } else if (node.type == "class_pattern") {
    class_pattern(node, *result);
  } else {
    result->kind = node.type == "or_pattern" ? Pattern::Kind::Or : Pattern::Kind::Sequence;
    for (const TreeNode* item : node.named_children()) result->patterns.push_back(pattern(*item));
  }
  return result;
}

/// A literal, or a dotted name as the attributes that it reads.
const Expr* Converter::pattern_value(const TreeNode& node) {
  if (node.type == "literal_pattern") return expression(*node.first_child);
  const std::vector<const TreeNode*> parts = node.named_children();
  const Level level(*this, node, static_cast<uint32_t>(parts.size()));
  const Expr* result = name(*parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) {
    auto* member = make<Attribute>({node.origin.begin, parts[i]->origin.end, node.origin.file});
    member->value = result;
    member->name = identifier(*parts[i]);
    result = member;
  }
  return result;
}

void Converter::mapping_pattern(const TreeNode& node, Pattern& result) {
  result.kind = Pattern::Kind::Mapping;
  for (const TreeNode* item : node.named_children()) {
    if (!result.name.text.empty()) throw Rejection(item->origin, "\"**\" must come last in a mapping pattern");
    if (item->type == "rest_pattern") {
      result.name = identifier(item->at("name"));
      continue;
    }
    result.keys.push_back(pattern_value(item->at("key")));
    if (result.keys.back()->kind == ExprKind::Name) {
      throw Rejection(result.keys.back()->origin, "the key of a pattern must be a literal or a dotted name");
    }
    result.patterns.push_back(pattern(item->at("pattern")));
  }
}

void Converter::class_pattern(const TreeNode& node, Pattern& result) {
  result.kind = Pattern::Kind::Class;
  result.value = pattern_value(node.at("class"));
  for (const TreeNode* item : node.all("argument")) {
    const bool is_keyword = item->type == "keyword_pattern";
    if (!is_keyword && !result.keywords.empty()) {
      throw Rejection(item->origin, "a positional pattern follows a keyword pattern");
    }
    if (is_keyword) result.keywords.push_back(identifier(item->at("name")));
    result.patterns.push_back(pattern(is_keyword ? item->at("pattern") : *item));
  }
}

}  // namespace heddle::syntax
