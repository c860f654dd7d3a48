#include <algorithm>

#include "analysis/script/python/class.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/evaluator.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

using PatternKind = syntax::Pattern::Kind;

Completion Evaluator::run_cases(const syntax::Match& node, size_t first, Value subject) {
  if (first == node.cases.size()) return {};
  const Nest nest(vm_);
  const syntax::Match::Case& option = node.cases[first];
  const Value taken = choose_value(
      vm_, matches(*option.pattern, subject),
      [&] { return option.guard != nullptr ? test(*option.guard).value() : Value::boolean(true); },
      [] { return Value::boolean(false); });
  return choose(
      vm_, truth(vm_, taken), [&] { return run(option.body); }, [&] { return run_cases(node, first + 1, subject); });
}

Truth Evaluator::matches(const syntax::Pattern& pattern, Value subject) {
  const Nest nest(vm_, pattern.origin);
  switch (pattern.kind) {
    case PatternKind::Value: {
      const Value wanted = evaluate(*pattern.value);
      return truth(vm_,
                   compare(vm_, wanted.is_none() || wanted.is_bool() ? CompareOp::Is : CompareOp::Eq, subject, wanted));
    }
    case PatternKind::Or:
      for (const syntax::Pattern* option : pattern.patterns) {
        const Truth found = matches(*option, subject);
        if (found.unknown() != nullptr) return undecided_match(pattern, found.unknown());
        if (found.yes()) return true;
      }
      return false;
    case PatternKind::Sequence:
      return matches_sequence(pattern, subject);
    case PatternKind::Mapping:
      return matches_mapping(pattern, subject);
    case PatternKind::Class:
      return matches_class(pattern, subject);
    case PatternKind::Star:
    case PatternKind::As:
      break;
  }
  const Truth found = pattern.patterns.empty() ? Truth(true) : matches(*pattern.patterns.front(), subject);
  if (!found.no() && !pattern.name.text.empty()) scope_.set(vm_, pattern.name.text, subject);
  return found;
}

/// Matches each subpattern with its part.
Truth Evaluator::matches_all(const syntax::Pattern& pattern, const Values& parts) {
  Truth all = true;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Truth found = matches(*pattern.patterns[i], parts[i]);
    if (found.no()) return false;
    if (!found.yes()) all = found;
  }
  return all;
}

/// Binds all of the pattern's names to unknowns.
Truth Evaluator::undecided_match(const syntax::Pattern& pattern, Value subject) {
  Unknown* cause = subject.unknown() != nullptr ? subject.unknown() : not_modelled(vm_, "this pattern", {subject});
  if (!pattern.name.text.empty()) scope_.set(vm_, pattern.name.text, cause);
  for (const syntax::Pattern* part : pattern.patterns) undecided_match(*part, cause);
  return cause;
}

Truth Evaluator::matches_sequence(const syntax::Pattern& pattern, Value subject) {
  if (subject.as_sequence() == nullptr) return is_plain(subject) ? Truth(false) : undecided_match(pattern, subject);
  Values parts = *subject.as_sequence();
  const auto& patterns = pattern.patterns;
  const auto star =
      std::find_if(patterns.begin(), patterns.end(), [](auto* part) { return part->kind == PatternKind::Star; });
  if (star != patterns.end() && parts.size() + 1 >= patterns.size()) {
    const auto begin = parts.begin() + (star - patterns.begin());
    const auto end = parts.end() - (patterns.end() - star - 1);
    const Value middle = vm_.list({begin, end});
    parts.insert(parts.erase(begin, end), middle);
  }
  return parts.size() == patterns.size() ? matches_all(pattern, parts) : Truth(false);
}

Truth Evaluator::matches_mapping(const syntax::Pattern& pattern, Value subject) {
  const auto* dict = subject.as<Dict>();
  if (dict == nullptr) return is_plain(subject) ? Truth(false) : undecided_match(pattern, subject);
  Dict* rest = vm_.dict();
  rest->update(vm_, subject);
  Values parts;
  for (const Value key : evaluate_all(pattern.keys)) {
    if (!key_of(vm_, key)) return undecided_match(pattern, subject);
    const std::optional<Value> part = dict->find(vm_, key);
    if (!part) return false;
    parts.push_back(*part);
    rest->erase(vm_, key);
  }
  const Truth found = matches_all(pattern, parts);
  if (!found.no() && !pattern.name.text.empty()) scope_.set(vm_, pattern.name.text, rest);
  return found;
}

Truth Evaluator::matches_class(const syntax::Pattern& pattern, Value subject) {
  const Value type = evaluate(*pattern.value);
  const Truth instance = is_instance(vm_, subject, type);
  if (!instance.yes()) return instance.no() ? instance : undecided_match(pattern, subject);
  const size_t positional = pattern.patterns.size() - pattern.keywords.size();
  Values parts;
  if (positional == 1 && type.as<Class>() == nullptr && is_plain(subject)) {
    parts.push_back(subject);
  } else if (positional > 0) {
    const Values* names = get_attribute(vm_, type, "__match_args__").as_sequence();
    for (size_t i = 0; i < positional; ++i) {
      if (names == nullptr || i >= names->size() || (*names)[i].as_string() == nullptr) {
        return undecided_match(pattern, subject);
      }
      parts.push_back(get_attribute(vm_, subject, *(*names)[i].as_string()));
    }
  }
  for (const syntax::Identifier& name : pattern.keywords) {
    const std::optional<Value> part = find_attribute(vm_, subject, name.text);
    if (!part) return false;
    parts.push_back(*part);
  }
  return matches_all(pattern, parts);
}

}  // namespace heddle::python
