#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/script/tvm/invocation.h"

/// TVM's modules and functions, as the script sees them.
namespace heddle::tvm {

/// A module, class or function of TVM or pytest that Heddle knows.
class Api final : public python::Object {
 public:
  Api(std::string meaning, std::string path, Releases releases)
      : meaning_(std::move(meaning)), path_(std::move(path)), releases_(releases) {}

  /// The same in every spelling: "T.sblock", "Schedule".
  const std::string& meaning() const { return meaning_; }
  /// `exception` is what Python raises if the release has no such member.
  Value member(Run& run, std::string_view name, std::string_view exception) const;

  std::string type_name() const override { return path_; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> call(python::Call& call) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<bool> has_instance(Interpreter& vm, Value value) override;
  std::optional<python::Truth> is(Interpreter& vm, python::Object& other) override;
  std::optional<std::string> key(Interpreter&) override { return "tvm:" + meaning_; }

 private:
  std::string meaning_;
  std::string path_;  ///< As the script reached it: "tvm.script.tir.block".
  Releases releases_;
};

/// The module of that dotted name, if it is TVM's or pytest's.
std::optional<Value> import_api(Run& run, const std::string& name);

/// Whether that method of an unknown, which has come from MetaSchedule or the like, makes schedules or kernels.
bool makes_programs(const Unknown& owner, std::string_view method);

/// Whether it has come from one of those.
bool is_foreign(const Unknown& unknown);
/// The module of MetaSchedule, without the members that are modelled.
Value bare_meta_schedule(Interpreter& vm);

// The tables of functions, each beside the code of its subject.

std::span<const Binding> operator_bindings();
std::span<const Binding> buffer_bindings();
std::span<const Binding> statement_bindings();
std::span<const Binding> block_bindings();
std::span<const Binding> program_bindings();
std::span<const Binding> schedule_bindings();
std::span<const Binding> build_bindings();
std::span<const Binding> testing_bindings();
std::span<const Binding> equality_bindings();
std::span<const Binding> macro_bindings();
std::span<const Binding> te_bindings();
std::span<const Binding> te_operation_bindings();
std::span<const Binding> te_schedule_bindings();
std::span<const Binding> ir_builder_bindings();
std::span<const Binding> hybrid_bindings();
std::span<const Binding> arithmetic_bindings();
std::span<const Binding> inspection_bindings();
std::span<const Binding> tensor_bindings();
std::span<const Binding> layout_bindings();

/// The binding for a member of `T` that belongs to a family: the types, the math intrinsics, the opaque calls. Or null.
const Binding* find_family(std::string_view name);

}  // namespace heddle::tvm
