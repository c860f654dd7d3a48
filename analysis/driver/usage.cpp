#include "analysis/driver/usage.h"

#include <algorithm>
#include <array>
#include <set>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/xxhash.h>

#include "analysis/script/syntax/tokens.h"
#include "analysis/script/syntax/walk.h"

namespace heddle::driver {
namespace {

using namespace syntax;

constexpr std::string_view kReachers = "exec eval globals locals vars setattr delattr __import__ __builtins__";
constexpr std::array kProcessChanges = {
    "sys.modules", "environ.setdefault", "environ.update", "environ.pop", "argv.", "import_module", "absl"};
/// The context managers that are known to swallow no exception.
constexpr std::string_view kPlainManagers = "PassContext Target build_config open";
/// What makes values that nothing changes.
constexpr std::string_view kConstantMakers =
    "Target cpu cuda gpu device context thread_axis var size_var dirname abspath join";

/// The `b` of `a.b`, of `a.b()` and of `b()`.
std::string_view called_name(const Expr* expr) {
  const std::string_view name = last_name(expr->as<Call>() != nullptr ? *expr->as<Call>()->callee : *expr);
  return name.empty() ? "?" : name;
}

/// The `a` of `a.b[c]`, or null.
const Name* root_of(const Expr* expr) {
  if (const auto* attribute = expr->as<Attribute>()) return root_of(attribute->value);
  if (const auto* item = expr->as<Subscript>()) return root_of(item->value);
  return expr->as<Name>();
}

std::string_view package_of(std::string_view module) { return module.substr(0, module.find('.')); }

/// Whether the value is one that nothing can change, if those of its names are.
bool is_constant(const Expr* expr) {
  if (expr == nullptr || expr->as<Constant>() != nullptr || expr->as<Name>() != nullptr) return true;
  if (const auto* e = expr->as<Attribute>()) return is_constant(e->value);
  if (const auto* e = expr->as<Unary>()) return is_constant(e->operand);
  if (const auto* e = expr->as<Binary>()) return is_constant(e->left) && is_constant(e->right);
  if (const auto* e = expr->as<FormattedString>()) return llvm::all_of(e->parts, is_constant);
  if (const auto* e = expr->as<FormattedValue>()) return is_constant(e->value) && is_constant(e->spec);
  if (const auto* e = expr->as<Sequence>()) {
    return e->type == Sequence::Type::Tuple && llvm::all_of(e->elements, is_constant);
  }
  const auto* call = expr->as<Call>();
  return call != nullptr && is_one_of(called_name(call), kConstantMakers) && is_constant(call->callee) &&
         (call->callee->as<Attribute>() != nullptr || called_name(call) == "Target") &&
         llvm::all_of(call->arguments, is_constant) &&
         llvm::all_of(call->keywords, [](const Keyword& keyword) { return is_constant(keyword.value); });
}

Usage::Kind kind_of(const Stmt& stmt) {
  using Kind = Usage::Kind;
  if (const auto* s = stmt.as<Assign>(); s != nullptr && is_constant(s->value)) {
    return llvm::all_of(s->targets, is_constant) ? Kind::Constant : Kind::Other;
  }
  if (const auto* s = stmt.as<AnnAssign>(); s != nullptr && is_constant(s->value)) return Kind::Constant;
  const auto* function = stmt.as<FunctionDef>();
  if (function == nullptr) return Kind::Other;
  if (function->decorators.size() == 1 && called_name(function->decorators[0]) == "prim_func") return Kind::Program;
  const bool has_state =
      !llvm::all_of(function->parameters, [](const Parameter& each) { return is_constant(each.default_value); });
  return has_state || !function->decorators.empty() || function->name.text.starts_with("test_") ? Kind::Other
                                                                                                : Kind::Helper;
}

/// Follows which names are surely bound at each place. Any other name may be the module's.
class Walker : Walk<Walker> {
 public:
  Usage run(std::span<const Stmt* const> statements, std::string_view text) && {
    const auto mentions = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
    for (const Stmt* stmt : statements) visit(stmt);
    usage_.rebinds.assign(scopes_[0].bound.begin(), scopes_[0].bound.end());
    usage_.registers |= mentions(".register");
    // These reach what other statements read by other names.
    usage_.reaches_all |= llvm::any_of(kProcessChanges, mentions);
    usage_.tensorizes = mentions("ensorize") || mentions("TensorIntrin");
    if (statements.size() == 1) usage_.kind = kind_of(*statements[0]);
    if (usage_.kind == Usage::Kind::Constant && !usage_.changes.empty()) usage_.kind = Usage::Kind::Other;
    usage_.reaches_all |= mentions("heddle: assume");  // A comment may read any name.
    if (imports_ || mentions("sys.path")) {
      usage_.kind = Usage::Kind::Import;
      usage_.reaches_all |= usage_.binds.size() > fixed_binds_;
    }
    if (usage_.kind != Usage::Kind::Helper) llvm::append_range(usage_.reads, usage_.deferred);
    for (Symbols* list : {&usage_.reads, &usage_.deferred, &usage_.binds, &usage_.changes, &usage_.garbled}) {
      std::sort(list->begin(), list->end());
      list->erase(std::unique(list->begin(), list->end()), list->end());
    }
    return std::move(usage_);
  }

 private:
  friend Walk;
  using Walk::visit;

  struct Scope {
    enum class Kind : uint8_t { Module, Class, Comprehension, Function };

    Kind kind = Kind::Module;
    std::set<Symbol> bound;
  };

  bool in_function() const {
    return llvm::any_of(scopes_, [](const Scope& scope) { return scope.kind == Scope::Kind::Function; });
  }

  bool is_local(Symbol symbol) const {
    for (size_t i = scopes_.size() - 1; i > 0; --i) {
      const bool is_visible = scopes_[i].kind != Scope::Kind::Class || i + 1 == scopes_.size();
      if (is_visible && scopes_[i].bound.contains(symbol)) return true;
    }
    return false;
  }

  void read_outer(std::string_view name) {
    (in_function() ? usage_.deferred : usage_.reads).push_back(symbol_for(name));
  }

  void read(std::string_view name) {
    const Symbol symbol = symbol_for(name);
    if (is_local(symbol)) return;
    usage_.reaches_all |= is_one_of(name, kReachers);
    if (in_function() || !scopes_[0].bound.contains(symbol)) read_outer(name);
  }

  void may_bind(std::string_view name) {
    if (!name.empty() && !in_function()) usage_.binds.push_back(symbol_for(name));
  }

  void bind(std::string_view name) {
    if (scopes_.size() == 1) may_bind(name);
    scopes_.back().bound.insert(symbol_for(name));
  }

  void assign(const Expr* target) {
    if (target == nullptr) return;
    if (const auto* name = target->as<Name>()) return bind(name->id);
    if (const auto* starred = target->as<Starred>()) return assign(starred->value);
    if (const auto* sequence = target->as<Sequence>()) {
      for (const Expr* element : sequence->elements) assign(element);
      return;
    }
    visit(target);
    const Name* root = root_of(target);
    if (root != nullptr && !is_local(symbol_for(root->id))) usage_.changes.push_back(symbol_for(root->id));
  }

  void remove(const Expr* target) {
    if (const auto* name = target->as<Name>()) {
      read_outer(name->id);
      may_bind(name->id);
    } else if (const auto* sequence = target->as<Sequence>()) {
      for (const Expr* element : sequence->elements) remove(element);
    } else {
      assign(target);
    }
  }

  /// Walks what may not run, or not to its end. Gives the names that are bound if it does.
  std::set<Symbol> perhaps(llvm::function_ref<void()> walk) {
    std::set<Symbol> before = scopes_.back().bound;
    walk();
    return std::exchange(scopes_.back().bound, std::move(before));
  }

  void within(Scope::Kind kind, llvm::function_ref<void()> walk) {
    scopes_.push_back({kind});
    walk();
    scopes_.pop_back();
  }

  void visit(const Pattern* pattern) {
    visit(pattern->value, pattern->keys, pattern->patterns);
    may_bind(pattern->name.text);
  }

  template <class Definition>
  void visit_function(const Definition& function) {
    visit(function.parameters);
    within(Scope::Kind::Function, [&] {
      for (const Parameter& parameter : function.parameters) bind(parameter.name.text);
      visit(function.body);
    });
  }

  void visit(const Comprehension& node) {
    visit(node.clauses[0].iterable);
    const bool is_lazy = node.type == Comprehension::Type::Generator;
    within(is_lazy ? Scope::Kind::Function : Scope::Kind::Comprehension, [&] {
      for (const Comprehension::Clause& clause : node.clauses) {
        if (&clause != node.clauses.data()) visit(clause.iterable);
        assign(clause.target);
        visit(clause.conditions);
      }
      visit(node.element, node.value);
    });
  }

  void visit(const Expr* expr) {
    if (expr == nullptr) return;
    visit_operands(*expr);
    if (const auto* name = expr->as<Name>()) read(name->id);
    if (const auto* lambda = expr->as<Lambda>()) visit_function(*lambda);
    if (const auto* comprehension = expr->as<Comprehension>()) visit(*comprehension);
    // Even from within a generator.
    if (const auto* named = expr->as<Named>()) usage_.binds.push_back(symbol_for(named->target->id));
  }

  void visit(const FunctionDef& node) {
    usage_.has_function = true;
    visit(node.decorators, node.returns);
    visit_function(node);
    // A test or a fixture finds its arguments by their names.
    const bool is_script = node.decorators.size() == 1 && called_name(node.decorators[0]) == "prim_func";
    if (!is_script && !in_function() && (node.name.text.starts_with("test_") || !node.decorators.empty())) {
      for (const Parameter& each : node.parameters) usage_.deferred.push_back(symbol_for(each.name.text));
    }
    bind(node.name.text);
  }

  void visit(const ClassDef& node) {
    visit(node.decorators, node.bases, node.keywords);
    within(Scope::Kind::Class, [&] { visit(node.body); });
    bind(node.name.text);
  }

  void visit(const If& node) {
    visit(node.test);
    const std::set<Symbol> one = perhaps([&] { visit(node.body); });
    visit(node.orelse);
    std::erase_if(scopes_.back().bound, [&](Symbol symbol) { return !one.contains(symbol); });
  }

  void visit_loop(const Expr* head, const Expr* target, const Body& body, const Body& orelse) {
    visit(head);
    perhaps([&] {
      assign(target);
      visit(body);
    });
    perhaps([&] { visit(orelse); });
  }

  void visit(const With& node) {
    std::set<Symbol> after = perhaps([&] {
      for (const With::Item& item : node.items) {
        visit(item.context);
        assign(item.target);
      }
      visit(node.body);
    });
    const auto is_plain = [](const With::Item& item) { return is_one_of(called_name(item.context), kPlainManagers); };
    if (llvm::all_of(node.items, is_plain)) scopes_.back().bound = std::move(after);
  }

  void visit(const Try& node) {
    perhaps([&] { visit(node.body, node.orelse); });
    for (const Try::Handler& handler : node.handlers) {
      may_bind(handler.name.text);
      perhaps([&] { visit(handler.type, handler.body); });
    }
    visit(node.finalbody);
  }

  void visit(const ErrorStmt& node) {
    for (const Identifier& name : node.names) {
      read(name.text);
      if (scopes_.size() == 1) usage_.garbled.push_back(symbol_for(name.text));
    }
  }

  void import(std::string_view module, const Alias& alias) {
    imports_ |= !in_function();
    fixed_binds_ += scopes_.size() == 1 ? 1 : 0;
    usage_.registers |= in_function() && !is_one_of(package_of(module), "tvm numpy");
    bind(alias.alias.text.empty() ? package_of(alias.name.text) : alias.alias.text);
  }

  void visit_simple(const Stmt& stmt) {
    if (const auto* s = stmt.as<ExpressionStmt>()) visit(s->value);
    if (const auto* s = stmt.as<Return>()) visit(s->value);
    if (const auto* s = stmt.as<Raise>()) visit(s->exception, s->cause);
    if (const auto* s = stmt.as<Assert>()) visit(s->test, s->message);
    if (const auto* s = stmt.as<Declare>()) usage_.reaches_all |= s->is_global;
    if (const auto* s = stmt.as<Assign>()) {
      visit(s->value);
      const size_t before = usage_.binds.size();
      for (const Expr* target : s->targets) assign(target);
      if (is_constant(s->value)) fixed_binds_ += usage_.binds.size() - before;
    }
    if (const auto* s = stmt.as<AugAssign>()) {
      visit(s->target, s->value);
      assign(s->target);
    }
    if (const auto* s = stmt.as<AnnAssign>()) {
      visit(s->annotation, s->value);
      if (s->value != nullptr) assign(s->target);
    }
    if (const auto* s = stmt.as<Delete>()) {
      for (const Expr* target : s->targets) remove(target);
    }
    if (const auto* s = stmt.as<Import>()) {
      for (const Alias& alias : s->names) import(alias.name.text, alias);
    }
    if (const auto* s = stmt.as<ImportFrom>()) {
      for (const Alias& alias : s->names) import(s->module.text, alias);
    }
  }

  void visit(const Stmt* stmt) {
    if (const auto* s = stmt->as<FunctionDef>()) return visit(*s);
    if (const auto* s = stmt->as<ClassDef>()) return visit(*s);
    if (const auto* s = stmt->as<If>()) return visit(*s);
    if (const auto* s = stmt->as<For>()) return visit_loop(s->iterable, s->target, s->body, s->orelse);
    if (const auto* s = stmt->as<While>()) return visit_loop(s->test, nullptr, s->body, s->orelse);
    if (const auto* s = stmt->as<With>()) return visit(*s);
    if (const auto* s = stmt->as<Try>()) return visit(*s);
    if (const auto* s = stmt->as<ErrorStmt>()) return visit(*s);
    const auto* match = stmt->as<Match>();
    if (match == nullptr) return visit_simple(*stmt);
    visit(match->subject);
    for (const Match::Case& option : match->cases) perhaps([&] { visit(option.pattern, option.guard, option.body); });
  }

  Usage usage_;
  std::vector<Scope> scopes_{1};
  bool imports_ = false;
  size_t fixed_binds_ = 0;  ///< How many of the bindings are imports or constants.
};

}  // namespace

Symbol symbol_for(std::string_view name) { return llvm::xxHash64(llvm::StringRef(name.data(), name.size())); }

Usage usage_of(std::span<const syntax::Stmt* const> statements, std::string_view text) {
  return Walker().run(statements, text);
}

}  // namespace heddle::driver
