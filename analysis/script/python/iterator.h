#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "analysis/script/python/mutable.h"
#include "analysis/script/python/operations.h"

namespace heddle::python {

/// What asking for the next item gives. `Rest` means any number of items, each of which is the unknown in `value`.
struct Step {
  enum class Kind : uint8_t { Item, End, Rest };

  static Step item(Value value) { return {Kind::Item, value}; }
  static Step end() { return {Kind::End, {}}; }
  static Step rest(Unknown* unknown) { return {Kind::Rest, unknown}; }
  bool is_item() const { return kind == Kind::Item; }

  Kind kind = Kind::End;
  Value value;
};

/// Whether the consumer will take all items before it does anything else.
enum class Pace : uint8_t { Stepwise, Draining };

/// A position in any iterable.
class Cursor {
 public:
  /// Raises TypeError if the value cannot be iterated over.
  Cursor(Interpreter& vm, Value iterable);

  Step next(Pace pace = Pace::Stepwise);

 private:
  Interpreter* vm_;
  Value source_;
  uint64_t position_ = 0;
};

/// A Python iterator. It remembers what it has pulled, so that both sides of a branch can take the same items.
class Iterator : public Mutable {
 public:
  using Pull = std::function<Step(Pace)>;

  /// `sources` are what `pull` uses.
  Iterator(Pull pull, Values sources) : pull_(std::move(pull)), sources_(std::move(sources)) {}

  Step next(Interpreter& vm, Pace pace);

  std::string type_name() const override { return "iterator"; }
  void references(Values& out) const override;

 private:
  Pull pull_;
  Values sources_;
  Values pulled_;
  std::optional<Step> last_;
  uint32_t pulling_ = 0;
};

/// Collects what a generator yields.
class Yields {
 public:
  explicit Yields(Interpreter& vm);

  void add(Value item);
  /// Whatever is yielded from here on is unknown.
  void blur(const Unknown& cause);
  Elements take() { return std::move(elements_); }

 private:
  Interpreter& vm_;
  uint64_t start_;
  Elements elements_;
};

/// A generator. Its body runs whole when the first item is wanted. If the consumer is not draining it, the body's
/// effects come too early, so they are taken as a guess, and an exception only makes the remaining items unknown.
Value make_generator(Interpreter& vm, std::function<void(Yields&)> body, Values sources);

/// As `elements`, for a consumer to which their order does not matter.
Elements unordered_elements(Interpreter& vm, Value iterable);

/// Tells when a loop has gone on for too long without any `Interpreter::touch`.
class Patience {
 public:
  explicit Patience(Interpreter& vm);

  /// Called once in each round. Null while the loop may go on.
  Unknown* exhausted();

 private:
  Interpreter& vm_;
  uint64_t idle_since_;
  uint64_t rounds_ = 0;
};

}  // namespace heddle::python
