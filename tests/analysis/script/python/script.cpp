#include "tests/analysis/script/python/script.h"

#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/operations.h"

namespace heddle::python {

namespace {

class Native final : public Object {
 public:
  std::string type_name() const override { return "Native"; }
  std::optional<std::string> repr(Interpreter&) override { return partial_ ? "partial" : concat(changes_, " changes"); }
  void escaped(Interpreter&, Unknown&) override { partial_ = true; }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view) override {
    const auto change = [this](Call& call) {
      const Bound args = call.bind("change(amount=, *, refuse=)");
      if (args.find("refuse") != nullptr) {
        call.vm.raise("ValueError", Diagnostic{.rule = "refused", .message = "no", .origin = args.origin("refuse")});
      }
      partial_ = call.vm.touch(*this) != nullptr || partial_;
      ++changes_;
      Values names;
      for (const syntax::Identifier& target : call.targets) names.push_back(call.vm.string(target.text));
      return call.vm.list(names);
    };
    return vm.function("change", change, this);
  }

 private:
  int changes_ = 0;
  bool partial_ = false;
};

class Symbol final : public Object {
 public:
  explicit Symbol(std::string text) : text_(std::move(text)) {}

  std::string type_name() const override { return "Symbol"; }
  std::optional<std::string> repr(Interpreter&) override { return text_; }
  bool symbolic(Interpreter&) override { return true; }
  std::optional<Value> unary(Interpreter& vm, UnaryOp) override { return build(vm, "not", {this}); }
  std::optional<Value> select(Interpreter& vm, Value yes, Value no) override {
    return build(vm, "if", {this, yes, no});
  }
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override {
    return build(vm, spelling(op).method, {this, other});
  }
  std::optional<Value> logical(Interpreter& vm, BooleanOp op, Value right) override {
    return build(vm, op == BooleanOp::And ? "and" : "or", {this, right});
  }
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override {
    return build(vm, spelling(op).method, reflected ? Values{other, this} : Values{this, other});
  }

 private:
  static Value build(Interpreter& vm, std::string_view head, const Values& operands) {
    return vm.make<Symbol>(
        concat(head, '(', join(operands, " ", [&](Value value) { return describe(vm, value); }), ')'));
  }

  std::string text_;
};

std::string show(Interpreter& vm, Value value) {
  if (value.unknown() != nullptr) return "?";
  if (value.as_sequence() == nullptr) return describe(vm, value);
  return concat('[', join(*value.as_sequence(), ", ", [&](Value item) { return show(vm, item); }), ']');
}

}  // namespace

Script::Script(const std::string& text, Limits limits)
    : source_("script.py", text),
      parsed_(syntax::parse(source_)),
      vm_(*this, limits),
      scope_(vm_.make_module("__main__")) {
  scope_.set(vm_, "u", vm_.unknown("a test says so"));
  scope_.set(vm_, "Native", vm_.function("Native", [](Call& call) -> Value { return call.vm.make<Native>(); }));
  scope_.set(vm_, "Symbol", vm_.function("Symbol", [](Call& call) -> Value {
    return call.vm.make<Symbol>(*call.positional.front().value.as_string());
  }));
  try {
    vm_.execute(parsed_.module.body, scope_);
  } catch (const Exception& exception) {
    raised = exception;
  } catch (const LimitExceeded& exceeded) {
    limit = exceeded.what();
  }
}

std::string Script::operator[](const std::string& name) {
  if (raised) return concat(raised->guessed != nullptr ? "perhaps " : "", raised->type, ": ", raised->message);
  if (!limit.empty()) return limit;
  const std::optional<Value> value = scope_.find(name);
  return value ? show(vm_, *value) : "unbound";
}

void Script::asserted(Interpreter&, const syntax::Assert& node, Outcome outcome) {
  assertions.emplace_back(source_.position(node.origin.begin).line, outcome);
}

void Script::function_called(Interpreter&, Function& function, const Call&) { called.push_back(function.name()); }

}  // namespace heddle::python
