#include <algorithm>

#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/converter.h"
#include "analysis/script/syntax/explain.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::syntax {
namespace {

constexpr std::string_view kSpaces = " \t\f";

/// The width of indentation, with tab stops every `tab` columns.
uint32_t width(std::string_view spaces, uint32_t tab = 8) {
  uint32_t column = 0;
  for (const char c : spaces) {
    if (c == '\t') column += tab - column % tab;
    if (c == ' ') ++column;
    if (c == '\f') column = 0;
  }
  return column;
}

/// The first line of `origin`.
Origin first_line(std::string_view text, Origin origin) {
  origin.end = static_cast<uint32_t>(std::min<size_t>(text.find_first_of("\r\n", origin.begin), origin.end));
  return origin;
}

/// Whether `node` is something that a block holds, and not a piece of a statement that the parser gave up on.
bool is_statement(const TreeNode& node) {
  return node.type.ends_with("_statement") || node.type.ends_with("assignment") || node.type.ends_with("_definition") ||
         is_one_of(node.type, "type_alias case_clause stray_block stray_clause");
}

const TreeNode& keyword_of(const TreeNode& header) {
  return header.first_child->type == "async" ? *header.first_child->next : *header.first_child;
}

Rejection mixed_tabs(std::string_view spaces, const TreeNode& node) {
  const uint32_t begin = node.origin.begin;
  return {{begin - static_cast<uint32_t>(spaces.size()), begin + 1, node.origin.file},
          "the indentation mixes tabs and spaces inconsistently",
          "indent with spaces only"};
}

}  // namespace

Converter::Level::Level(Converter& converter, const TreeNode& node, uint32_t count)
    : depth_(converter.depth_), count_(count) {
  // The last level is kept for a leaf that the grammar has no node for, such as an `ErrorStmt`.
  if (depth_ + count >= kMaxDepth) {
    throw Rejection(node.origin, concat("this statement is not analyzed: it nests ", kMaxDepth, " levels deep or more"),
                    "split it into several statements", Rejection::Kind::TooDeep);
  }
  depth_ += count;
}

Body Converter::block(const TreeNode& node) {
  Body body;
  const auto convert = [&](const Line& line) {
    Body statements;
    for (const TreeNode* item = line.first; item != line.end; item = item->next) {
      if (item->is_named) statements.push_back(statement(*item));
    }
    body.insert(body.end(), statements.begin(), statements.end());
  };
  each_line(node, convert, body);
  return body;
}

/// Converts the lines of a block. One that fails adds a diagnostic, and an `ErrorStmt` to `errors`.
void Converter::each_line(const TreeNode& parent, const std::function<void(const Line&)>& convert, Body& errors) {
  for (const TreeNode* node = parent.first_child; node != nullptr;) {
    Line line = read_line(parent, *node);
    std::optional<Rejection> error = line.error;
    const size_t reported = result_.diagnostics.size();
    try {
      if (!error) {
        check_tabs(*parent.first_child, *node);
        convert(line);
      }
    } catch (const Rejection& rejection) {
      result_.diagnostics.resize(reported);
      error = rejection;
    }
    if (error) {
      line = absorb(parent, std::move(line), *error);
      if (error->kind == Rejection::Kind::TooDeep) error->origin = first_line(text_, line.origin);
      errors.push_back(error_statement(line.origin));
      report(std::move(*error));
    }
    node = line.end;
  }
}

Converter::Line Converter::read_line(const TreeNode& parent, const TreeNode& first) {
  Line line{.first = &first, .end = first.next, .origin = first.origin};
  if (first.type == "stray_block" || first.type == "stray_clause") {
    line.error = explain_stray(first);
    return line;
  }
  if (!parent.has_error) return line;

  const uint32_t begin = first.origin.begin;
  const HeddleLine survey = heddle_survey_line(text_.data() + begin, static_cast<uint32_t>(text_.size()) - begin,
                                               width(indentation(first)), &looks_);
  const Origin extent{begin, begin + survey.offset, first.origin.file};
  const TreeNode* stuck = is_statement(first) ? first_error(first) : &first;
  if (survey.fault != HeddleNoFault) {
    if (stuck != nullptr) line.error = explain_fault(text_, survey.fault, extent.end, extent.file);
    return line;
  }
  // Recovery may have cut the line into several statements.
  for (const TreeNode* last = &first; line.end != nullptr && line.end->origin.begin < extent.end;) {
    const TreeNode& node = *line.end;
    const bool is_separated = node.type == ";" || (last->type == ";" && is_statement(node));
    if (stuck == nullptr) stuck = is_separated ? first_error(node) : &node;
    line.origin.end = node.origin.end;
    line.end = node.next;
    last = &node;
  }
  if (stuck == nullptr) return line;
  Origin culprit = extent;
  if (stuck->origin.begin > extent.end) {  // In a later clause or decorator.
    culprit.begin = static_cast<uint32_t>(text_.find_last_of("\r\n", stuck->origin.begin - 1)) + 1;
    culprit.end = first_line(text_, {stuck->origin.end, static_cast<uint32_t>(text_.size())}).end;
  }
  line.origin.end = std::max(line.origin.end, std::min(begin + 1, static_cast<uint32_t>(text_.size())));
  line.error = explain_line(text_, culprit, stuck->origin);
  if (depth_ + 1 >= kHeddleMaxIndents && width(indentation(first)) > width(indentation(*parent.first_child))) {
    line.error = Rejection(extent, "too many levels of indentation");
  }
  return line;
}

Rejection Converter::explain_stray(const TreeNode& stray) const {
  if (stray.type == "stray_clause") {
    const TreeNode& keyword = keyword_of(*stray.first_child);
    const std::string_view owner = is_one_of(keyword.type, "else elif") ? "if" : "try";
    return {keyword.origin, concat(quote(keyword.type), " has no ", quote(owner), " to belong to"),
            "check its indentation, and the order of the clauses"};
  }
  // The line before is deeper than this block if, and only if, the statement before has a block of its own.
  const Origin origin = first_line(text_, stray.origin);
  const TreeNode* last = stray.previous;
  while (last != nullptr && last->type != "block" && last->type != "cases") last = last->last_child;
  if (last == nullptr || indentation(*last).empty()) return {origin, "unexpected indent"};
  return {origin, "inconsistent dedent: this line matches no outer level of indentation"};
}

/// Whether `next` is a later part of the statement that `previous` is in, which is broken.
bool Converter::continues(const Line& previous, const Line& next) const {
  if (next.first->type == "stray_block" || next.first->type == "stray_clause") return true;
  const std::string_view word = word_at(text_, next.origin.begin);
  const std::string_view start = text_.substr(next.origin.begin, 1);
  const bool is_decorator = text(previous.origin).starts_with('@') && previous.first->find("definition") == nullptr;
  if (is_decorator && (next.error || start == "@" || is_one_of(word, "def class async"))) return true;
  const bool is_deeper = width(indentation(*next.first)) > width(indentation(*previous.first));
  return next.error && (is_deeper || is_one_of(word, "elif else except finally") || is_one_of(start, ") ] }"));
}

/// Extends a broken line over the rest of its statement, so that one mistake gets one diagnostic.
Converter::Line Converter::absorb(const TreeNode& parent, Line line, Rejection& error) {
  // The prose of a docstring that lost its end reads as broken lines.
  const std::string_view culprit = text(error.origin);
  const bool is_prose = line.error && (culprit.find(R"(""")") <= 2 || culprit.find("'''") <= 2);
  for (Line last = line; line.end != nullptr;) {
    Line next = read_line(parent, *line.end);
    if (!continues(last, next) && !(is_prose && next.error)) break;
    if (error.kind == Rejection::Kind::Incomplete && next.error) error = *next.error;
    line.origin.end = next.origin.end;
    line.end = next.end;
    last = std::move(next);
  }
  return line;
}

const Stmt* Converter::error_statement(Origin origin) {
  auto* result = make<ErrorStmt>(origin);
  const auto mention = [&](const Token& token) {
    if (token.kind == Token::Kind::Name) result->names.push_back({normal_names(token.text), token.origin});
  };
  for (const Token& token : tokenize(text_, origin)) {
    mention(token);
    if (token.kind != Token::Kind::String || !StringStyle(token.text).is_formatted) continue;
    const auto field = static_cast<uint32_t>(std::min(token.text.find('{'), token.text.size()));
    for (const Token& inner : tokenize(text_, {token.origin.begin + field, token.origin.end, origin.file}))
      mention(inner);
  }
  return result;
}

void Converter::report(Rejection error) {
  const bool is_limit = error.kind == Rejection::Kind::TooDeep;
  result_.diagnostics.push_back({.rule = is_limit ? "not-analyzed" : "syntax-error",
                                 .severity = is_limit ? Severity::Hint : Severity::Error,
                                 .message = std::move(error.message),
                                 .origin = error.origin,
                                 .help = std::move(error.help)});
}

/// The spaces before `node`, if nothing else is before it on its line.
std::string_view Converter::indentation(const TreeNode& node) const {
  const std::string_view before = text_.substr(0, node.origin.begin);
  const size_t start = before.find_last_not_of(kSpaces) + 1;
  return start == 0 || before[start - 1] == '\n' || before[start - 1] == '\r' ? before.substr(start) : "";
}

/// Python demands that two lines of a block line up whatever the width of a tab.
void Converter::check_tabs(const TreeNode& first, const TreeNode& other) const {
  const std::string_view expected = indentation(first);
  const std::string_view found = indentation(other);
  if (found != expected && width(found) == width(expected) && width(found, 1) != width(expected, 1)) {
    throw mixed_tabs(found, other);
  }
}

const TreeNode& Converter::body_of(const TreeNode& header) const {
  const TreeNode* body = header.find("body");
  if (body == nullptr || body->first_child == nullptr) {
    throw Rejection(header.origin, concat("expected an indented block after ", quote(keyword_of(header).type)),
                    "indent the body, or write \"pass\"", Rejection::Kind::Incomplete);
  }
  const std::string_view outer = indentation(header);
  const std::string_view inner = indentation(*body);
  if (width(inner) > width(outer) && width(inner, 1) <= width(outer, 1)) throw mixed_tabs(inner, *body);
  return *body;
}

Body Converter::suite(const TreeNode& header) { return block(body_of(header)); }

Body Converter::suite(const TreeNode& header, Scope scope) {
  const llvm::SaveAndRestore<Scope> inside(scope_, scope);
  return suite(header);
}

}  // namespace heddle::syntax
