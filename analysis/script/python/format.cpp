#include "analysis/script/python/format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr int kLargestPrecision = 100;

struct Spec {
  char fill = ' ';
  char align = 0;
  char sign = 0;
  bool alternate = false;
  int width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

/// Takes one of `options` off the front of `text`. Else 0.
char take(std::string_view& text, std::string_view options) {
  if (text.empty() || options.find(text.front()) == kNotFound) return 0;
  const char taken = text.front();
  text.remove_prefix(1);
  return taken;
}

int take_number(std::string_view& text) {
  int number = 0;
  if (!text.starts_with('-')) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc()) text.remove_prefix(end - text.data());
  }
  return number;
}

std::optional<Spec> parse_spec(std::string_view text, bool is_number) {
  Spec spec;
  const bool filled = text.size() >= 2 && std::string_view("<>^=").find(text[1]) != kNotFound;
  if (filled) spec.fill = take(text, text);
  spec.align = take(text, "<>^=");
  spec.sign = take(text, "+- ");
  spec.alternate = take(text, "#") != 0;
  if (take(text, "0") != 0) {
    if (!filled) spec.fill = '0';
    if (spec.align == 0 && is_number) spec.align = '=';
  }
  spec.width = take_number(text);
  spec.grouping = take(text, ",_");
  if (take(text, ".") != 0) spec.precision = take_number(text);
  spec.type = take(text, "bdoxXeEfFgGs%");
  return text.empty() ? std::optional(spec) : std::nullopt;
}

std::string pad(Interpreter& vm, const std::string& prefix, const std::string& body, const Spec& spec, char fallback) {
  vm.count_size(spec.width, 0);
  const size_t gap = std::max<int64_t>(spec.width - std::ssize(prefix) - std::ssize(characters(body)), 0);
  const char align = spec.align != 0 ? spec.align : fallback;
  if (align == '=') return prefix + std::string(gap, spec.fill) + body;
  const size_t before = align == '<' ? 0 : align == '>' ? gap : gap / 2;
  return std::string(before, spec.fill) + prefix + body + std::string(gap - before, spec.fill);
}

template <class... How>
std::string digits(How... how) {
  std::array<char, 512> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), how...).ptr};
}

std::optional<std::string> unsigned_text(Value number, const Spec& spec) {
  const char type = static_cast<char>(spec.type | ('a' - 'A'));
  if (const size_t radix = std::string_view(" dbox").find(type); radix != kNotFound && !number.is_float()) {
    if (spec.precision >= 0 || (radix > 1 && spec.grouping != 0)) return {};
    const auto bits = static_cast<uint64_t>(*number.as_int());
    return digits(*number.as_int() < 0 ? 0 - bits : bits, std::array{10, 10, 2, 8, 16}.at(radix));
  }
  const double size = std::fabs(*number.as_number());
  const int precision = spec.precision >= 0 ? spec.precision : 6;
  if (spec.alternate || precision > kLargestPrecision) return {};
  if (type == 'f') return digits(size, std::chars_format::fixed, precision);
  if (type == 'e') return digits(size, std::chars_format::scientific, precision);
  if (type == 'g') return digits(size, std::chars_format::general, precision);
  if (type == '%') return digits(size * 100, std::chars_format::fixed, precision) + '%';
  if (spec.type == 0 && spec.precision < 0) return float_repr(size);
  return {};
}

std::optional<std::string> format_number(Interpreter& vm, Value number, const Spec& spec) {
  std::optional<std::string> body = unsigned_text(number, spec);
  if (!body || (spec.grouping != 0 && spec.fill == '0')) return {};
  if (spec.type >= 'A' && spec.type <= 'Z') {
    for (char& c : *body) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  for (size_t end = std::min(body->find_first_not_of("0123456789"), body->size()); spec.grouping != 0 && end > 3;) {
    body->insert(end -= 3, 1, spec.grouping);
  }
  const bool negative = std::signbit(*number.as_number()) && !std::isnan(*number.as_number());
  std::string prefix = negative ? "-" : spec.sign == '+' || spec.sign == ' ' ? concat(spec.sign) : "";
  if (spec.alternate && spec.type != 0 && spec.type != 'd') prefix += concat('0', spec.type);
  return pad(vm, prefix, *body, spec, '>');
}

Value apply(Interpreter& vm, Value value, const std::optional<Spec>& spec) {
  if (const Unknown* unknown = value.unknown()) return vm.derive(*unknown);
  std::optional<std::string> text;
  if (spec && value.as_number()) text = format_number(vm, value, *spec);
  if (spec && value.as_string() != nullptr && (spec->type == 0 || spec->type == 's')) {
    std::vector<std::string_view> kept = characters(*value.as_string());
    if (spec->precision >= 0 && spec->precision < std::ssize(kept)) kept.resize(spec->precision);
    text = pad(vm, "", join(kept, ""), *spec, '<');
  }
  return text ? vm.string(std::move(*text)) : not_modelled(vm, "this format");
}

/// Formats `value` by the conversion at the front of `pattern`, after its `%` and its key.
Value percent_field(Interpreter& vm, std::string_view& pattern, Value value) {
  Spec spec{.align = '>'};
  bool zeros = false;
  while (const char flag = take(pattern, "-+ #0")) {
    if (flag == '-') spec.align = '<';
    if (flag == '+' || (flag == ' ' && spec.sign == 0)) spec.sign = flag;
    spec.alternate = spec.alternate || flag == '#';
    zeros = zeros || flag == '0';
  }
  spec.width = take_number(pattern);
  if (take(pattern, ".") != 0) spec.precision = take_number(pattern);
  const char type = take(pattern, "sradiuoxXeEfFgG");
  if (type == 's' || type == 'r' || type == 'a') return apply(vm, convert(vm, value, type), spec);
  if (type == 0 || value.as_string() != nullptr) return apply(vm, value, std::nullopt);
  spec.type = type == 'i' || type == 'u' ? 'd' : type;
  if (zeros && spec.align != '<') {
    spec.fill = '0';
    spec.align = '=';
  }
  if (spec.type == 'd' && value.is_float()) value = truncate(vm, *value.as_number());
  if (const std::optional<int64_t> integer = to_index(vm, value)) value = Value::integer(*integer);
  return apply(vm, value, spec);
}

/// The value that a field of `str.format` names, such as "", "0", "name" or "tile.size[0]".
Value field_value(Args& a, std::string_view field, size_t& next) {
  const auto take_word = [&] {
    const std::string_view word = field.substr(0, field.find_first_of(".[]"));
    field.remove_prefix(word.size());
    return word;
  };
  const auto as_key = [&](std::string_view word) {
    std::string_view rest = word;
    const int number = take_number(rest);
    return !word.empty() && rest.empty() ? Value::integer(number) : a.vm.string(std::string(word));
  };
  const std::string_view head = take_word();
  const Value key = head.empty() ? Value::integer(static_cast<int64_t>(next++)) : as_key(head);
  const auto keyword =
      std::find_if(a.extra().begin(), a.extra().end(), [&](auto& given) { return given.name == head; });
  if (!key.is_int() && keyword == a.extra().end()) a.vm.raise("KeyError", describe(a.vm, key));
  Value value = key.is_int() ? get_item(a.vm, a.vm.tuple(a.rest()), key) : keyword->value;
  while (const char access = take(field, ".[")) {
    value = access == '.' ? get_attribute(a.vm, value, take_word()) : get_item(a.vm, value, as_key(take_word()));
    take(field, "]");
  }
  return value;
}

/// Expands `pattern` to its end, or to the brace that closes the field whose spec it is.
std::string expand(Args& a, std::string_view& pattern, size_t& next, bool in_spec) {
  const Nest nest(a.vm);
  std::string result;
  while (!pattern.empty() && !(in_spec && pattern.starts_with('}'))) {
    const char c = take(pattern, pattern);
    if ((c != '{' && c != '}') || (!in_spec && take(pattern, {&c, 1}) != 0)) {
      result += c;
      continue;
    }
    const size_t end = pattern.find_first_of("!:}");
    if (c == '}' || end == kNotFound) a.give_up();
    Value value = field_value(a, pattern.substr(0, end), next);
    pattern.remove_prefix(end);
    if (take(pattern, "!") != 0) value = convert(a.vm, value, take(pattern, "rsa"));
    const std::string spec = take(pattern, ":") != 0 ? expand(a, pattern, next, true) : "";
    if (take(pattern, "}") == 0) a.give_up();
    result += a.text(format_value(a.vm, value, spec));
    a.vm.count_size(result.size(), 0);
  }
  return result;
}

}  // namespace

std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> result;
  for (size_t begin = 0, end = 1; begin < text.size(); begin = end++) {
    while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) ++end;
    result.push_back(text.substr(begin, end - begin));
  }
  return result;
}

std::string float_repr(double value) {
  if (std::isnan(value)) return "nan";
  const double size = std::fabs(value);
  if (size != 0 && (size < 1e-4 || size >= 1e16)) return digits(value, std::chars_format::scientific);
  const std::string text = digits(value, std::chars_format::fixed);
  return text.find('.') == kNotFound ? text + ".0" : text;
}

Value convert(Interpreter& vm, Value value, char conversion) {
  if (conversion == 0) return value;
  return conversion == 's' ? to_str(vm, value) : to_repr(vm, value);
}

Value format_value(Interpreter& vm, Value value, std::string_view spec) {
  if (auto* instance = value.as<Instance>()) {
    if (const auto text = instance->special(vm, "__format__", {vm.string(std::string(spec))})) return to_str(vm, *text);
  }
  if (spec.empty()) return to_str(vm, value);
  if (class_of_text(value) != nullptr) value = to_str(vm, value);
  return apply(vm, value, parse_spec(spec, value.as_number().has_value()));
}

Value format_percent(Interpreter& vm, std::string_view pattern, Value arguments) {
  const Values values = arguments.as<Tuple>() != nullptr ? *arguments.as_sequence() : Values{arguments};
  // Any other object may be a mapping, or a tuple underneath.
  const bool counted = is_plain(arguments) && arguments.as<Dict>() == nullptr && arguments.as<List>() == nullptr;
  vm.count_steps(pattern.size() / 64);
  std::string result;
  size_t next = 0;
  for (size_t mark = pattern.find('%'); mark != kNotFound; mark = pattern.find('%')) {
    result += pattern.substr(0, mark);
    pattern.remove_prefix(mark + 1);
    if (take(pattern, "%") != 0) {
      result += '%';
      continue;
    }
    Value value;
    if (const size_t close = pattern.starts_with('(') ? pattern.find(')') : kNotFound; close != kNotFound) {
      value = get_item(vm, arguments, vm.string(std::string(pattern.substr(1, close - 1))));
      pattern.remove_prefix(close + 1);
    } else if (next < values.size()) {
      value = values[next++];
    } else if (counted) {
      vm.raise("TypeError", "not enough arguments for format string");
    } else {
      return not_modelled(vm, "this format");
    }
    const Value text = percent_field(vm, pattern, value);
    if (text.unknown() != nullptr) return text;
    result += *text.as_string();
    vm.count_size(result.size(), 0);
  }
  if (counted && next < values.size()) vm.raise("TypeError", "not all arguments converted during string formatting");
  return vm.string(result.append(pattern));
}

Value format_method(Args& a) {
  std::string_view pattern = a.text(a.self);
  size_t next = 0;
  return a.vm.string(expand(a, pattern, next, false));
}

}  // namespace heddle::python
