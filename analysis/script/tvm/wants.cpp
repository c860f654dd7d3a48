#include "analysis/script/tvm/wants.h"

#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/mentions.h"
#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {
namespace {

/// Starts the `Unknown::path` of a parameter, so that its attributes can be told by name.
constexpr std::string_view kParameter = "?";
constexpr size_t kMaxWants = 256;

/// A word of a name or an annotation, in lower case. A "*" stands for any start or end. The first that fits counts.
constexpr std::array kSorts = std::to_array<std::pair<std::string_view, Sort>>({
    {"is_*", Sort::Flag},          {"has_*", Sort::Flag},        {"use_*", Sort::Flag},
    {"with_*", Sort::Flag},        {"enable_*", Sort::Flag},     {"trans_*", Sort::Flag},
    {"transpose*", Sort::Flag},    {"*_transposed", Sort::Flag}, {"bool", Sort::Flag},
    {"*_bits", Sort::Size},        {"*_bytes", Sort::Size},      {"*_size", Sort::Size},
    {"*dtype", Sort::Type},        {"dtype*", Sort::Type},       {"datatype", Sort::Type},
    {"*data_type", Sort::Type},    {"*shape", Sort::Shape},      {"shape_*", Sort::Shape},
    {"tuple", Sort::Shape},        {"list", Sort::Shape},        {"sequence", Sort::Shape},
    {"*target", Sort::Target},     {"func", Sort::Program},      {"mod", Sort::Program},
    {"*prim_func", Sort::Program}, {"primfunc", Sort::Program},  {"irmodule", Sort::Program},
    {"ir_module", Sort::Program},  {"sch", Sort::Schedule},      {"schedule", Sort::Schedule},
    {"tensor", Sort::Tensor},      {"float", Sort::Real},        {"*name", Sort::Text},
    {"*layout", Sort::Text},       {"*scope", Sort::Text},       {"str", Sort::Text},
    {"int", Sort::Size},           {"primexpr", Sort::Size},
});

/// In the order of Sort.
constexpr std::array<std::string_view, 11> kExamples = {"1024",
                                                        R"("float32")",
                                                        "False",
                                                        "1.0",
                                                        "...",
                                                        "[...]",
                                                        R"(tvm.target.Target("cuda"))",
                                                        "...",
                                                        "...",
                                                        "tvm.te.placeholder((1024, 1024))",
                                                        "..."};

std::optional<Sort> sort_of_word(std::string_view path) {
  const std::string word = llvm::StringRef(path.substr(path.rfind('.') + 1)).lower();
  for (const auto& [pattern, sort] : kSorts) {
    const bool fits = pattern.starts_with('*') ? word.ends_with(pattern.substr(1))
                      : pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1))
                                               : word == pattern;
    if (fits) return sort;
  }
  return {};
}

/// Whether the function takes the parameter's attributes or items, or calls it.
bool is_taken_apart(std::string_view function, std::string_view name) {
  const std::string text = syntax::normal_names(function);
  const std::vector<Mention> mentions = mentions_in(text);
  for (size_t i = 1; i < mentions.size(); ++i) {
    const Mention& mention = mentions[i];
    if (mention.root() != name || mention.name.ends_with(".astype") || mentions[i - 1].name == "def") continue;
    const bool is_iterated = mentions[i - 1].name == "len" || (mentions[i - 1].name == "in" && mention.next == ':');
    if (mention.name != name || mention.next == '[' || mention.next == '(' || is_iterated) return true;
  }
  return false;
}

Sort sort_of(const Run& run, const python::Function& function, const syntax::Parameter& declared) {
  const std::optional<Sort> named = sort_of_word(declared.name.text);
  if (declared.annotation == nullptr) {
    if (named) return *named;
    const std::string& name = declared.name.text;
    const auto is_schedule = [](const syntax::Parameter& other) { return other.name.text == "sch"; };
    if ((name.ends_with("block") || name.ends_with("loop")) && llvm::any_of(function.parameters(), is_schedule)) {
      return Sort::Other;
    }
    return is_taken_apart(run.text(function.origin()), declared.name.text) ? Sort::Other : Sort::Size;
  }
  const std::string_view annotation = llvm::StringRef(run.text(declared.annotation->origin)).trim("\"'");
  const std::optional<Sort> annotated = sort_of_word(annotation.substr(0, annotation.find('[')));
  if (annotated && annotated != Sort::Text) return *annotated;
  return named && named != Sort::Size ? *named : annotated.value_or(Sort::Other);
}

/// Whether it is given whole, as opposed to attribute by attribute.
bool is_whole(Sort sort) { return sort != Sort::Other && sort != Sort::Tensor; }

std::string reason_for(std::string_view path) {
  return concat(path.find('.') == std::string_view::npos ? "the parameter " : "", quote(path), " has no value");
}

/// Factors are small, so an example of one is too.
std::string example(std::string_view path, Sort sort, bool is_factor) {
  return concat(path, "=", sort == Sort::Size && is_factor ? "8" : kExamples.at(static_cast<size_t>(sort)));
}

bool looks_like_factor(std::string_view path) {
  constexpr std::array kParts = {"tile",  "factor", "block", "thread", "warp",   "vec", "chunk",  "unroll",
                                 "stage", "lane",   "step",  "split",  "stride", "pad", "kernel", "group"};
  const std::string name = llvm::StringRef(path).lower();
  return (name.size() == 2 && (name[0] == 'b' || name[0] == 't')) ||
         llvm::any_of(kParts, [&](const char* part) { return name.find(part) != std::string::npos; });
}

/// A method's name has that of its class before it.
std::string qualified_name(const python::Function& function) {
  const bool is_method = function.scope().kind() == python::Scope::Kind::Class;
  const auto* type = is_method ? function.scope().find("__class__").value_or(Value()).as<python::Class>() : nullptr;
  return type != nullptr ? concat(type->name(), ".", function.name()) : function.name();
}

/// An example of a schedule of the kind that the function takes. One of TE's is indexed by its tensors.
std::string_view schedule_for(const Run& run, const python::Function& function, std::string_view name) {
  const auto is_indexed = [&](const Mention& mention) { return mention.name == name && mention.next == '['; };
  const std::string text = syntax::normal_names(run.text(function.origin()));
  if (llvm::any_of(mentions_in(text), is_indexed)) return "tvm.te.create_schedule(C.op)";
  return run.releases.accepted().newest() >= 24 ? "tvm.s_tir.Schedule(mod)" : "tvm.tir.Schedule(mod)";
}

bool is_schedule_method(std::string_view name) {
  return llvm::any_of(schedule_methods(), [&](const Method& method) { return method.name() == name; }) ||
         name == "tile";
}

}  // namespace

void Wants::begin_entry() {
  wants_.clear();
  run_.assumed_sizes.clear();
  last_read_.clear();
  if (++entries_ == 2) needed_by_module_ = first_needed_;
  first_needed_ = needed_by_module_;
  given_schedules_.clear();
}

void Wants::defined(const python::Function& function) {
  if (!wants_.empty()) closures_.emplace(&function, Context{wants_, run_.assumed_sizes});
}

void Wants::resume(const python::Function& function) {
  const auto found = closures_.find(&function);
  if (found == closures_.end()) return;
  wants_ = found->second.wants;
  run_.assumed_sizes = found->second.sizes;
}

Wants::Want* Wants::find(std::string_view path, Origin origin) {
  const auto found =
      llvm::find_if(wants_, [&](const Want& want) { return want.origin == origin && want.path == path; });
  return found != wants_.end() ? &*found : nullptr;
}

Wants::Want* Wants::find(const Unknown& cause) {
  const auto found = llvm::find_if(
      wants_, [&](const Want& want) { return want.origin == cause.origin && reason_for(want.path) == cause.reason; });
  return found != wants_.end() ? &*found : nullptr;
}

Unknown* Wants::unknown_for(const Want& want) const {
  auto* unknown = run_.vm.make<Unknown>(reason_for(want.path), want.origin);
  if (!is_whole(want.sort)) unknown->path = concat(kParameter, want.path);
  return unknown;
}

Value Wants::stand_in(const python::Function& function, const syntax::Parameter& declared) {
  const syntax::Identifier& name = declared.name;
  const Sort sort = sort_of(run_, function, declared);
  wants_.push_back({name.text, name.origin, &function, sort, sort == Sort::Size});
  if (sort != Sort::Size) return unknown_for(wants_.back());
  return wrap(run_.vm, run_.assumed_sizes.emplace_back(name.text, ir::kInt32, name.origin));
}

Unknown* Wants::unknown(const python::Function& function, std::string path, Origin origin) {
  const Sort sort = sort_of_word(path).value_or(Sort::Other);
  return unknown_for(wants_.emplace_back(Want{std::move(path), origin, &function, sort}));
}

void Wants::guessed(const python::Function& function, const syntax::Parameter& declared) {
  wants_.push_back({declared.name.text, declared.name.origin, &function, sort_of(run_, function, declared), true});
}

Unknown* Wants::lacking(const ir::Expr& expr, Sort sort) {
  Unknown* first = nullptr;
  for (const ir::Var& size : run_.assumed_sizes) {
    Want* want = ir::uses(expr, size) ? find(size.name(), size.origin()) : nullptr;
    if (want == nullptr) continue;
    if (expr.is(ir::Op::Var) && sort != Sort::Size) want->sort = sort;
    want->matters |= first != nullptr;
    if (first == nullptr) first = unknown_for(*want);
  }
  return first;
}

Unknown* Wants::lacking(Value value, Sort sort) {
  const auto* expr = value.as<ExprValue>();
  return expr != nullptr ? lacking(expr->expr, sort) : nullptr;
}

Unknown* Wants::doubt(const Diagnostic& fault) {
  std::vector<std::string> names;
  for (Want& want : wants_) {
    if (!want.is_guess) continue;
    names.push_back(want.path);
    want.matters = true;
  }
  if (names.empty()) return nullptr;
  const std::string_view what = names.size() == run_.assumed_sizes.size() ? "symbolic sizes" : "what was guessed";
  return run_.vm.make<Unknown>(concat("with ", what, " for ", join(names, ", "), ", ", fault.message), fault.origin);
}

/// It has come from the unknown of a parameter, and is now wanted by its own name.
void Wants::name_attribute(Unknown& unknown) {
  const std::string path = unknown.path.substr(kParameter.size());
  Want* owner = find(unknown);
  if (owner == nullptr || owner->path == path) return;
  if (path.ends_with(".op")) owner->sort = Sort::Tensor;
  if (path.ends_with(".op") || wants_.size() > kMaxWants) return unknown.path.clear();
  const Want* want = find(path, owner->origin);
  const Unknown* named = want != nullptr ? unknown_for(*want) : this->unknown(*owner->function, path, owner->origin);
  unknown.reason = named->reason;
  unknown.path = named->path;
}

void Wants::evaluated(const syntax::Expr& expr, Value value) {
  Unknown* unknown = value.unknown();
  if (unknown == nullptr) return;
  const auto* attribute = expr.as<syntax::Attribute>();
  if (attribute != nullptr && unknown->path.starts_with(kParameter)) return name_attribute(*unknown);
  if (const auto held = variables_.find(unknown); held != variables_.end()) {
    last_read_[unknown->reason] = {held->second, "", &expr};
  } else if (const auto last = last_read_.find(unknown->reason);
             attribute != nullptr && last != last_read_.end() && last->second.expr == attribute->value) {
    last->second.attributes += "." + attribute->name.text;
    last->second.expr = &expr;
  }
}

void Wants::assigned(const syntax::Name& name, Value value) {
  if (value.unknown() == nullptr || name.origin.file != 0 || run_.builder != nullptr) return;
  std::vector<const syntax::Name*>& names = variables_[value.unknown()];
  const auto line = [&](const syntax::Name* variable) { return run_.source.position(variable->origin.begin).line; };
  const bool is_new = name.id != "_" && !llvm::is_contained(names, &name);
  if (is_new && (names.empty() || line(names[0]) == line(&name))) names.push_back(&name);
}

void Wants::unknown_called(Unknown& callee, const python::Call& call) {
  const auto is_schedule = [](Value argument) { return argument.as<Followed>() != nullptr; };
  if (!callee.only_reads && llvm::any_of(call.values(), is_schedule)) given_schedules_.insert(callee.reason);
  const auto* method = call.node != nullptr ? call.node->callee->as<syntax::Attribute>() : nullptr;
  if (method == nullptr) return;
  if (is_schedule_method(method->name.text)) passed(call);
  // A method is not wanted by its own name: what is wanted is the object that has it.
  if (const auto last = last_read_.find(callee.reason); last != last_read_.end() && last->second.expr == method) {
    std::string& attributes = last->second.attributes;
    attributes.resize(attributes.empty() ? 0 : attributes.rfind('.'));
  }
  const Want* want = find(callee);
  if (want == nullptr || !want->path.ends_with("." + method->name.text)) return;
  Want* owner = find(std::string_view(want->path).substr(0, want->path.rfind('.')), want->origin);
  if (owner == nullptr || owner->is_guess) return;
  if (only_schedules_have(method->name.text)) owner->sort = Sort::Schedule;
  callee.reason = reason_for(owner->path);
  wants_.erase(wants_.begin() + (want - wants_.data()));
}

void Wants::passed(const python::Call& call) {
  if (wants_.empty()) return;
  for (const Value argument : call.values()) {
    const Values* items = argument.as_sequence();
    for (const Value item : items != nullptr ? *items : Values{argument}) {
      const Unknown* cause = item.unknown() != nullptr ? item.unknown() : lacking(item, Sort::Size);
      if (Want* want = cause != nullptr ? find(*cause) : nullptr) want->matters = true;
    }
  }
}

void Wants::stumbled(const Unknown& cause) {
  if (Want* want = find(cause)) want->matters = true;
  if (const auto last = last_read_.find(cause.reason); last != last_read_.end()) first_needed_.insert(*last);
}

bool Wants::blame(const Unknown& cause) {
  stumbled(cause);
  if (find(cause) != nullptr) return true;
  if (cause.reason.starts_with("with symbolic sizes ") || cause.reason.starts_with("with what was guessed "))
    return true;
  // Python has asked of a size what only a number, or something else, can answer.
  const bool is_of_size = cause.reason.find("PrimExpr") != std::string::npos && !run_.assumed_sizes.empty();
  for (Want& want : wants_) want.matters |= is_of_size && want.is_guess && want.sort == Sort::Size;
  return is_of_size;
}

/// Adds the want itself, or else the attributes of it that were read or that its function mentions.
void Wants::add_paths(const Want& want, std::vector<std::string>& paths) const {
  const auto add = [&](std::string_view path, Sort sort) {
    const auto covers = [&](const std::string& old) {
      const std::string_view given = std::string_view(old).substr(0, old.find('='));
      return path == given || path.starts_with(concat(given, "."));
    };
    if (!llvm::any_of(paths, covers)) paths.push_back(example(path, sort, looks_like_factor(path)));
  };
  const std::string root = want.path.substr(0, want.path.find('.'));
  if (want.path == "self") return;
  if (want.path != root || is_whole(want.sort) || (want.sort == Sort::Tensor && want.matters))
    add(want.path, want.sort);
  if (root == "self" || (want.path == root && is_whole(want.sort))) return;
  const size_t before = paths.size();
  const std::string text = syntax::normal_names(run_.text(want.function->origin()));
  for (const Mention& mention : mentions_in(text)) {
    const std::string_view path = mention.next == '(' ? mention.name.substr(0, mention.name.rfind('.')) : mention.name;
    if (mention.root() == root && path != root && !mention.is_stored)
      add(path, sort_of_word(path).value_or(Sort::Other));
  }
  const auto is_part = [&](const Want& other) { return other.path.starts_with(root + ".") && other.matters; };
  if (paths.size() == before && !llvm::any_of(wants_, is_part)) add(root, want.sort);
}

std::string Wants::assumptions() const {
  std::vector<Want> ordered = wants_;
  llvm::stable_sort(ordered, [](const Want& a, const Want& b) { return a.origin.begin < b.origin.begin; });
  std::vector<const python::Function*> functions;
  for (const Want& want : ordered) {
    if (!llvm::is_contained(functions, want.function)) functions.push_back(want.function);
  }
  std::vector<std::string> parts;
  std::string what = "the values to check";
  for (const python::Function* function : functions) {
    std::vector<std::string> paths;
    for (const Want& want : ordered) {
      // A type is needed sooner or later, and a flag is for a branch.
      const bool is_parameter = want.path.find('.') == std::string::npos && !want.is_guess;
      const bool is_needed = want.matters || (is_parameter && (want.sort == Sort::Type || want.sort == Sort::Flag));
      if (want.function != function || !is_needed) continue;
      add_paths(want, paths);
      if (want.sort == Sort::Program) what = "the function to schedule, or module.function for that of another file,";
      if (want.sort == Sort::Schedule)
        what = concat("a schedule, such as ", schedule_for(run_, *function, want.path), ",");
    }
    if (!paths.empty())
      parts.push_back(concat("above ", quote(qualified_name(*function)), ": # heddle: assume ", join(paths, ", ")));
  }
  if (parts.empty()) return {};
  return concat("write ", what, " ", join(parts, "; and "));
}

void Wants::explain(const Unknown& cause, Diagnostic& hint) {
  const auto needed = first_needed_.find(cause.reason);
  if (const auto advice = advice_.find(cause.reason); advice != advice_.end()) {
    hint.help = advice->second;
  } else if (given_schedules_.contains(cause.reason)) {
    hint.help =
        "the call is not followed, and may change the schedule; if it only reads, pass it the module, as in sch.mod";
  } else if (needed != first_needed_.end() && !needed->second.variables.empty()) {
    const Reading& reading = needed->second;
    const syntax::Name& first = *reading.variables[0];
    const auto pin = [&](const syntax::Name* variable) {
      if (reading.attributes == ".op") return example(variable->id, Sort::Tensor, false);
      const std::string path = variable->id + reading.attributes;
      const bool is_size = path.size() <= 2 || looks_like_factor(path);
      return example(path, sort_of_word(path).value_or(is_size ? Sort::Size : Sort::Other), looks_like_factor(path));
    };
    hint.notes.push_back({concat(quote(first.id), " is assigned here"), first.origin});
    hint.help =
        concat("write the value to check above that assignment: # heddle: assume ", join(reading.variables, ", ", pin));
  } else if (cause.reason.starts_with('"') && cause.reason.ends_with("\" is not modelled")) {
    hint.help = "if that module is your own, add the folder that holds it to src in heddle.toml";
  }
}

}  // namespace heddle::tvm
