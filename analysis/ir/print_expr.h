#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/ir/stmt.h"

namespace heddle::ir {

/// Gives variables and buffers names that are valid in Python, and distinct from the others in scope.
class Names {
 public:
  /// Names something at its definition, until `leave`.
  const std::string& define(const Var& var) { return define(var.node(), var.name()); }
  const std::string& define(const Buffer& buffer) { return define(&*buffer, buffer->name); }
  /// Spells a variable as `text`, which needs no declaration.
  void alias(const Var& var, std::string text) { names_[var.node()] = std::move(text); }
  bool knows(const Var& var) const { return names_.contains(var.node()); }

  /// What was never defined is free, and gets a name that nothing else has.
  const std::string& of(const Var& var);
  const std::string& of(const Buffer& buffer) { return of(&*buffer, buffer->name); }
  const std::vector<Var>& free_vars() const { return free_vars_; }

  size_t enter() const { return scoped_.size(); }
  /// Frees the names defined since the `enter` that gave `mark`.
  void leave(size_t mark);

 private:
  const std::string& define(const void* key, const std::string& hint);
  const std::string& of(const void* key, const std::string& hint);

  std::unordered_map<const void*, std::string> names_;
  std::unordered_set<std::string> in_scope_;
  std::unordered_set<std::string> ever_used_;
  std::vector<std::string> scoped_;
  std::vector<Var> free_vars_;
};

/// `name`, changed as little as makes it a Python identifier that hides nothing that printed scripts use.
std::string python_identifier(const std::string& name);

/// Prints expressions as TVMScript with `names`; without, in the short form for messages.
class ExprPrinter {
 public:
  explicit ExprPrinter(Names* names) : names_(names) {}

  std::string operator()(const Expr& expr) const { return print(expr, 0); }
  std::string list(std::span<const Expr> exprs) const;
  std::string tuple(std::span<const Expr> exprs) const;
  std::string element(const Buffer& buffer, std::span<const Expr> indices) const;
  std::string region(const Region& region) const;
  std::string attr(const AttrValue& value) const;
  std::string attrs(const Attrs& all) const;

 private:
  std::string print(const Expr& expr, int least_precedence) const;
  std::string primary(const Expr& expr) const;
  std::string literal(const Expr& expr) const;
  std::string call(const Expr& expr) const;
  std::string apply(std::string_view function, const std::string& arguments) const;
  const std::string& name(const Buffer& buffer) const { return names_ != nullptr ? names_->of(buffer) : buffer->name; }

  Names* names_;
};

}  // namespace heddle::ir
