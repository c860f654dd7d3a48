#include "analysis/script/tvm/assumptions.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/syntax/parse.h"
#include "analysis/script/tvm/mentions.h"

namespace heddle::tvm {
namespace {

constexpr std::string_view kAssume = "heddle: assume";
constexpr size_t kMaxAttributes = 16;

/// An object with one attribute that the user has given. In all else it is the object that it wraps.
class Described final : public python::Object {
 public:
  Described(Value rest, std::string_view name, Value value) : rest_(rest), name_(name), value_(value) {}

  std::string type_name() const override { return "object"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    return name == name_ ? value_ : python::get_attribute(vm, rest_, name);
  }
  std::optional<Value> get_item(Interpreter& vm, Value index) override { return python::get_item(vm, rest_, index); }
  std::optional<Value> call(python::Call& call) override { return call.vm.call(rest_, call); }
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override {
    const Unknown* doubt = vm.touch(*this);
    rest_ = vm.make<Described>(rest_, name_, value_);
    name_ = name;
    value_ = doubt != nullptr ? vm.derive(*doubt, {value}) : value;
    return true;
  }

 private:
  Value rest_;
  std::string name_;
  Value value_;
};

/// The text after "heddle: assume", if the line has such a comment from `hash` on.
std::optional<Origin> assumption_at(const Source& source, uint32_t number, size_t hash) {
  const std::string_view line = source.line(number);
  const size_t words = line.find_first_not_of("# \t", hash);
  if (words == std::string_view::npos || !line.substr(words).starts_with(kAssume)) return {};
  const uint32_t start = source.offset({number, 1});
  return Origin{static_cast<uint32_t>(start + words + kAssume.size()), static_cast<uint32_t>(start + line.size())};
}

/// Whether it is `...` or `[...]`, as a hint's help has them where the user is to fill in a value.
bool is_blank(const syntax::Expr& expr) {
  const auto* list = expr.as<syntax::Sequence>();
  const auto* constant =
      (list != nullptr && list->elements.size() == 1 ? list->elements[0] : &expr)->as<syntax::Constant>();
  return constant != nullptr && constant->type == syntax::Constant::Type::Ellipsis;
}

/// A comment can have no import of its own, so a module that it names is imported for it.
void import_named_modules(Interpreter& vm, std::string_view text, python::Scope& scope) {
  for (const Mention& mention : mentions_in(text)) {
    const std::string root = syntax::normal_names(mention.root());
    if (mention.root() != mention.name && mention.next != '=' && !scope.find(root))
      scope.set(vm, root, vm.import_module(root));
  }
}

}  // namespace

Value with_attributes(Interpreter& vm, Value owner, std::string_view attributes, Value value) {
  if (attributes.empty()) return value;
  const size_t dot = std::min(attributes.find('.'), attributes.size());
  const std::string name(attributes.substr(0, dot));
  if (dot < attributes.size()) {
    Value part = python::find_attribute(vm, owner, name).value_or(Value());
    if (part.is_none()) part = vm.unknown(concat(quote(name), " has no value"));
    value = with_attributes(vm, part, attributes.substr(dot + 1), value);
  }
  auto* instance = owner.as<python::Instance>();
  if (instance == nullptr) return vm.make<Described>(owner, name, value);
  instance->edit(vm).table.set(name, value);
  return owner;
}

Assumptions::Assumptions(Run& run) : run_(run), has_any_(run.source.text().find(kAssume) != std::string_view::npos) {}

std::vector<Origin> Assumptions::above(uint32_t first_line, uint32_t last_line) const {
  std::vector<Origin> found;
  for (uint32_t number = last_line - 1; number > 0; --number) {
    const std::string_view line = run_.source.line(number);
    const size_t hash = line.find_first_not_of(" \t");
    if (hash == std::string_view::npos || line[hash] != '#') {
      if (number < first_line) break;
    } else if (const std::optional<Origin> text = assumption_at(run_.source, number, hash)) {
      found.insert(found.begin(), *text);
    }
  }
  return found;
}

/// Those among its decorators count too.
std::vector<Origin> Assumptions::above(const python::Function& function) const {
  if (!has_any_ || function.origin().file != 0) return {};
  const syntax::FunctionDef& definition = *function.definition();
  const uint32_t last = run_.source.position(definition.origin.begin).line;
  return above(definition.decorators.empty() ? last : run_.source.position(definition.decorators[0]->origin.begin).line,
               last);
}

bool Assumptions::are_above(const python::Function& function) const { return !above(function).empty(); }

/// Reads `a=1, b.c=2` as the keywords of a call, with the origins that they have in the file.
const syntax::Call* Assumptions::parse(Origin text) {
  const auto [known, is_new] = parsed_.emplace(text.begin, nullptr);
  if (!is_new) return known->second;
  const std::string_view written = run_.source.text(text);
  std::string keywords(written);
  for (const Mention& mention : mentions_in(written)) {
    const auto begin = keywords.begin() + (mention.name.data() - written.data());
    const bool is_short = static_cast<size_t>(llvm::count(mention.name, '.')) <= kMaxAttributes;
    if (mention.next == '=' && is_short) std::replace(begin, begin + std::ssize(mention.name), '.', '_');
  }
  syntax::Parsed parsed = syntax::parse(Source("", concat("f(", std::string(text.begin - 2, ' '), keywords, "\n)\n")));
  const syntax::Body& body = trees_.emplace_back(std::move(parsed.module)).body;
  const auto* stmt = parsed.diagnostics.empty() && body.size() == 1 ? body[0]->as<syntax::ExpressionStmt>() : nullptr;
  const auto* call = stmt != nullptr ? stmt->value->as<syntax::Call>() : nullptr;
  const auto is_starred = [](const syntax::Keyword& keyword) { return keyword.name.text.empty(); };
  if (call == nullptr || !call->arguments.empty() || call->keywords.empty()) return nullptr;
  return known->second = llvm::any_of(call->keywords, is_starred) ? nullptr : call;
}

void Assumptions::warn(std::string message, Origin origin, std::string help) {
  run_.report({.rule = "invalid-assumption",
               .severity = Severity::Warning,
               .message = std::move(message),
               .origin = origin,
               .help = std::move(help)});
}

std::vector<Assumed> Assumptions::evaluate(const std::vector<Origin>& texts, python::Scope& outside,
                                           llvm::function_ref<bool(const std::string&, Origin)> accepts) {
  Interpreter& vm = run_.vm;
  const llvm::SaveAndRestore<bool> evaluating(is_evaluating_, true);
  const python::Counted catching(vm.runtime().open_tries);
  python::Scope& scope = *vm.make<python::Scope>(&outside);
  std::vector<Assumed> all;
  for (const Origin text : texts) {
    const syntax::Call* call = parse(text);
    if (call == nullptr) {
      warn("this assumption cannot be read", {text.begin - static_cast<uint32_t>(kAssume.size()), text.end},
           "write it as # heddle: assume M=1024, dtype=\"float16\"");
      continue;
    }
    for (const syntax::Keyword& keyword : call->keywords) {
      const std::string path = syntax::normal_names(run_.source.text(keyword.name.origin));
      const size_t dot = std::min(path.find('.'), path.size());
      const std::string name = path.substr(0, dot);
      if (!accepts(name, keyword.name.origin) || is_blank(*keyword.value)) continue;
      try {
        import_named_modules(vm, run_.source.text(keyword.value->origin), scope);
        all.push_back({name, path.substr(std::min(dot + 1, path.size())), vm.evaluate(*keyword.value, scope)});
        if (name == path) scope.set(vm, name, all.back().value);
      } catch (const python::Exception& exception) {
        const std::string detail = exception.message.substr(0, exception.message.find_first_of("\r\n"));
        warn(concat("this raises ", exception.type, detail.empty() ? "" : ": ", detail), keyword.value->origin, "");
      }
    }
  }
  return all;
}

std::vector<Assumed> Assumptions::for_parameters(const python::Function& function) {
  std::vector<std::string> names;
  for (const syntax::Parameter& declared : function.parameters()) names.push_back(declared.name.text);
  return evaluate(above(function), function.scope(), [&](const std::string& name, Origin origin) {
    if (llvm::is_contained(names, name)) return true;
    warn(concat(quote(function.name()), " has no parameter ", quote(name)), origin,
         names.empty() ? "" : "it has " + join(names, ", "));
    return false;
  });
}

void Assumptions::pin(const syntax::Name& name, Value value) {
  python::Scope* scope = run_.vm.runtime().frame->scope;
  if (!has_any_ || is_evaluating_ || name.origin.file != 0 || run_.builder != nullptr || scope == nullptr) return;
  if (const std::optional<Value> held = scope->find(name.id); !held || !held->identical(value)) return;
  const uint32_t number = run_.source.position(name.origin.begin).line;
  const std::string_view line = run_.source.line(number);
  std::vector<Origin> texts = above(number, number);
  for (size_t at = 0; (at = line.find_first_of("#\"'", at)) != std::string_view::npos; at = end_of_quoted(line, at)) {
    const std::optional<Origin> text = line[at] == '#' ? assumption_at(run_.source, number, at) : std::nullopt;
    if (text) texts.push_back(*text);
  }
  if (texts.empty()) return;
  const std::string normal = syntax::normal_names(line);
  const std::vector<Mention> mentions = mentions_in(normal);
  const auto accepts = [&](const std::string& given, Origin origin) {
    if (!llvm::any_of(mentions, [&](const Mention& mention) { return mention.name == given; })) {
      warn(concat("this statement does not assign ", quote(given)), origin, concat("it assigns ", name.id));
    }
    return given == name.id;
  };
  for (const Assumed& assumed : evaluate(texts, *scope, accepts)) {
    value = with_attributes(run_.vm, value, assumed.attributes, assumed.value);
    scope->set(run_.vm, name.id, value);
  }
}

}  // namespace heddle::tvm
