/// The fuzzers' targets on seeded inputs. `HEDDLE_FUZZ=20` makes twenty times as many.

#include <cstdlib>
#include <utility>

#include <gtest/gtest.h>

#include "tests/fuzz/evaluator.h"
#include "tests/fuzz/lsp.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/notebook.h"
#include "tests/fuzz/npy.h"
#include "tests/fuzz/syntax.h"

namespace heddle::fuzz {
namespace {

int scaled(int count) {
  const char* scale = std::getenv("HEDDLE_FUZZ");
  return scale == nullptr ? count : count * std::stoi(scale);
}

testing::AssertionResult passes(const Target& target, const std::string& input) {
  try {
    target.run(input);
    return testing::AssertionSuccess();
  } catch (const std::exception& error) {
    return testing::AssertionFailure() << error.what() << ", for:\n" << input;
  }
}

void try_mutants(const Target& target, int count) {
  const Texts seeds = target.seeds();
  const Texts names = target.dictionary == nullptr ? Texts() : target.dictionary();
  Mutator mutator(1);
  for (int i = scaled(count); i > 0; --i) {
    std::string input = mutator.one_of(seeds);
    for (size_t changes = 1 + mutator.below(3); changes > 0; --changes) {
      const bool is_of_bytes = target.dictionary == nullptr && mutator.below(2) == 0;
      input = is_of_bytes ? mutator.change_bytes(input) : mutator.change_code(input, mutator.one_of(seeds), names);
    }
    EXPECT_TRUE(passes(target, input));
  }
}

TEST(Mutants, OfSyntax) { try_mutants(kSyntax, 3000); }
TEST(Mutants, OfScripts) { try_mutants(kEvaluator, 300); }
TEST(Mutants, OfMessages) { try_mutants(kLsp, 3000); }
TEST(Mutants, OfNotebooks) { try_mutants(kNotebook, 3000); }
TEST(Mutants, OfArrays) { try_mutants(kNpy, 10000); }

/// What is cut short may name what does not exist, and its last statement may be wrong in any way. What comes before
/// that statement has no fault that it lacks in the whole file.
void expect_no_new_errors(const Source& prefix, const Diagnostics& of_whole) {
  const driver::Analysis analysis = driver::analyze(prefix, options_for(prefix.text()));
  require_consistent(analysis, prefix);
  const syntax::Module module = syntax::parse(prefix).module;
  const uint32_t last_statement = module.body.empty() ? 0 : module.body.back()->origin.begin;
  for (const Diagnostic& found : analysis.diagnostics) {
    const auto is_same = [&](const Diagnostic& each) { return each.rule == found.rule && each.origin == found.origin; };
    EXPECT_TRUE(found.severity != Severity::Error || found.rule == "syntax-error" ||
                found.origin.end > last_statement || std::any_of(of_whole.begin(), of_whole.end(), is_same))
        << found.rule << ": " << found.message << ", for:\n"
        << prefix.text();
  }
}

/// `HEDDLE_FUZZ=125` takes every prefix.
TEST(HalfTyped, ExamplesHaveErrorsOnlyWhereTheyStop) {
  Mutator choices(1);
  for (const std::string& text : read_files({"examples"}, ".py")) {
    const Diagnostics of_whole = driver::analyze(Source("whole.py", text), options_for(text)).diagnostics;
    for (size_t length = 0; length < text.size(); ++length) {
      if (std::cmp_greater_equal(choices.below(1000), scaled(8))) continue;
      expect_no_new_errors(Source("prefix.py", as_utf8(text.substr(0, length))), of_whole);
    }
  }
}

}  // namespace
}  // namespace heddle::fuzz
