// A version of which only the first numbers are known.

#include "analysis/base/text.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// Answers what is the same for "0.19.0", "0.19.1" and "0.19.dev0".
class VersionText final : public Object {
 public:
  VersionText(const std::string& release, Unknown& cause) : start_(release + '.'), cause_(cause) {}

  std::string type_name() const override { return "str"; }
  std::optional<std::string> key(Interpreter&) override { return {}; }

  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override {
    const std::string* text = other.as_string();
    if (text == nullptr || text->starts_with(start_)) return vm.derive(cause_);
    return python::compare(vm, op, vm.string(start_), other);
  }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    static constexpr auto kVersionMethods = std::to_array<Builtin>({
        {"split(sep)", [](Args& a) { return a.as<VersionText>().split(a); }},
        {"startswith(prefix)", [](Args& a) { return a.as<VersionText>().starts_with(a); }},
    });
    const std::optional<Value> method = find_in(vm, kVersionMethods, name, this);
    return method ? method : vm.derive(cause_);
  }

 private:
  Value split(Args& a) {
    if (a.text(a[0]) != ".") a.give_up(&cause_);
    Values parts = a.items(a.vm.call(python::get_attribute(a.vm, a.vm.string(start_), "split"), {a[0]}));
    parts.back() = a.vm.derive(cause_);
    return a.vm.list(std::move(parts));
  }

  Value starts_with(Args& a) {
    for (const Value prefix : a[0].as<Tuple>() != nullptr ? a.items(a[0]) : Values{a[0]}) {
      if (start_.starts_with(a.text(prefix))) return Value::boolean(true);
      if (a.text(prefix).starts_with(start_)) a.give_up(&cause_);
    }
    return Value::boolean(false);
  }

  std::string start_;
  Unknown& cause_;
};

}  // namespace

Value make_version_text(Interpreter& vm, const std::string& release) {
  Unknown* cause = vm.unknown(concat("what follows ", release, " in the version is not known"));
  cause->only_reads = true;
  return vm.make<VersionText>(release, *cause);
}

}  // namespace heddle::python
