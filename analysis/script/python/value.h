#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace heddle::python {

class Object;
class Unknown;

/// A Python value: None, a number, or a reference to an object that the interpreter owns. Cheap to copy.
class Value {
 public:
  Value() = default;                                               ///< None.
  Value(Object* object) : kind_(Kind::Object), object_(object) {}  // NOLINT(google-explicit-constructor)

  static Value boolean(bool value) { return {Kind::Bool, value ? 1 : 0}; }
  static Value integer(int64_t value) { return {Kind::Int, value}; }
  static Value real(double value);

  bool is_none() const { return kind_ == Kind::None; }
  bool is_bool() const { return kind_ == Kind::Bool; }
  bool is_int() const { return kind_ == Kind::Int; }  ///< False for a bool.
  bool is_float() const { return kind_ == Kind::Float; }

  /// An int or a bool.
  std::optional<int64_t> as_int() const { return is_int() || is_bool() ? std::optional(integer_) : std::nullopt; }
  /// A float, an int or a bool.
  std::optional<double> as_number() const;
  /// The text of a `str`, else null.
  const std::string* as_string() const;
  /// The items of a list or a tuple, else null.
  const std::vector<Value>* as_sequence() const;

  /// Not null if nothing is known of this value. That includes a container which has been lost track of.
  Unknown* unknown() const;
  /// The object, if this is one. A container that has been lost track of gives its unknown.
  Object* object() const;
  template <class T>
  T* as() const {
    return dynamic_cast<T*>(object());
  }

  /// The same object, or the same number of the same type.
  bool identical(Value other) const;

 private:
  enum class Kind : uint8_t { None, Bool, Int, Float, Object };

  Value(Kind kind, int64_t integer) : kind_(kind), integer_(integer) {}

  Kind kind_ = Kind::None;
  union {
    int64_t integer_ = 0;  // NOLINT(readability-identifier-naming): private to Value
    double real_;          // NOLINT(readability-identifier-naming): private to Value
    Object* object_;       // NOLINT(readability-identifier-naming): private to Value
  };
};

using Values = std::vector<Value>;

/// The answer to a question about values: yes, no, or the unknown that hides it.
class Truth {
 public:
  Truth(bool holds) : holds_(holds) {}            // NOLINT(google-explicit-constructor)
  Truth(Unknown* unknown) : unknown_(unknown) {}  // NOLINT(google-explicit-constructor)

  bool yes() const { return unknown_ == nullptr && holds_; }
  bool no() const { return unknown_ == nullptr && !holds_; }
  Unknown* unknown() const { return unknown_; }
  Truth negated() const { return unknown_ != nullptr ? *this : Truth(!holds_); }
  Value value() const;

 private:
  bool holds_ = false;
  Unknown* unknown_ = nullptr;
};

}  // namespace heddle::python
