// `collections.deque`.

#include "analysis/script/python/indexing.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

class Deque final : public Mutable {
 public:
  explicit Deque(Value longest) : longest_(longest) {}

  void add(Interpreter& vm, Value item, bool at_front) {
    vm.count_size(state().items.size() + 1, sizeof(Value));
    Values& items = edit(vm).items;
    if (at_front) vm.count_steps(items.size() / 64);
    items.insert(at_front ? items.begin() : items.end(), item);
    if (!longest_.is_none() && std::ssize(items) > longest_.as_int()) take(vm, !at_front);
    if (lost_ != nullptr) lost_ = vm.derive(*lost_, {lost_, item});
  }

  Value take(Interpreter& vm, bool from_front) {
    if (state().items.empty()) vm.raise("IndexError", "pop from an empty deque");
    Values& items = edit(vm).items;
    if (from_front) vm.count_steps(items.size() / 64);
    const auto place = from_front ? items.begin() : items.end() - 1;
    const Value item = *place;
    items.erase(place);
    return item;
  }

  std::string type_name() const override { return "deque"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  Truth truth(Interpreter&) override { return !state().items.empty(); }
  std::optional<Values> elements(Interpreter&) override { return state().items; }
  std::optional<Value> length(Interpreter&) override { return Value::integer(std::ssize(state().items)); }
  std::optional<std::string> key(Interpreter&) override { return {}; }

  std::optional<Value> get_item(Interpreter& vm, Value index) override {
    const std::optional<size_t> position = position_in(vm, index, std::ssize(state().items), "deque");
    return position && *position < state().items.size() ? std::optional(state().items[*position]) : std::nullopt;
  }

  /// It may be `+=` or `*=`.
  std::optional<Value> binary(Interpreter& vm, BinaryOp, Value other, bool) override {
    lose(vm, *not_modelled(vm, "this operator on a deque"));
    return vm.derive(*lost_, {lost_, other});
  }

 private:
  Value longest_;
};

template <bool AtFront>
Value add_to_deque(Args& a) {
  a.as<Deque>().add(a.vm, a[0], AtFront);
  return {};
}

template <bool AtFront>
Value extend_deque(Args& a) {
  for (const Value item : a.items(a[0])) a.as<Deque>().add(a.vm, item, AtFront);
  return {};
}

constexpr auto kDequeMethods = std::to_array<Builtin>({
    {"append(item)", add_to_deque<false>, kChangesSelf},
    {"appendleft(item)", add_to_deque<true>, kChangesSelf},
    {"extend(items)", extend_deque<false>, kChangesSelf},
    {"extendleft(items)", extend_deque<true>, kChangesSelf},
    {"pop()", [](Args& a) { return a.as<Deque>().take(a.vm, false); }, kChangesSelf},
    {"popleft()", [](Args& a) { return a.as<Deque>().take(a.vm, true); }, kChangesSelf},
    {"clear()", [](Args& a) { return a.as<Deque>().edit(a.vm).items.clear(), Value(); }, kChangesSelf},
});

std::optional<Value> Deque::get_attribute(Interpreter& vm, std::string_view name) {
  return name == "maxlen" ? longest_ : find_in(vm, kDequeMethods, name, this);
}

}  // namespace

Value make_deque(Args& a) {
  if (a.integer_or(1, 0) < 0) a.give_up();
  auto* deque = a.vm.make<Deque>(a[1].is_none() ? a[1] : Value::integer(a.integer(a[1])));
  for (const Value item : a.has(0) ? a.items(a[0]) : Values{}) deque->add(a.vm, item, /*at_front=*/false);
  return deque;
}

}  // namespace heddle::python
