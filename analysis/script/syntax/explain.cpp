#include "analysis/script/syntax/explain.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Regex.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/tokens.h"

// The line is known to be wrong, so each mistake below only has to be the likeliest cause, and a rough look will do.
namespace heddle::syntax {
namespace {

using Kind = Token::Kind;
using Cause = std::optional<Rejection>;

/// A token in its line. Past either end of the line stands a token with no text.
struct Place {
  const std::vector<Token>& line;
  size_t index = 0;

  const Token& near(int distance) const {
    static const Token kNone{.kind = Kind::Sign};
    const size_t other = index + distance;
    return other < line.size() ? line[other] : kNone;
  }
  const Token& token() const { return line[index]; }
  std::string_view lead() const { return line[line[0].text == "async" && line.size() > 1 ? 1 : 0].text; }
  Rejection reject(std::string message, std::string help = "") const {
    return {token().origin, std::move(message), std::move(help)};
  }
};

bool is_atom(const Token& token) {
  return token.kind == Kind::Name || token.kind == Kind::Number || token.kind == Kind::String ||
         is_one_of(token.text, "True False None ...");
}
bool ends_operand(const Token& token) { return is_atom(token) || is_one_of(token.text, ") ] }"); }
bool starts_operand(const Token& token) {
  return is_atom(token) || is_one_of(token.text, "( [ { + - ~ * ** not lambda await yield");
}

/// A token for a message. A long one is cut at a character's start.
std::string show(const Token& token) {
  size_t size = 24;
  if (token.text.size() <= size) return quote(token.text);
  while ((token.text[size] & 0xC0) == 0x80) --size;
  return quote(concat(token.text.substr(0, size), "..."));
}

/// Beyond ASCII a character may be invisible, or look like another.
std::string code_point_of(std::string_view character) {
  const auto* next = reinterpret_cast<const llvm::UTF8*>(character.data());
  llvm::UTF32 code = 0;
  llvm::convertUTF8Sequence(&next, next + character.size(), &code, llvm::strictConversion);
  if (code < 0x80) return "";
  const std::string digits = llvm::utohexstr(code);
  return concat(" (U+", std::string(4 - std::min<size_t>(digits.size(), 4), '0'), digits, ")");
}

Cause invalid_character(const Place& at) {
  const std::string_view text = at.token().text;
  if (at.token().kind != Kind::Invalid) return {};
  if (text.starts_with('\\')) return at.reject("a backslash outside a string must end its line");
  if (text == "!") return at.reject("\"!\" is not an operator in Python", "write \"not\"");
  if (text == "\xC2\xA0") return at.reject("invalid character: a no-break space", "write a plain space");
  return at.reject(concat("invalid character ", quote(text), code_point_of(text)));
}

Cause conflict_marker(const Place& at) {
  const std::string_view text = at.token().text;
  if (at.index != 0 || !is_one_of(text, "<< == >>") || at.near(1).text != text || at.near(2).text != text) return {};
  return at.reject("this is a marker of a merge conflict", "finish the merge");
}

Cause invalid_number(const Place& at) {
  if (at.token().kind != Kind::Number) return {};
  const llvm::StringRef text = at.token().text;
  if (llvm::Regex("^0[0_]*[1-9][0-9_]*$").match(text)) {
    return at.reject("a decimal integer cannot start with 0", "drop the zero, or write 0o before an octal number");
  }
  const llvm::Regex valid(
      "^(0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+|([0-9](_?[0-9])*)?(\\.([0-9](_?[0-9])*)?)?(e[-+]?[0-9]+)?j?)$",
      llvm::Regex::IgnoreCase);
  return valid.match(text) ? Cause() : at.reject(concat("invalid number ", show(at.token())));
}

Cause other_language(const Place& at) {
  const std::string_view text = at.token().text;
  const Token& next = at.near(1);
  if (is_one_of(text, "print exec") && is_atom(next)) {
    return at.reject(concat(quote(text), " without parentheses is Python 2"), concat("write ", text, "(...)"));
  }
  if (text == "else" && next.text == "if") return at.reject("\"else if\" is not Python", "write \"elif\"");
  if (text == "," && at.token().depth == 0 && at.lead() == "except") {
    return at.reject("several exception types need parentheses", "write \"except (A, B)\", or \"except A as name\"");
  }
  constexpr std::array<std::array<std::string_view, 2>, 3> kSpellings = {{{"&&", "and"}, {"||", "or"}, {"<>", "!="}}};
  for (const auto& [wrong, right] : kSpellings) {
    if (text == wrong) return at.reject(concat(quote(wrong), " is not an operator in Python"), "write " + quote(right));
  }
  return {};
}

Cause assignment_as_condition(const Place& at) {
  if (at.token().text != "=" || at.token().depth > 0 || !is_one_of(at.lead(), "if elif while assert")) return {};
  const auto here = at.line.begin() + static_cast<std::ptrdiff_t>(at.index);
  const auto ends_header = [](const Token& token) { return token.text == ":" && token.depth == 0; };
  if (std::any_of(std::make_reverse_iterator(here), at.line.rend(), ends_header)) return {};
  return at.reject("a condition cannot assign with \"=\"", "write \"==\" to compare");
}

Cause missing_name(const Place& at) {
  const std::string_view text = at.token().text;
  const Token& next = at.near(1);
  if (!is_one_of(text, ". def class import as global nonlocal") || next.kind == Kind::Name) return {};
  if ((text == "." && at.lead() == "from") || (is_one_of(text, "import as") && is_one_of(next.text, "( [ *")))
    return {};
  return at.reject(concat("expected a name after ", quote(text)));
}

Cause missing_operand(const Place& at) {
  const Token& token = at.token();
  const bool is_operator = token.kind == Kind::Sign && !is_one_of(token.text, "( ) [ ] { } , : ; . ... * /");
  const bool is_binary = is_one_of(token.text, "* /") && ends_operand(at.near(-1));
  const bool is_word = is_one_of(token.text, "if elif while for in is and or assert with del await") ||
                       (token.text == "not" && at.near(1).text != "in") || (token.text == "else" && at.index > 0);
  if ((is_operator || is_binary || is_word) && !starts_operand(at.near(1)) && at.near(1).kind != Kind::Invalid) {
    return at.reject(concat("expected an expression after ", quote(token.text)));
  }
  const bool needs_left = token.text == "," || (token.kind == Kind::Sign && token.text.ends_with('='));
  if (needs_left && (at.index == 0 || is_one_of(at.near(-1).text, "( [ {") || at.near(-1).text == token.text)) {
    return at.reject(concat("expected an expression before ", quote(token.text)));
  }
  return {};
}

Cause missing_separator(const Place& at) {
  const Token& token = at.token();
  const Token& before = at.near(-1);
  if (!is_atom(token) || !ends_operand(before) || (token.kind == Kind::String && before.kind == Kind::String))
    return {};
  if (at.index == 1 && is_one_of(before.text, "match case type")) return {};
  return at.reject(concat(token.depth > 0 ? "expected \",\" or an operator" : "expected an operator or a new line",
                          " before ", show(token)));
}

Cause misplaced_keyword(const Place& at) {
  if (at.token().kind != Kind::Keyword || at.near(1).text != "=") return {};
  return at.reject(concat("cannot assign to the keyword ", quote(at.token().text)));
}

constexpr std::array kMistakes = {conflict_marker, invalid_character,       invalid_number,
                                  other_language,  assignment_as_condition, misplaced_keyword,
                                  missing_name,    missing_operand,         missing_separator};

/// What the line as a whole lacks.
Cause missing_part(const std::vector<Token>& line) {
  const auto count = [&](std::string_view text) {
    return std::count_if(line.begin(), line.end(), [&](const Token& t) { return t.text == text && t.depth == 0; });
  };
  const Place last{line, line.size() - 1};
  const std::string_view lead = last.lead();
  if (lead == "def" && count("(") == 0) return last.reject("expected \"(\" after the function's name");
  if (lead == "for" && count("in") == 0) return last.reject("expected \"in\" after the loop's variables");
  if (lead == "from" && count("import") == 0) return last.reject("expected \"import\" after the module's name");
  const bool is_soft_header = is_one_of(lead, "match case") && line.size() > 1 && starts_operand(line[1]);
  if ((is_soft_header || is_one_of(lead, "if elif else while for with try except finally def class")) &&
      count(":") == count("lambda")) {
    return last.reject(concat("expected \":\" at the end of the ", quote(lead), " line"));
  }
  if (is_soft_header && lead == "case") return Place{line}.reject("invalid pattern, or a \"case\" outside a \"match\"");
  if (count("if") - (lead == "if" ? 1 : 0) > count("else")) return last.reject("expected \"else\" after the condition");
  if (last.token().text == ":" && !is_keyword(lead) && !is_soft_header) {
    return last.reject("expected an expression after \":\"");
  }
  return {};
}

}  // namespace

Rejection explain_fault(std::string_view text, HeddleFault fault, uint32_t offset, uint32_t file) {
  const Origin character{offset, offset + 1, file};
  const std::string_view sign = text.substr(offset, 1);
  const Origin rest{offset, static_cast<uint32_t>(std::min(text.find_first_of("\r\n", offset), text.size())), file};
  switch (fault) {
    case HeddleUnclosedBracket:
      return {character, concat("unclosed ", quote(sign))};
    case HeddleUnmatchedBracket:
      return {character, concat("unmatched ", quote(sign))};
    case HeddleUnterminatedString:
      return {rest, "unterminated string"};
    case HeddleUnterminatedLongString:
      return {rest, "unterminated triple-quoted string"};
    case HeddleSingleBrace:
      return {character, "single \"}\" in an f-string", "write \"}}\" for a brace"};
    case HeddleTooManyOperators:
      return {character, concat("more than ", static_cast<int>(kHeddleMaxOperators), " operators are nested")};
    default:
      return {character, concat("more than ", static_cast<int>(kHeddleMaxBrackets), " brackets or ",
                                static_cast<int>(kHeddleMaxStrings), " f-strings are nested")};
  }
}

Rejection explain_line(std::string_view text, Origin line, Origin stuck) {
  const std::vector<Token> tokens = tokenize(text, line);
  if (tokens.empty()) return {line, "invalid syntax"};
  for (size_t index = 0; index < tokens.size(); ++index) {
    for (const auto mistake : kMistakes) {
      if (Cause cause = mistake({tokens, index})) return std::move(*cause);
    }
  }
  if (Cause cause = missing_part(tokens)) return std::move(*cause);
  const auto reached = [&](const Token& token) { return token.origin.end > stuck.begin; };
  const Token& token = *std::find_if(tokens.begin(), tokens.end() - 1, reached);
  if (token.kind == Kind::String && token.origin.begin < stuck.begin)
    return {token.origin, "invalid field in f-string"};
  const bool is_inside = stuck.begin < stuck.end && stuck.end <= line.end;
  return {is_inside ? stuck : token.origin, "invalid syntax"};
}

}  // namespace heddle::syntax
