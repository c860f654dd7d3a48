#include "analysis/script/tvm/command_lines.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/script/syntax/tokens.h"

namespace heddle::tvm {
namespace {

using syntax::Token;

constexpr size_t kMaxCommandLines = 32;

/// The text of a string without a prefix or an escape, if it could be one word of a command line. Else empty.
std::string_view word_in(const Token& token) {
  if (token.kind != Token::Kind::String || token.text.size() < 3) return {};
  const std::string_view inner = token.text.substr(1, token.text.size() - 2);
  return inner.find_first_of("\\\"' \t") == std::string_view::npos && !inner.starts_with('-') ? inner : "";
}

/// Those of `name == "a"`, `name != "a"` and `name in ("a", "b")`.
std::vector<std::string> compared_with(std::span<const Token> tokens, std::string_view name) {
  std::vector<std::string> words;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].kind != Token::Kind::Name || tokens[at].text != name) continue;
    size_t next = at + 1;
    while (next < tokens.size() && syntax::is_one_of(tokens[next].text, "== != in not")) ++next;
    if (next == at + 1) continue;
    for (const size_t first = next; next < tokens.size(); ++next) {
      if (next > first && tokens[next].depth <= tokens[at].depth) break;
      const std::string_view word = word_in(tokens[next]);
      if (!word.empty() && !llvm::is_contained(words, word)) words.emplace_back(word);
      if (words.size() == kMaxCommandLines) return words;
    }
  }
  return words;
}

std::vector<CommandLine> settings_of(const python::CommandOption& option, std::span<const Token> tokens) {
  if (option.is_switch) return {{option.flag}};
  std::vector<CommandLine> settings;
  for (const std::string& value : option.choices.empty() ? compared_with(tokens, option.name) : option.choices) {
    if (value == option.fallback) continue;
    settings.push_back(option.flag.empty() ? CommandLine{value} : CommandLine{option.flag, value});
  }
  return settings;
}

}  // namespace

std::vector<CommandLine> other_command_lines(const Source& source, std::span<const python::CommandOption> options) {
  const std::vector<Token> tokens = syntax::tokenize(source.text(), {0, static_cast<uint32_t>(source.text().size())});
  // What follows a subcommand is its own, so a positional word comes last.
  std::vector<std::pair<const python::CommandOption*, CommandLine>> settings;
  for (const bool is_positional : {false, true}) {
    for (const python::CommandOption& option : options.first(std::min(options.size(), 2 * kMaxCommandLines))) {
      if (option.flag.empty() != is_positional) continue;
      for (CommandLine& words : settings_of(option, tokens)) settings.emplace_back(&option, std::move(words));
    }
  }
  settings.resize(std::min(settings.size(), kMaxCommandLines));
  std::vector<CommandLine> lines;
  llvm::append_range(lines, llvm::make_second_range(settings));
  for (size_t second = 0; second < settings.size(); ++second) {
    for (size_t first = 0; first < second && lines.size() < kMaxCommandLines; ++first) {
      if (settings[first].first == settings[second].first || settings[first].first->stands_alone) continue;
      llvm::append_range(lines.emplace_back(settings[first].second), settings[second].second);
    }
  }
  return lines;
}

}  // namespace heddle::tvm
