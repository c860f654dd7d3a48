#include "analysis/script/python/binding.h"

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/interpreter.h"

namespace heddle::python {

namespace {

using Kind = syntax::Parameter::Kind;

bool is_positional(Kind kind) { return kind == Kind::PositionalOnly || kind == Kind::Positional; }

bool has(const Signature& signature, Kind kind) {
  return std::any_of(signature.slots.begin(), signature.slots.end(),
                     [&](const auto& slot) { return slot.kind == kind; });
}

std::string match_positional(const Signature& signature, const Call& call, Matched& matched) {
  size_t most = 0;
  size_t least = 0;
  for (; most < signature.slots.size() && is_positional(signature.slots[most].kind); ++most) {
    if (most < call.positional.size()) matched.slots[most] = &call.positional[most];
    least += signature.slots[most].optional ? 0 : 1;
  }
  const size_t given = call.positional.size();
  if (given <= most) return {};
  matched.rest.assign(call.positional.begin() + static_cast<ptrdiff_t>(most), call.positional.end());
  if (has(signature, Kind::VarPositional)) return {};
  const std::string takes = least == most ? count_of(static_cast<long long>(most), "positional argument")
                                          : concat("from ", least, " to ", most, " positional arguments");
  return concat("takes ", takes, " but ", given, given == 1 ? " was given" : " were given");
}

std::string match_keywords(const Signature& signature, const Call& call, Matched& matched) {
  for (const Argument& keyword : call.keywords) {
    const auto slot = std::find_if(signature.slots.begin(), signature.slots.end(), [&](const auto& candidate) {
      return candidate.name == keyword.name &&
             (candidate.kind == Kind::Positional || candidate.kind == Kind::KeywordOnly);
    });
    if (slot == signature.slots.end()) {
      if (!has(signature, Kind::VarKeyword)) return concat("got an unexpected keyword argument '", keyword.name, "'");
      matched.extra.push_back(keyword);
      continue;
    }
    const Argument*& given = matched.slots[slot - signature.slots.begin()];
    if (given != nullptr) return concat("got multiple values for argument '", keyword.name, "'");
    given = &keyword;
  }
  return {};
}

std::string find_missing(const Signature& signature, const Matched& matched, bool positional) {
  std::vector<std::string> names;
  for (size_t i = 0; i < signature.slots.size(); ++i) {
    const Signature::Slot& slot = signature.slots[i];
    const bool wanted = positional ? is_positional(slot.kind) : slot.kind == Kind::KeywordOnly;
    if (wanted && !slot.optional && matched.slots[i] == nullptr) names.push_back(concat("'", slot.name, "'"));
  }
  if (names.empty()) return {};
  if (names.size() > 1) names.back().insert(0, "and ");
  const char* noun = positional ? "required positional argument" : "required keyword-only argument";
  return concat("missing ", count_of(std::ssize(names), noun), ": ", join(names, names.size() > 2 ? ", " : " "));
}

}  // namespace

Signature Signature::parse(std::string_view text) {
  const size_t open = text.find('(');
  Signature signature{.name = text.substr(0, open)};
  Kind kind = Kind::Positional;
  for (size_t begin = text.find_first_not_of("(), ", open); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(",)", begin);
    const std::string_view word = text.substr(begin, end - begin);
    if (word.starts_with("**")) {
      signature.slots.push_back({word.substr(2), Kind::VarKeyword});
    } else if (word.starts_with('*')) {
      if (word.size() > 1) signature.slots.push_back({word.substr(1), Kind::VarPositional});
      kind = Kind::KeywordOnly;
    } else {
      signature.slots.push_back({word.substr(0, word.find('=')), kind, word.find('=') != std::string_view::npos});
    }
    begin = text.find_first_not_of("), ", end);
  }
  return signature;
}

Matched match_arguments(const Signature& signature, const Call& call) {
  Matched matched;
  matched.slots.resize(signature.slots.size());
  std::string error = match_positional(signature, call, matched);
  if (error.empty()) error = match_keywords(signature, call, matched);
  if (error.empty()) error = find_missing(signature, matched, true);
  if (error.empty()) error = find_missing(signature, matched, false);
  if (!error.empty()) matched.error = concat(signature.name, "() ", error);
  return matched;
}

Call with_receiver(const Call& call, Value self) {
  Call result = call;
  result.positional.insert(result.positional.begin(), {self, call.origin});
  return result;
}

Values values_of(const Arguments& arguments) {
  Values values;
  for (const Argument& argument : arguments) values.push_back(argument.value);
  return values;
}

const Argument* Bound::find(std::string_view name) const {
  const auto found =
      std::find_if(named.begin(), named.end(), [&](const Argument& given) { return given.name == name; });
  return found != named.end() ? &*found : nullptr;
}

Value Bound::get(std::string_view name, Value fallback) const {
  const Argument* argument = find(name);
  return argument != nullptr ? argument->value : fallback;
}

Origin Bound::origin(std::string_view name) const {
  const Argument* argument = find(name);
  return argument != nullptr ? argument->origin.or_else(call) : call;
}

Bound Call::bind(std::string_view text) const {
  const Signature signature = Signature::parse(text);
  Matched matched = match_arguments(signature, *this);
  if (!matched.error.empty()) vm.raise("TypeError", matched.error);
  Bound bound{.rest = std::move(matched.rest), .extra = std::move(matched.extra), .call = origin};
  for (size_t i = 0; i < matched.slots.size(); ++i) {
    if (const Argument* given = matched.slots[i]) {
      bound.named.push_back({given->value, given->origin, std::string(signature.slots[i].name)});
    }
  }
  return bound;
}

Values Call::values() const {
  Values result = values_of(positional);
  for (const Argument& keyword : keywords) result.push_back(keyword.value);
  return result;
}

Unknown* Call::unknown() const {
  for (const Value value : values()) {
    if (value.unknown() != nullptr) return value.unknown();
    if (value.as_sequence() == nullptr) continue;
    for (const Value item : *value.as_sequence()) {
      if (item.unknown() != nullptr) return item.unknown();
    }
  }
  return nullptr;
}

}  // namespace heddle::python
