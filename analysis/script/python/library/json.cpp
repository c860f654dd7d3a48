// `json.loads` and `json.dumps` of known values. Whatever Python would refuse is unknown, and no error.

#include <cmath>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

constexpr std::string_view kEscapedInJson = "\"\\\b\f\n\r\t/";
constexpr std::string_view kEscapesOfJson = "\"\\bfnrt/";

class JsonReader {
 public:
  explicit JsonReader(Args& args) : a_(args), rest_(args.text(args[0])) {}

  Value read_all() {
    const Value value = read();
    skip_blanks();
    if (!rest_.empty()) a_.give_up();
    return value;
  }

 private:
  void skip_blanks() { rest_ = rest_.ltrim(" \t\r\n"); }
  bool take(llvm::StringRef word) { return skip_blanks(), rest_.consume_front(word); }
  void expect(llvm::StringRef word) {
    if (!take(word)) a_.give_up();
  }

  void each_until(llvm::StringRef closer, llvm::function_ref<void()> read_one) {
    if (take(closer)) return;
    for (read_one(); take(",");) read_one();
    expect(closer);
  }

  Value read() {
    const Nest nest(a_.vm);
    if (take("null")) return {};
    if (take("true")) return Value::boolean(true);
    if (take("false")) return Value::boolean(false);
    if (take("\"")) return read_text();
    if (take("[")) {
      Values items;
      each_until("]", [&] { items.push_back(read()); });
      return a_.vm.list(std::move(items));
    }
    if (!take("{")) return read_number();
    Dict* dict = a_.vm.dict();
    each_until("}", [&] {
      expect("\"");
      const Value key = read_text();
      expect(":");
      dict->insert(a_.vm, key, read());
    });
    return dict;
  }

  /// An escape by number is not read.
  Value read_text() {
    std::string text;
    for (; !rest_.consume_front("\""); rest_ = rest_.drop_front()) {
      const bool is_escape = rest_.consume_front("\\");
      if (rest_.empty() || static_cast<unsigned char>(rest_.front()) < ' ') a_.give_up();
      const size_t escape = kEscapesOfJson.find(rest_.front());
      if (is_escape && escape == std::string_view::npos) a_.give_up();
      text += is_escape ? kEscapedInJson[escape] : rest_.front();
    }
    return a_.vm.string(std::move(text));
  }

  Value read_number() {
    const llvm::StringRef start = rest_;
    const auto take_digits = [&] {
      if (rest_.empty() || !llvm::isDigit(rest_.front())) a_.give_up();
      rest_ = rest_.drop_while(llvm::isDigit);
    };
    rest_.consume_front("-");
    if (!rest_.consume_front("0")) take_digits();
    const size_t after_integer = rest_.size();
    if (rest_.consume_front(".")) take_digits();
    if (rest_.consume_front("e") || rest_.consume_front("E")) {
      if (!rest_.consume_front("+")) rest_.consume_front("-");
      take_digits();
    }
    const Value type = *find_builtin(a_.vm, rest_.size() == after_integer ? "int" : "float");
    return a_.vm.call(type, {a_.vm.string(start.drop_back(rest_.size()).str())});
  }

  Args& a_;
  llvm::StringRef rest_;
};

std::string json_literal(Args& a, const std::string& text) {
  std::string result = "\"";
  for (const unsigned char byte : text) {
    const size_t escape = byte == '/' ? std::string_view::npos : kEscapedInJson.find(static_cast<char>(byte));
    if (escape == std::string_view::npos && (byte < ' ' || byte > '~')) a.give_up();
    if (escape != std::string_view::npos) result += '\\';
    result += escape != std::string_view::npos ? kEscapesOfJson[escape] : static_cast<char>(byte);
  }
  return result + '"';
}

/// `enclosing` has the containers that the value is in.
std::string json_text(Args& a, Value value, Values& enclosing) {
  const Nest nest(a.vm);
  if (value.is_none()) return "null";
  if (value.is_bool()) return value.as_int() == 1 ? "true" : "false";
  if (value.as_number() && std::isfinite(*value.as_number())) return describe(a.vm, value);
  if (value.as_string() != nullptr) return json_literal(a, a.kept_text(value));
  const bool is_dict = value.as<Dict>() != nullptr;
  const bool is_circular = llvm::any_of(enclosing, [&](Value outer) { return outer.identical(value); });
  if (is_circular || (!is_dict && value.as_sequence() == nullptr)) a.give_up();
  const Values items = is_dict && a.flag(1) ? sorted(a, a.items(value), {}, false) : a.items(value);
  enclosing.push_back(value);
  std::string text;
  for (const Value item : items) {
    if (is_dict && item.as_string() == nullptr && !item.is_int()) a.give_up();
    const std::string part = json_text(a, item, enclosing);
    text += concat(text.empty() ? "" : ", ", is_dict && item.is_int() ? quote(part) : part);
    if (is_dict) text += ": " + json_text(a, get_item(a.vm, value, item), enclosing);
    a.vm.count_size(text.size(), 0);
  }
  enclosing.pop_back();
  a.vm.count_steps(text.size() / 64);
  return is_dict ? concat('{', text, '}') : concat('[', text, ']');
}

constexpr auto kJsonFunctions = std::to_array<Builtin>({
    {"loads(s)", [](Args& a) { return JsonReader(a).read_all(); }},
    {"dumps(obj, *, sort_keys=)",
     [](Args& a) {
       Values enclosing;
       return a.vm.string(json_text(a, a[0], enclosing));
     }},
});

}  // namespace

std::optional<Value> find_in_json(Interpreter& vm, std::string_view name) {
  return find_or_unknown(vm, kJsonFunctions, "json", name);
}

}  // namespace heddle::python
