#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/script/python/call.h"
#include "analysis/script/python/mutable.h"

namespace heddle::python {

/// A class of the script, or an exception class.
class Class : public Mutable {
 public:
  /// A base that is not a `Class` leaves the class open: what is not found in it is unknown.
  Class(Interpreter& vm, std::string name, const Values& bases, Table members = {});

  const std::string& name() const { return name_; }
  /// What its body bound, in order.
  const Table& members() const { return state_.table; }
  /// The member of that name in this class or a base; with `after`, in the classes that follow that one.
  std::optional<Value> find(const std::string& name, const Class* after = nullptr) const;
  bool derives_from(const Class& base) const;
  /// This class and then its bases, in the order in which they are searched.
  const std::vector<Class*>& lineage() const { return lineage_; }
  /// Not null if it has a base that is not modelled.
  Unknown* opened_by() const { return opened_by_; }

  const syntax::ClassDef* definition = nullptr;  ///< Null for a built-in class.
  class Scope* body = nullptr;                   ///< The scope in which the definition's body ran.

  std::string type_name() const override { return "type"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override;
  std::optional<Value> call(Call& call) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Values> elements(Interpreter& vm) override;
  std::optional<bool> has_instance(Interpreter& vm, Value value) override;
  void references(Values& out) const override;
  void escaped(Interpreter&, Unknown&) override {}

 private:
  std::optional<Value> merge_one_sided(Interpreter& vm, Value value, const Unknown& cause) override;

  std::string name_;
  std::vector<Class*> lineage_;
  Unknown* opened_by_ = nullptr;
};

/// An instance of a `Class`. Python's protocols reach its special methods.
class Instance : public Mutable {
 public:
  explicit Instance(Class& type) : type_(type) {}

  Class& type() const { return type_; }
  const Table& attributes() const { return state_.table; }
  /// Calls a special method such as "__len__". Empty if the class has none.
  std::optional<Value> special(Interpreter& vm, const std::string& name, const Values& arguments = {});

  std::string type_name() const override { return type_.name(); }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override;
  std::optional<Value> call(Call& call) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  bool set_item(Interpreter& vm, Value index, Value value) override;
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> unary(Interpreter& vm, UnaryOp op) override;
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override;
  std::optional<Truth> contains(Interpreter& vm, Value item) override;
  Truth truth(Interpreter& vm) override;
  std::optional<int64_t> index(Interpreter& vm) override;
  std::optional<Value> length(Interpreter& vm) override;
  std::optional<Value> enter(Interpreter& vm) override;
  Truth exit(Interpreter& vm, const Exception* raised) override;
  std::optional<std::string> repr(Interpreter& vm) override;
  std::optional<std::string> str(Interpreter& vm) override;
  std::optional<std::string> key(Interpreter& vm) override;
  void references(Values& out) const override;
  void escaped(Interpreter& vm, Unknown& cause) override;

  bool constant = false;  ///< Whether nothing can change it, as for a member of an enumeration.

 private:
  std::optional<Value> merge_one_sided(Interpreter& vm, Value value, const Unknown& cause) override;

  Class& type_;
};

}  // namespace heddle::python
