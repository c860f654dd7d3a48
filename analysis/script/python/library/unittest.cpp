// `unittest.TestCase` and its assertions. What expects an exception or skips a test is left to the host's pytest.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// A member of `TestCase`, and of each class derived from it: whether no class derives from that one in turn.
constexpr const char* kIsLeaf = "__is_leaf__";
constexpr std::string_view kRestOfUnittest = "this part of unittest";

constexpr auto kComparingAssertions = std::to_array<std::pair<const char*, CompareOp>>({
    {"Equal", CompareOp::Eq},
    {"ListEqual", CompareOp::Eq},
    {"TupleEqual", CompareOp::Eq},
    {"DictEqual", CompareOp::Eq},
    {"NotEqual", CompareOp::NotEq},
    {"Less", CompareOp::Lt},
    {"LessEqual", CompareOp::LtE},
    {"Greater", CompareOp::Gt},
    {"GreaterEqual", CompareOp::GtE},
    {"Is", CompareOp::Is},
    {"IsNot", CompareOp::IsNot},
    {"In", CompareOp::In},
    {"NotIn", CompareOp::NotIn},
});

/// These leave the case and their arguments as they are.
constexpr std::array kReadingMembers = {"assertAlmostEqual", "assertNotAlmostEqual",
                                        "assertCountEqual",  "assertSequenceEqual",
                                        "assertSetEqual",    "assertMultiLineEqual",
                                        "assertRegex",       "assertNotRegex",
                                        "assertLogs",        "assertNoLogs",
                                        "assertWarns",       "assertWarnsRegex",
                                        "subTest",           "id"};

Value from_pytest(Interpreter& vm, std::string_view name) {
  return get_attribute(vm, vm.import_module("pytest"), name);
}
Value pytest_mark(Interpreter& vm, std::string_view name) { return get_attribute(vm, from_pytest(vm, "mark"), name); }

Value conclude(Call& call, Truth holds, const Values& operands) {
  syntax::Assert node;
  node.origin = call.origin;
  note_assertion(call.vm, node, holds, /*deliberate=*/operands.empty());
  if (!holds.no()) return {};
  const std::string shown = join(operands, " and ", [&](Value each) { return describe(call.vm, each); });
  const Values message = operands.empty() ? Values{} : Values{call.vm.string("it is given " + shown)};
  Exception failure = exception_of(call.vm, call.vm.call(&call.vm.define_exception("AssertionError"), message));
  failure.deliberate = operands.empty();
  throw Exception(failure);
}

/// Adds an assertion on the first `count` arguments. With any of them by keyword, it is unknown.
void add_assertion(Interpreter& vm, Class& type, const std::string& name, size_t count,
                   const std::function<Truth(Interpreter&, Value, Value)>& test) {
  add_method(vm, type, name, [=](Call& call) -> Value {
    const Values given = values_of(call.positional);
    if (given.size() <= count) return not_modelled(call.vm, concat("this form of ", name));
    const Values operands(given.begin() + 1, given.begin() + 1 + static_cast<ptrdiff_t>(count));
    const uint64_t absences = call.vm.runtime().absences;
    const Truth holds = count == 0 ? Truth(false) : test(call.vm, operands.front(), operands.back());
    const bool lacks_input = holds.no() && call.vm.runtime().absences != absences;
    return conclude(call, lacks_input ? missing_input(call.vm) : holds, operands);
  });
}

void add_assertions(Interpreter& vm, Class& type) {
  for (const auto& row : kComparingAssertions) {
    add_assertion(vm, type, concat("assert", row.first), 2,
                  [op = row.second](Interpreter& in, Value left, Value right) {
                    return truth(in, compare(in, op, left, right));
                  });
  }
  for (const bool wanted : {true, false}) {
    const auto is = [wanted](Truth answer) { return wanted ? answer : answer.negated(); };
    add_assertion(vm, type, wanted ? "assertTrue" : "assertFalse", 1,
                  [is](Interpreter& in, Value value, Value) { return is(truth(in, value)); });
    add_assertion(vm, type, wanted ? "assertIsNone" : "assertIsNotNone", 1, [is](Interpreter& in, Value value, Value) {
      return is(truth(in, compare(in, CompareOp::Is, value, {})));
    });
    add_assertion(vm, type, wanted ? "assertIsInstance" : "assertNotIsInstance", 2,
                  [is](Interpreter& in, Value value, Value of) { return is(is_instance(in, value, of)); });
  }
  add_assertion(vm, type, "fail", 0, nullptr);
}

template <bool HasPattern>
Value expect_exception(Call& call) {
  Call passed = call;
  const size_t fixed = HasPattern ? 3 : 2;
  if (passed.positional.size() < fixed) return not_modelled(call.vm, "this form of assertRaises");
  if (passed.positional.size() == fixed) passed.keywords.clear();
  if (HasPattern) passed.positional.erase(passed.positional.begin() + 2);
  passed.positional.erase(passed.positional.begin());
  return call.vm.call(from_pytest(call.vm, "raises"), passed);
}

Class* make_test_case(Interpreter& vm) {
  auto* type = vm.make<Class>(vm, "TestCase", Values{not_modelled(vm, kRestOfUnittest)});
  add_method(vm, *type, "__init_subclass__", [](Call& call) {
    auto* derived = first_argument(call).as<Class>();
    for (Class* each : derived != nullptr ? derived->lineage() : std::vector<Class*>()) {
      if (each->find(kIsLeaf)) each->set_attribute(call.vm, kIsLeaf, Value::boolean(each == derived));
    }
    return Value();
  });
  type->set_attribute(vm, kIsLeaf, Value::boolean(false));
  for (const char* name : {"__init__", "setUp", "tearDown", "setUpClass", "tearDownClass"}) {
    add_method(vm, *type, name, [](Call&) { return Value(); });
  }
  for (const char* name : kReadingMembers) {
    Unknown* member = not_modelled(vm, quote(name));
    member->only_reads = true;
    type->set_attribute(vm, name, member);
  }
  add_assertions(vm, *type);
  add_method(vm, *type, "assertRaises", expect_exception<false>);
  add_method(vm, *type, "assertRaisesRegex", expect_exception<true>);
  add_method(vm, *type, "skipTest", [](Call& call) { return call.vm.call(from_pytest(call.vm, "skip")); });
  return type;
}

constexpr auto kUnittestFunctions = std::to_array<Builtin>({
    {"skipUnless(condition, reason)",
     [](Args& a) { return a.vm.call(pytest_mark(a.vm, "skipif"), {truth(a.vm, a[0]).negated().value()}); }},
});

}  // namespace

bool is_test_case(const Class& type) { return type.find(kIsLeaf).has_value(); }

bool is_leaf_test_case(const Class& type) {
  const Value* is_leaf = type.members().find(kIsLeaf);
  const auto has_other_base = [](const Class* each) {
    return each->opened_by() != nullptr && !each->opened_by()->reason.starts_with(kRestOfUnittest);
  };
  return is_leaf != nullptr && is_leaf->as_int() == 1 &&
         std::none_of(type.lineage().begin(), type.lineage().end(), has_other_base);
}

std::optional<Value> find_in_unittest(Interpreter& vm, std::string_view name) {
  if (name == "TestCase") return make_test_case(vm);
  if (name == "skip") return pytest_mark(vm, "skip");
  if (name == "skipIf") return pytest_mark(vm, "skipif");
  if (name == "expectedFailure") return pytest_mark(vm, "xfail");
  return find_in(vm, kUnittestFunctions, name);
}

}  // namespace heddle::python
