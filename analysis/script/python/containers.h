#pragma once

#include <string>
#include <utility>

#include "analysis/script/python/mutable.h"

/// Python's built-in containers. Make them with the interpreter's `string`, `tuple`, `list` and `dict`.
namespace heddle::python {

class Str : public Object {
 public:
  explicit Str(std::string text);

  const std::string& text() const { return text_; }
  /// Whether each character is one byte.
  bool ascii() const { return ascii_; }

  std::string type_name() const override { return "str"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  std::optional<Truth> contains(Interpreter& vm, Value item) override;
  Truth truth(Interpreter&) override { return !text_.empty(); }
  std::optional<Values> elements(Interpreter& vm) override;
  std::optional<Value> length(Interpreter& vm) override;
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> str(Interpreter&) override { return text_; }
  std::optional<std::string> key(Interpreter&) override { return "s" + text_; }

 private:
  std::string text_;
  bool ascii_;
};

/// What lists and tuples share.
class Sequence : public Mutable {
 public:
  explicit Sequence(Values items) { state_.items = std::move(items); }

  const Values& items() const { return state_.items; }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  Truth truth(Interpreter&) override { return !items().empty(); }
  std::optional<Values> elements(Interpreter&) override { return items(); }
  std::optional<Value> length(Interpreter&) override { return Value::integer(std::ssize(items())); }
};

class Tuple : public Sequence {
 public:
  using Sequence::Sequence;

  std::string type_name() const override { return "tuple"; }
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter& vm) override;
  void escaped(Interpreter&, Unknown&) override {}
};

class List final : public Sequence {
 public:
  using Sequence::Sequence;

  void append(Interpreter& vm, Value item);
  void extend(Interpreter& vm, Value iterable);
  void erase(Interpreter& vm, Value index);

  std::string type_name() const override { return "list"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_item(Interpreter& vm, Value index, Value value) override;
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter& vm) override;
};

/// What dicts and sets share. Storing under a key that is not known loses the whole container.
class Keyed : public Mutable {
 public:
  /// Each has a `key` and a `value`.
  const Table& entries() const { return state_.table; }
  /// The value under `key`: empty if there is none, unknown if that cannot be told.
  std::optional<Value> find(Interpreter& vm, Value key) const;
  void insert(Interpreter& vm, Value key, Value value = {});
  /// Whether the key may have been there.
  bool erase(Interpreter& vm, Value key);
  Values keys() const;

  std::optional<Truth> contains(Interpreter& vm, Value item) override;
  Truth truth(Interpreter&) override { return entries().size() != 0; }
  std::optional<Value> length(Interpreter&) override { return Value::integer(std::ssize(entries())); }
};

class Dict final : public Keyed {
 public:
  /// Adds the entries of a mapping, or of an iterable of pairs.
  void update(Interpreter& vm, Value source);

  std::string type_name() const override { return "dict"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  bool set_item(Interpreter& vm, Value index, Value value) override;
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  std::optional<Values> elements(Interpreter&) override { return keys(); }
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter& vm) override;

  Value factory;  ///< Of a `defaultdict`.
};

/// A `set` or a `frozenset`. Where the order of its elements depends on CPython's hashes, iteration yields unknowns.
class Set final : public Keyed {
 public:
  explicit Set(bool frozen = false) : frozen_(frozen) {}

  void update(Interpreter& vm, Value iterable);

  std::string type_name() const override { return frozen_ ? "frozenset" : "set"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  std::optional<Values> elements(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

 private:
  bool frozen_;
};

class Range final : public Object {
 public:
  Range(int64_t first, int64_t bound, int64_t stride) : start(first), stop(bound), step(stride) {}

  uint64_t size() const;
  int64_t at(uint64_t position) const;

  std::string type_name() const override { return "range"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Truth> contains(Interpreter& vm, Value item) override;
  Truth truth(Interpreter&) override { return size() != 0; }
  std::optional<Value> length(Interpreter& vm) override;
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

  const int64_t start, stop, step;
};

/// `lower:upper:step`, with None for a part that is left out.
class Slice final : public Object {
 public:
  Slice(Value from, Value to, Value by) : lower(from), upper(to), step(by) {}

  std::string type_name() const override { return "slice"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

  const Value lower, upper, step;
};

class Ellipsis final : public Object {
 public:
  std::string type_name() const override { return "ellipsis"; }
  std::optional<std::string> repr(Interpreter&) override { return "Ellipsis"; }
};

}  // namespace heddle::python
