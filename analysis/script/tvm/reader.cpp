#include "analysis/script/tvm/reader.h"

#include <unordered_set>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/spellings.h"

namespace heddle::tvm {
namespace {

using python::Scope;
using syntax::StmtKind;

constexpr size_t kMaxMacroDepth = 32;

/// The parts of a tuple or list display that has no star; else null.
const syntax::Exprs* plain_parts(const syntax::Expr& expr) {
  const auto* sequence = expr.as<syntax::Sequence>();
  if (sequence == nullptr) return nullptr;
  const auto is_starred = [](const syntax::Expr* part) { return part->kind == syntax::ExprKind::Starred; };
  return std::any_of(sequence->elements.begin(), sequence->elements.end(), is_starred) ? nullptr : &sequence->elements;
}

class Reader {
 public:
  Reader(Run& run, const syntax::FunctionDef& definition)
      : run_(run),
        vm_(run.vm),
        builder_(run, definition.name.text, definition.name.origin),
        at_(definition.name.origin) {
    builder_.expand = std::bind_front(&Reader::expand, this);
  }

  ir::Function read(const syntax::FunctionDef& definition, Scope& outside, ReadOptions options) {
    try {
      return function(definition, outside, options);
    } catch (const ir::TypeError& error) {
      raise(vm_, "DiagnosticError", {.rule = "type-mismatch", .message = error.what(), .origin = at_});
    } catch (const Unmodelled& failure) {
      builder_.check();
      throw Unmodelled(vm_.make<Unknown>(failure.cause->reason, located(failure.cause->origin)));
    } catch (const python::Exception& exception) {
      builder_.check();  // What could not be read may be why.
      if (exception.guessed != nullptr) throw Unmodelled(exception.guessed);
      Diagnostic diagnostic = exception.diagnostic.value_or(
          Diagnostic{.rule = exception.type == "NameError" ? "undefined-name" : "invalid-tvmscript",
                     .message = exception.message.substr(0, exception.message.find('\n')),
                     .origin = exception.origin});
      diagnostic.origin = located(diagnostic.origin);
      diagnostic.notes.insert(diagnostic.notes.end(), expansions_.rbegin(), expansions_.rend());
      raise(vm_, "DiagnosticError", std::move(diagnostic));
    }
  }

 private:
  /// Between expressions the interpreter is still at the decorator or the macro's call, and the statement is the better
  /// place.
  Origin located(Origin origin) const { return origin == vm_.origin() ? at_ : origin.or_else(at_); }

  ir::Function function(const syntax::FunctionDef& definition, Scope& outside, ReadOptions options) {
    checks_form_ = options.check_well_formed;
    if (!definition.type_parameters.empty()) unmodelled(vm_, "a function with type parameters");
    Scope& scope = *vm_.make<Scope>(&outside);
    for (const syntax::Parameter& declared : definition.parameters) parameter(declared, scope);
    for (const auto& [name, size] : builder_.quoted_sizes) {
      if (scope.variables().find(name) == nullptr) scope.set(vm_, name, wrap(vm_, size));
    }
    for (const syntax::Stmt* stmt : definition.body) statement(*stmt, scope);
    at_ = definition.name.origin;
    if (builder_.has_blocks() && !options.is_s_tir && options.check_well_formed) {
      use_spelling(run_, kBlocksWithoutSTir, at_);
    }
    if (!options.is_private && run_.releases.newest_is_since(14)) {
      builder_.function.attrs.emplace("global_symbol", ir::AttrValue{ir::string_literal(definition.name.text)});
    }
    ir::Function result = builder_.finish();
    if (run_.releases.newest_is_since(16)) check_loop_variables(result.body, {});
    return result;
  }

  /// What Heddle can read, and TVM's parser refuses unless it is told not to check.
  void ill_formed(const std::string& what, Origin origin, std::string help) {
    if (!checks_form_) return;
    Diagnostic refusal{.rule = "tvm-refuses",
                       .message = what + ", which TVM takes for ill-formed",
                       .origin = origin,
                       .help = std::move(help)};
    if (run_.may_catch()) raise(vm_, "DiagnosticError", std::move(refusal));
    refusal.severity = Severity::Warning;
    run_.report(std::move(refusal));
  }

  /// Since 0.25 a plain assignment makes a buffer, which TVM lists among a block's regions where it infers those.
  void check_local_scalar(const syntax::Name& name) {
    const Builder::Draft& draft = builder_.nearest_block();
    if (draft.block.iters.empty() || (draft.declares_reads && draft.declares_writes)) return;
    if (!run_.releases.consult().within(Releases::since(25))) return;
    ill_formed(concat(quote(name.id), " is a local buffer in a block without T.reads and T.writes"), name.origin,
               concat("write ", name.id, ": T.let = ..., or declare both the block's reads and its writes"));
  }

  /// TVM lets a block that has iterators see the loops around it only through those.
  void check_loop_variables(const ir::Stmt& stmt, std::vector<ir::Var> loops) {
    const auto* loop = stmt.as<ir::For>();
    if (loop != nullptr && loop->kind != ir::LoopKind::Thread) loops.push_back(loop->var);
    if (const auto* block = stmt.as<ir::Block>(); block != nullptr && !block->iters.empty()) {
      for (const ir::Var& var : std::exchange(loops, {})) {
        if (!ir::uses(block->body, var) && !ir::uses(block->init, var)) continue;
        return ill_formed(concat("block ", quote(block->label.name()), " uses the loop variable ", quote(var.name())),
                          block->origin, "use an iterator of the block that is bound to it");
      }
    }
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { check_loop_variables(child, loops); });
  }

  /// After a mistake, `expansions_` and `at_` stay as they are, to say where it was.
  void expand(const syntax::FunctionDef& macro, Scope& scope, std::string suffix, Origin call) {
    if (expansions_.size() == kMaxMacroDepth) {
      throw LimitExceeded(concat("macros nested more than ", kMaxMacroDepth, " deep"));
    }
    expansions_.push_back({concat(quote(macro.name.text), " is expanded here"), call});
    const Origin at = at_;
    Scope* const outer = builder_.scope;
    std::swap(suffix, builder_.block_suffix);
    try {
      for (const syntax::Stmt* stmt : macro.body) statement(*stmt, scope);
    } catch (const ir::TypeError& error) {
      mistake(vm_, "type-mismatch", error.what(), at_);
    } catch (python::Exception& exception) {
      if (exception.diagnostic) exception.diagnostic->origin = located(exception.diagnostic->origin);
      throw;
    }
    builder_.block_suffix = std::move(suffix);
    builder_.scope = outer;
    at_ = at;
    expansions_.pop_back();
  }

  /// A `def` in a function's body can only be a macro.
  void nested_macro(const syntax::FunctionDef& stmt, Scope& scope) {
    if (stmt.decorators.empty()) unmodelled(vm_, "a plain def in TVMScript");
    vm_.execute({&stmt}, scope);
    builder_.check();
  }

  Value evaluate(const syntax::Expr& expr, Scope& scope, const syntax::Expr* target = nullptr) {
    builder_.scope = &scope;
    const Value value = vm_.evaluate(expr, scope, target);
    builder_.check();
    return known(value);
  }

  /// An annotation is a buffer or a variable, or else makes one when it is called.
  Value annotation(const syntax::Expr& expr, Scope& scope) {
    const Value value = evaluate(expr, scope);
    return value.as<Api>() != nullptr ? known(vm_.call(value)) : value;
  }

  void parameter(const syntax::Parameter& declared, Scope& scope) {
    const syntax::Identifier& name = declared.name;
    at_ = name.origin;
    if (declared.kind != syntax::Parameter::Kind::Positional) unmodelled(vm_, "a parameter that is not positional");
    if (declared.annotation == nullptr) {
      mistake(vm_, "invalid-tvmscript", concat("the parameter ", quote(name.text), " has no type"), at_,
              "annotate it with T.Buffer(shape, dtype), T.handle or a type such as T.int32");
    }
    const Value type = annotation(*declared.annotation, scope);
    if (const auto* buffer = type.as<BufferValue>()) {
      ir::BufferInfo info = *buffer->buffer;
      info.name = name.text;
      info.origin = name.origin;
      const ir::Param param{ir::Var(name.text + "_handle", ir::kHandle, name.origin), bound_buffer(std::move(info))};
      builder_.function.params.push_back(param);
      scope.set(vm_, name.text, wrap(vm_, param.buffer));
    } else {
      const ir::Var var = declare(name, variable_type(type));
      builder_.function.params.push_back({.var = var});
      scope.set(vm_, name.text, wrap(vm_, var));
    }
  }

  ir::Type variable_type(Value annotation) {
    const auto* variable = annotation.as<ExprValue>();
    if (variable == nullptr) unmodelled(vm_, concat("a ", python::type_name(annotation), " as an annotation"));
    return variable->expr.type();
  }

  /// A new variable, unless a shape has named it in quotes before.
  ir::Var declare(const syntax::Identifier& name, ir::Type type) {
    const ir::Var& var = builder_.quoted_sizes.emplace(name.text, ir::Var(name.text, type, name.origin)).first->second;
    if (var.type() != type) unmodelled(vm_, concat("a quoted size of type ", type));
    return var;
  }

  /// The statements in a scope of their own. Closes the frames that were opened since `depth`.
  void body(const syntax::Body& stmts, Scope& scope, size_t depth) {
    for (const syntax::Stmt* stmt : stmts) statement(*stmt, scope);
    builder_.close_to(depth);
  }

  ir::Stmt detached_body(const syntax::Body& stmts, Scope& scope) {
    return builder_.detached([&] { body(stmts, *vm_.make<Scope>(&scope), builder_.depth()); });
  }

  void statement(const syntax::Stmt& stmt, Scope& scope) {
    at_ = stmt.origin;
    vm_.count_steps();
    // clang-format off
    switch (stmt.kind) {
      case StmtKind::Expression: return expression(*stmt.as<syntax::ExpressionStmt>(), scope);
      case StmtKind::Assign: return assignment(*stmt.as<syntax::Assign>(), scope);
      case StmtKind::AugAssign: return update(*stmt.as<syntax::AugAssign>(), scope);
      case StmtKind::AnnAssign: return typed_assignment(*stmt.as<syntax::AnnAssign>(), scope);
      case StmtKind::For: return loop(*stmt.as<syntax::For>(), scope);
      case StmtKind::With: return with(*stmt.as<syntax::With>(), scope);
      case StmtKind::If: return branch(*stmt.as<syntax::If>(), scope);
      case StmtKind::While: return while_loop(*stmt.as<syntax::While>(), scope);
      case StmtKind::Assert: return assertion(*stmt.as<syntax::Assert>(), scope);
      case StmtKind::FunctionDef: return nested_macro(*stmt.as<syntax::FunctionDef>(), scope);
      case StmtKind::Pass: return;
      case StmtKind::Error: throw Unmodelled(run_.opaque("a statement has a syntax error"));
      default: break;
    }
    // clang-format on
    const std::string_view text = run_.text(stmt.origin);
    unmodelled(vm_, concat(quote(text.substr(0, text.find_first_of(" \t\r\n(:"))), " in TVMScript"));
  }

  void expression(const syntax::ExpressionStmt& stmt, Scope& scope) {
    const Value value = evaluate(*stmt.value, scope);
    if (auto* frame = value.as<FrameValue>()) {
      frame->open(vm_);
    } else if (!value.is_none() && value.as_string() == nullptr) {
      const ir::Expr expr = to_expr(vm_, value);
      if (!expr.is_int(0)) builder_.emit(ir::Evaluate{expr, stmt.origin});
    }
  }

  void assignment(const syntax::Assign& stmt, Scope& scope) {
    if (stmt.targets.size() != 1) mistake(vm_, "invalid-tvmscript", "TVMScript has no chained assignments", at_);
    const syntax::Expr& target = *stmt.targets[0];
    const syntax::Exprs* names = plain_parts(target);
    const syntax::Exprs* parts = plain_parts(*stmt.value);
    if (names == nullptr || parts == nullptr || names->size() != parts->size()) {
      return assign(target, evaluate(*stmt.value, scope, &target), scope);
    }
    // Part by part, so that in `m, n = T.int32(), T.int32()` each variable learns its name.
    Values values;
    for (size_t i = 0; i < parts->size(); ++i) values.push_back(evaluate(*(*parts)[i], scope, (*names)[i]));
    for (size_t i = 0; i < parts->size(); ++i) assign(*(*names)[i], values[i], scope);
  }

  void update(const syntax::AugAssign& stmt, Scope& scope) {
    const Value before = evaluate(*stmt.target, scope);
    assign(*stmt.target, known(python::binary(vm_, stmt.op, before, evaluate(*stmt.value, scope))), scope);
  }

  void typed_assignment(const syntax::AnnAssign& stmt, Scope& scope) {
    const auto* name = stmt.target->as<syntax::Name>();
    if (name == nullptr || stmt.value == nullptr) unmodelled(vm_, "a declaration without a value");
    const Value value = evaluate(*stmt.value, scope, name);
    const auto* written = evaluate(*stmt.annotation, scope).as<Api>();
    if (written != nullptr && written->meaning() != "T.let" && stmt.annotation->kind != syntax::ExprKind::Subscript) {
      check_local_scalar(*name);
    }
    if (written != nullptr && written->meaning() == "T.let") return let(*name, to_expr(vm_, value), scope);
    const ir::Type type = variable_type(annotation(*stmt.annotation, scope));
    let(*name, ir::cast(type, to_expr_like(vm_, value, type)), scope);
  }

  void let(const syntax::Name& name, const ir::Expr& value, Scope& scope) {
    if (value.is(ir::Op::Pointer)) return scope.set(vm_, name.id, wrap(vm_, value));
    const ir::Var var(name.id, value.type(), name.origin);
    builder_.open_let(var, value, at_);
    scope.set(vm_, name.id, wrap(vm_, var));
    remember_scalar(name, scope);
  }

  void remember_scalar(const syntax::Name& name, Scope& scope) { scalars_.emplace_back(name.id, &scope); }

  /// Since 0.25 a second assignment changes the scalar, or the buffer of one element. Before, it hid the first.
  void check_not_mutated(const syntax::Name& name, Scope& scope) {
    const std::optional<Value> before = scope.find(name.id);
    if (!before) return;
    bool is_mutable = before->as<BufferValue>() != nullptr && before->as<BufferValue>()->buffer->shape.size() == 1 &&
                      before->as<BufferValue>()->buffer->shape[0].is_int(1);
    for (const Scope* outer = &scope; outer != nullptr && !is_mutable; outer = outer->parent()) {
      is_mutable = std::find(scalars_.begin(), scalars_.end(), std::pair(name.id, outer)) != scalars_.end();
    }
    if (is_mutable && run_.releases.newest_is_since(25)) unmodelled(vm_, "a scalar that is assigned twice");
  }

  void assign(const syntax::Expr& target, Value value, Scope& scope) {
    if (const auto* element = target.as<syntax::Subscript>()) return store(*element, value, scope);
    if (const auto* meta = value.as<MetaValue>()) return vm_.assign(target, meta->value, scope);
    if (const auto* name = target.as<syntax::Name>()) return bind(*name, value, scope);
    if (target.kind == syntax::ExprKind::Attribute) unmodelled(vm_, "an assignment to an attribute");
    const syntax::Exprs* names = plain_parts(target);
    if (names == nullptr) return vm_.assign(target, value, scope);
    const Values parts = unpack(target, value, names->size());
    for (size_t i = 0; i < parts.size(); ++i) assign(*(*names)[i], known(parts[i]), scope);
  }

  Values unpack(const syntax::Expr& target, Value value, size_t count) {
    Values parts = value.as<ExprValue>() != nullptr ? Values{value} : items_of(vm_, value);
    if (parts.size() == count) return parts;
    mistake(vm_, "unpack-mismatch",
            concat("this has ", count_of(static_cast<long long>(count), "name"), " for ",
                   count_of(std::ssize(parts), "value")),
            target.origin);
  }

  void bind(const syntax::Name& name, Value value, Scope& scope) {
    vm_.host().assigned(vm_, name, value);
    if (auto* frame = value.as<FrameValue>()) return scope.set(vm_, name.id, frame->open(vm_));
    const auto* operand = value.as<Operand>();
    if (operand != nullptr || value.as_number()) check_not_mutated(name, scope);
    if (value.as_number()) {
      check_local_scalar(name);
      remember_scalar(name, scope);
    }
    if (operand == nullptr) return scope.set(vm_, name.id, value);
    const ir::Expr expr = operand->to_expr(vm_);
    if (expr.is(ir::Op::Var) && expr.origin() == name.origin) {
      // A declaration, whose size a shape may have named in quotes.
      const auto quoted = builder_.quoted_sizes.find(name.id);
      const bool is_quoted = quoted != builder_.quoted_sizes.end() && builder_.depth() == 1;
      return scope.set(vm_, name.id, is_quoted ? wrap(vm_, declare({name.id, name.origin}, expr.type())) : value);
    }
    if (!expr.is(ir::Op::Pointer) && !expr.is(ir::Op::Var)) check_local_scalar(name);
    if (!expr.operands().empty() || expr.is(ir::Op::Load) || expr.is(ir::Op::Call)) return let(name, expr, scope);
    // A literal or another variable stands for itself.
    scope.set(vm_, name.id, value);
    remember_scalar(name, scope);
  }

  void store(const syntax::Subscript& target, Value value, Scope& scope) {
    const Value owner = evaluate(*target.value, scope);
    const auto* buffer = owner.as<BufferValue>();
    if (buffer == nullptr) {
      const auto* handle = owner.as<ExprValue>();
      if (handle == nullptr || !handle->expr.is(ir::Op::Var)) unmodelled(vm_, "a store to what is not a buffer");
      mistake(vm_, "invalid-tvmscript", concat(quote(handle->expr.name()), " is not a buffer"), target.value->origin,
              "store to the buffer that T.match_buffer gives for it");
    }
    buffer->store(vm_, evaluate(*target.index, scope), value, at_);
  }

  void loop(const syntax::For& stmt, Scope& scope) {
    if (!stmt.orelse.empty()) unmodelled(vm_, "a loop with an else");
    Scope& header = *vm_.make<Scope>(&scope);
    if (const auto* call = stmt.iterable->as<syntax::Call>()) {
      const auto* callee = call->callee->as<syntax::Name>();
      if (callee != nullptr && callee->id == "range") {
        header.set(vm_, "range", vm_.make<Api>("T.serial", "range", Releases::all()));
      }
    }
    auto* frame = evaluate(*stmt.iterable, header, stmt.target).as<FrameValue>();
    if (frame == nullptr || frame->kind() != FrameValue::Kind::Loops) {
      mistake(vm_, "invalid-tvmscript", "TVMScript cannot loop over this", stmt.iterable->origin,
              "loop over range, T.grid, T.serial, T.parallel, T.vectorized, T.unroll or T.thread_binding");
    }
    const size_t depth = builder_.depth();
    Scope& inside = *vm_.make<Scope>(&scope);
    const Value vars = frame->open(vm_);
    const syntax::Exprs* names = plain_parts(*stmt.target);
    vm_.assign(*stmt.target, names != nullptr ? vm_.list(unpack(*stmt.target, vars, names->size())) : vars, inside);
    body(stmt.body, inside, depth);
  }

  void with(const syntax::With& stmt, Scope& scope) {
    const size_t depth = builder_.depth();
    Scope& inside = *vm_.make<Scope>(&scope);
    for (const syntax::With::Item& item : stmt.items) {
      const Value context = evaluate(*item.context, inside, item.target);
      auto* frame = context.as<FrameValue>();
      if (frame == nullptr && context.as<BufferValue>() == nullptr) {
        mistake(vm_, "invalid-tvmscript", "TVMScript's \"with\" cannot take this", item.context->origin,
                context.as<Api>() != nullptr ? "call it, as in T.init()" : "");
      }
      const Value bound = frame != nullptr ? frame->open(vm_) : context;
      if (item.target != nullptr) vm_.assign(*item.target, bound, inside);
    }
    body(stmt.body, inside, depth);
  }

  ir::Expr condition(const syntax::Expr& test, Value value) {
    return ir::with_origin(to_condition(vm_, value), test.origin);
  }

  void branch(const syntax::If& stmt, Scope& scope) {
    const Value test = evaluate(*stmt.test, scope);
    if (test.as<Operand>() == nullptr) {
      // Python decides, and only one side is read.
      const bool holds = known(python::truth(vm_, test).value()).as_int() == 1;
      for (const syntax::Stmt* chosen : holds ? stmt.body : stmt.orelse) statement(*chosen, scope);
      return;
    }
    ir::If result{.condition = condition(*stmt.test, test), .origin = stmt.test->origin};
    result.then_body = detached_body(stmt.body, scope);
    if (!stmt.orelse.empty()) result.else_body = detached_body(stmt.orelse, scope);
    builder_.emit(std::move(result));
  }

  void while_loop(const syntax::While& stmt, Scope& scope) {
    if (!stmt.orelse.empty()) unmodelled(vm_, "a loop with an else");
    const ir::Expr test = condition(*stmt.test, evaluate(*stmt.test, scope));
    builder_.emit(ir::While{test, detached_body(stmt.body, scope), stmt.test->origin});
  }

  void assertion(const syntax::Assert& stmt, Scope& scope) {
    const ir::Expr test = condition(*stmt.test, evaluate(*stmt.test, scope));
    const std::string* message = stmt.message != nullptr ? evaluate(*stmt.message, scope).as_string() : nullptr;
    builder_.emit(ir::Assert{test, message != nullptr ? *message : "", stmt.origin});
  }

  Run& run_;
  Interpreter& vm_;
  Builder builder_;
  bool checks_form_ = true;
  Origin at_;                                                  ///< The statement at hand.
  std::vector<Note> expansions_;                               ///< The macros that are being read, outermost first.
  std::vector<std::pair<std::string, const Scope*>> scalars_;  ///< The names that were assigned a scalar.
};

}  // namespace

ir::Function read_function(Run& run, const syntax::FunctionDef& definition, Scope& scope, ReadOptions options) {
  return Reader(run, definition).read(definition, scope, options);
}

}  // namespace heddle::tvm
