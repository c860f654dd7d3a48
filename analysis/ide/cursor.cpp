#include "analysis/ide/cursor.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::ide {
namespace {

using syntax::Token;
using Tokens = std::span<const Token>;

constexpr size_t kMostNames = 300;
constexpr size_t kMostCalls = 8;
constexpr size_t kMostTokens = 1000;  ///< Of the statement, whose parts are evaluated again.

bool opens(const Token& token) { return syntax::is_one_of(token.text, "( [ {"); }
bool closes(const Token& token) { return syntax::is_one_of(token.text, ") ] }"); }
bool is_open_quote(const Token& token) { return token.text == "\"" || token.text == "'"; }

uint32_t line_begin(std::string_view text, uint32_t offset) {
  return static_cast<uint32_t>(text.substr(0, offset).find_last_of("\r\n") + 1);
}

std::string_view text_of(Tokens tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.data(), tokens.back().origin.end - tokens.front().origin.begin};
}

/// The index of the first token of the last logical line. A bracket that was left open ends at the next line that is
/// not indented further.
size_t last_statement(std::string_view text, Tokens tokens, uint32_t offset) {
  size_t first = 0;
  uint32_t indentation = 0;
  size_t depth = 0;
  for (size_t i = 0; i <= tokens.size(); ++i) {
    const uint32_t begin = i < tokens.size() ? tokens[i].origin.begin : offset;
    const uint32_t previous = i > 0 ? tokens[i - 1].origin.end : 0;
    const llvm::StringRef gap = text.substr(previous, begin - previous);
    const bool is_closing = i < tokens.size() && closes(tokens[i]);
    if (i == 0 || (gap.find_first_of("\r\n") != llvm::StringRef::npos && gap.trim() != "\\")) {
      const uint32_t column = begin - line_begin(text, begin);
      if (depth == 0 || (column <= indentation && !is_closing)) {
        first = i;
        indentation = column;
        depth = 0;
      }
    }
    if (i < tokens.size() && opens(tokens[i])) ++depth;
    if (is_closing && depth > 0) --depth;
  }
  return first;
}

/// The chain of names, dots and brackets that ends the tokens.
Tokens last_operand(Tokens tokens) {
  size_t begin = tokens.size();
  for (size_t depth = 0; begin > 0; --begin) {
    const Token& token = tokens[begin - 1];
    if (closes(token)) {
      ++depth;
    } else if (depth > 0) {
      depth -= opens(token) ? 1 : 0;
    } else if (token.kind != Token::Kind::Name && token.kind != Token::Kind::String && token.text != ".") {
      break;
    }
  }
  return tokens.subspan(begin);
}

/// Cuts the tokens after an open bracket at its own commas.
std::vector<Tokens> items_of(Tokens tokens) {
  std::vector<Tokens> items;
  size_t begin = 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += static_cast<int>(opens(tokens[i])) - static_cast<int>(closes(tokens[i]));
    if (depth != 0 || tokens[i].text != ",") continue;
    items.push_back(tokens.subspan(begin, i - begin));
    begin = i + 1;
  }
  items.push_back(tokens.subspan(begin));
  return items;
}

OpenCall read_call(Tokens callee, Tokens inside) {
  OpenCall call{.name = callee.back().text};
  if (callee.size() > 2) call.receiver = text_of(callee.first(callee.size() - 2));
  Tokens last;
  for (const Tokens item : items_of(inside)) {
    const bool has_keyword = item.size() >= 2 && item[1].text == "=";
    last = item.subspan(has_keyword ? 2 : 0);
    call.arguments.push_back({has_keyword ? item[0].text : "", text_of(last)});
  }
  if (!last.empty() && syntax::is_one_of(last[0].text, "( [")) {
    std::vector<Tokens> items = items_of(last.subspan(1));
    last = items.back();
    items.pop_back();
    call.items.emplace();
    for (const Tokens item : items) call.items->push_back(text_of(item));
  }
  call.is_direct = last.empty();
  return call;
}

std::vector<OpenCall> open_calls(Tokens tokens) {
  std::vector<size_t> brackets;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (opens(tokens[i])) brackets.push_back(i);
    if (closes(tokens[i]) && !brackets.empty()) brackets.pop_back();
  }
  std::vector<OpenCall> calls;
  for (const size_t at : llvm::reverse(brackets)) {
    if (tokens[at].text != "(" || at == 0 || tokens[at - 1].kind != Token::Kind::Name) continue;
    calls.push_back(read_call(last_operand(tokens.first(at)), tokens.subspan(at + 1)));
    if (calls.size() == kMostCalls) break;
  }
  return calls;
}

std::vector<std::string_view> names_in(Tokens tokens) {
  std::vector<std::string_view> names;
  for (size_t i = tokens.size(); i-- > 0 && names.size() < kMostNames;) {
    const bool is_variable = tokens[i].kind == Token::Kind::Name && (i == 0 || tokens[i - 1].text != ".");
    if (is_variable && !llvm::is_contained(names, tokens[i].text)) names.push_back(tokens[i].text);
  }
  return names;
}

}  // namespace

std::optional<Cursor> read_cursor(std::string_view text, uint32_t offset) {
  if (offset > text.size()) return std::nullopt;
  const std::vector<Token> all = syntax::tokenize(text, {0, offset});
  Tokens tokens = all;
  const uint32_t line = line_begin(text, offset);
  const auto quote = llvm::find_if(all, [&](const Token& token) {
    const bool is_long = text.substr(token.origin.begin).starts_with(std::string(3, token.text[0]));
    return is_open_quote(token) && (is_long || token.origin.begin >= line);
  });
  Cursor cursor{.word = {offset, offset}, .is_in_string = quote != all.end()};
  if (cursor.is_in_string) {
    if (text.substr(quote->origin.begin).starts_with(std::string(3, quote->text[0]))) return std::nullopt;
    tokens = tokens.first(quote - all.begin());
    cursor.word.begin = quote->origin.end;
  } else if (!all.empty()) {
    const uint32_t gap = std::max(line, all.back().origin.end);
    if (llvm::is_contained(text.substr(gap, offset - gap), '#')) return std::nullopt;
    const bool is_word = all.back().kind <= Token::Kind::Number && all.back().origin.end == offset;
    if (is_word) cursor.word.begin = all.back().origin.begin;
    tokens = tokens.first(all.size() - (is_word ? 1 : 0));
  }
  const auto continues = [&](char c) { return llvm::isAlnum(c) || c == '_' || (cursor.is_in_string && c == '.'); };
  while (cursor.word.end < text.size() && continues(text[cursor.word.end])) ++cursor.word.end;

  const uint32_t begin = cursor.is_in_string ? quote->origin.begin : cursor.word.begin;
  const size_t first = last_statement(text, tokens, begin);
  cursor.names = names_in(tokens.first(first));
  tokens = tokens.subspan(first);
  if (tokens.size() > kMostTokens) return std::nullopt;
  cursor.statement = tokens.empty() ? begin : tokens[0].origin.begin;
  if (!cursor.is_in_string && !tokens.empty() && tokens.back().text == ".") {
    cursor.receiver = text_of(last_operand(tokens.first(tokens.size() - 1)));
  }
  cursor.calls = open_calls(tokens);
  return cursor;
}

Probe::Probe(const File& file, uint32_t statement, const std::vector<std::string>& expressions)
    : source_(file.source.path(), ""), options_(file.options) {
  const std::string_view whole = file.source.text();
  const uint32_t line = line_begin(whole, statement);
  const std::string_view indent = whole.substr(line, statement - line);
  std::string text(whole.substr(0, line));
  std::vector<Origin> places;
  const auto add = [&](std::string_view expression) {
    text += concat(indent, "try: (");
    places.push_back({static_cast<uint32_t>(text.size()), static_cast<uint32_t>(text.size() + expression.size())});
    text += concat(expression, ")\n", indent, "except Exception: pass\n");
  };
  llvm::for_each(expressions, add);
  add(expressions[0]);
  add(concat("int(isinstance(", expressions[0], ", (str, bytes, int, float, list, tuple, dict, set)))"));
  source_ = Source(file.source.path(), text.append(whole.substr(line)));

  arith::Prover prover(options_.cancellation);
  tvm::Replay replay = tvm::replay(
      source_,
      {.release = options_.release, .traces = true, .imports = options_.imports, .candidates = options_.candidates},
      prover);
  analysis_.release = replay.releases.newest();
  analysis_.trace = std::move(replay.trace);
  if (analysis_.trace == nullptr) return;

  const std::vector<tvm::Sighting>& sightings = analysis_.trace->sightings;
  const auto at = [](Origin place) { return [place](const tvm::Sighting& each) { return each.origin == place; }; };
  const auto test = llvm::find_if(sightings, at(places.back()));
  const auto* answer = test != sightings.end() ? std::get_if<ir::Expr>(test->things.data()) : nullptr;
  is_plain_python_ = answer != nullptr && answer->is_int(1);
  const auto first = llvm::find_if(sightings, at(places[0]));
  const auto last = std::find_if(first, sightings.end(), at(places[expressions.size()]));
  if (last == sightings.end()) return;
  moment_ = last->moment;
  for (size_t i = 0; i < expressions.size(); ++i) {
    if (const auto seen = std::find_if(first, last, at(places[i])); seen != last) {
      found_.emplace_back(expressions[i], &*seen);
    }
  }
}

const tvm::Sighting* Probe::operator[](std::string_view expression) const {
  const auto found = llvm::find_if(found_, [&](const auto& entry) { return entry.first == expression; });
  return found != found_.end() ? found->second : nullptr;
}

}  // namespace heddle::ide
