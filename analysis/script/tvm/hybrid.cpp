// TE's hybrid script: a Python function that is read into the statement of an external operation.

#include <array>
#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/target.h"
#include "analysis/script/tvm/te_values.h"

namespace heddle::tvm {
namespace {

using python::Scope;

/// In the order of ir::LoopKind.
constexpr std::array<std::string_view, 4> kHybridLoops = {"range", "parallel", "vectorize", "unroll"};

/// The functions that need no import, each with its name in TVMScript.
constexpr auto kHybridKeywords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"sqrt", "sqrt"},       {"rsqrt", "rsqrt"},     {"log", "log"},        {"exp", "exp"},
    {"tanh", "tanh"},       {"sigmoid", "sigmoid"}, {"power", "pow"},      {"popcount", "popcount"},
    {"round", "round"},     {"min", "min"},         {"max", "max"},        {"ceil_div", "ceildiv"},
    {"likely", "likely"},   {"inf", "max_value"},   {"ninf", "min_value"}, {"int8", "int8"},
    {"int16", "int16"},     {"int32", "int32"},     {"int64", "int64"},    {"uint8", "uint8"},
    {"uint16", "uint16"},   {"uint32", "uint32"},   {"uint64", "uint64"},  {"float16", "float16"},
    {"float32", "float32"}, {"float64", "float64"},
});

/// The name that the expression calls, or nothing.
std::string_view callee_of(const syntax::Expr& expr) {
  const auto* call = expr.as<syntax::Call>();
  const auto* name = call != nullptr ? call->callee->as<syntax::Name>() : nullptr;
  return name != nullptr ? std::string_view(name->id) : "";
}

/// The tensors among the values and in their lists, each once.
std::vector<te::Tensor> tensors_among(const Values& values) {
  std::vector<te::Tensor> tensors;
  for (const Value value : values) {
    for (const Value item : value.as_sequence() != nullptr ? *value.as_sequence() : Values{value}) {
      const te::Tensor* tensor = as_tensor(item);
      if (tensor != nullptr && !llvm::is_contained(tensors, *tensor)) tensors.push_back(*tensor);
    }
  }
  return tensors;
}

class HybridReader {
 public:
  HybridReader(python::Function& function, const python::Call& call)
      : function_(function),
        call_(call),
        vm_(call.vm),
        run_(Run::of(call.vm)),
        builder_(run_, function.name(), call.origin),
        parts_{.inputs = tensors_among(call.values()), .is_hybrid = true} {}

  const te::Operation& read() {
    Scope& scope = *vm_.make<Scope>(&keywords());
    for (const auto& parameter : function_.bind(call_).variables()) scope.set(vm_, parameter.name, parameter.value);
    for (const te::Tensor& input : parts_.inputs) parts_.buffers.push_back(input.buffer());
    const syntax::Body& stmts = function_.definition()->body;
    const auto* last = stmts.back()->as<syntax::Return>();
    if (last == nullptr || last->value == nullptr) unmodelled(vm_, "a hybrid function that ends without a result");
    count_stores(stmts);
    parts_.body = detached({stmts.begin(), stmts.end() - 1}, scope);
    take_outputs(evaluate(*last->value, scope));
    // As in TVM, the whole function runs in each thread. Global memory would stand outside, and part the kernels.
    if (!threads_.empty() && te::has_global_variables(parts_.body)) {
      unmodelled(vm_, "a variable in global memory in a hybrid function that binds threads");
    }
    for (ir::For& launch : llvm::reverse(threads_)) {
      launch.body = parts_.body;
      parts_.body = launch;
    }
    check_reads();
    te::Definition head{
        .name = function_.name(), .axes = take_outer_loops(), .tag = "HybridOp", .origin = call_.origin};
    return run_.tensors.external(std::move(head), std::move(parts_));
  }

 private:
  Scope& keywords() {
    Scope& scope = *vm_.make<Scope>(&function_.scope());
    for (const auto& [name, meaning] : kHybridKeywords) {
      scope.set(vm_, std::string(name), vm_.make<Api>(concat("T.", meaning), std::string(name), Releases::all()));
    }
    scope.set(vm_, "len", method(vm_, "len(obj)", [](const Invocation& in) {
                const te::Tensor* tensor = as_tensor(in["obj"]);
                if (tensor == nullptr) return Value::integer(std::ssize(items_of(in.vm, in["obj"])));
                if (tensor->buffer()->shape.size() != 1) unmodelled(in.vm, "len of a tensor that is no vector");
                return wrap(in.vm, tensor->buffer()->shape[0]);
              }));
    scope.set(vm_, "max_num_threads", method(vm_, "max_num_threads(allow_none=)", [](const Invocation& in) {
                if (in.run.targets.empty()) unmodelled(in.vm, "max_num_threads outside any \"with target\"");
                return python::get_attribute(in.vm, in.vm.make<TargetValue>(in.run.targets.back()), "max_num_threads");
              }));
    return scope;
  }

  void count_stores(const syntax::Body& stmts) {
    for (const syntax::Stmt* stmt : stmts) {
      const auto* plain = stmt->as<syntax::Assign>();
      const auto* update = stmt->as<syntax::AugAssign>();
      const syntax::Expr* target = plain != nullptr ? plain->targets[0] : update != nullptr ? update->target : nullptr;
      if (target != nullptr && target->as<syntax::Name>() != nullptr) ++stores_[target->as<syntax::Name>()->id];
      if (const auto* loop = stmt->as<syntax::For>()) count_stores(loop->body);
      if (const auto* branch = stmt->as<syntax::If>()) {
        count_stores(branch->body);
        count_stores(branch->orelse);
      }
    }
  }

  Value evaluate(const syntax::Expr& expr, Scope& scope) {
    const Value value = vm_.evaluate(expr, scope);
    builder_.check();
    return known(value);
  }

  Values arguments_of(const syntax::Expr& expr, Scope& scope, size_t least, size_t most) {
    const syntax::Call& call = *expr.as<syntax::Call>();
    const auto is_starred = [](const syntax::Expr* argument) { return argument->kind == syntax::ExprKind::Starred; };
    if (call.arguments.size() < least || call.arguments.size() > most || !call.keywords.empty() ||
        llvm::any_of(call.arguments, is_starred)) {
      unmodelled(vm_, concat("this call of ", callee_of(expr)));
    }
    Values values;
    for (const syntax::Expr* argument : call.arguments) values.push_back(evaluate(*argument, scope));
    return values;
  }

  // Statements.

  ir::Stmt detached(const syntax::Body& stmts, Scope& scope) {
    return builder_.detached([&] {
      for (const syntax::Stmt* stmt : stmts) statement(*stmt, scope);
    });
  }

  ir::Stmt nested(const syntax::Body& stmts, Scope& outer, const syntax::Expr* counter = nullptr, Value value = {}) {
    Scope& scope = *vm_.make<Scope>(&outer);
    if (counter != nullptr) vm_.assign(*counter, value, scope);
    const python::Counted open(nesting_);
    return detached(stmts, scope);
  }

  void statement(const syntax::Stmt& stmt, Scope& scope) {
    vm_.count_steps();
    const auto* plain = stmt.as<syntax::Assign>();
    const auto* alone = stmt.as<syntax::ExpressionStmt>();
    if (plain != nullptr && plain->targets.size() == 1) {
      const auto* name = plain->targets[0]->as<syntax::Name>();
      const std::string_view callee = callee_of(*plain->value);
      if (name != nullptr && (callee == "allocate" || callee == "output_tensor")) return declare(*name, *plain, scope);
      assign(*plain->targets[0], evaluate(*plain->value, scope), scope, stmt.origin);
    } else if (const auto* update = stmt.as<syntax::AugAssign>()) {
      const Value before = evaluate(*update->target, scope);
      const Value after = python::binary(vm_, update->op, before, evaluate(*update->value, scope));
      assign(*update->target, known(after), scope, stmt.origin);
    } else if (const auto* header = stmt.as<syntax::For>(); header != nullptr && header->orelse.empty()) {
      loop(*header, scope);
    } else if (const auto* test = stmt.as<syntax::If>()) {
      branch(*test, scope);
    } else if (const auto* claim = stmt.as<syntax::Assert>()) {
      builder_.emit(ir::Assert{to_condition(vm_, evaluate(*claim->test, scope)), "", stmt.origin});
    } else if (stmt.kind != syntax::StmtKind::Pass &&
               (alone == nullptr || evaluate(*alone->value, scope).as_string() == nullptr)) {
      throw Unmodelled(vm_.make<Unknown>("this statement of hybrid script is not modelled", stmt.origin));
    }
  }

  void declare(const syntax::Name& name, const syntax::Assign& stmt, Scope& scope) {
    const bool is_output = callee_of(*stmt.value) == "output_tensor";
    const Values given = arguments_of(*stmt.value, scope, 1, is_output ? 2 : 3);
    if (given.size() > 2 && given[2].as_string() == nullptr) unmodelled(vm_, "a scope that is no string");
    const ir::Buffer buffer({.name = name.id,
                             .type = given.size() > 1 ? to_type(vm_, given[1]) : ir::kFloat32,
                             .shape = to_extents(vm_, given[0]),
                             .scope = given.size() > 2 ? *given[2].as_string() : "global",
                             .origin = name.origin});
    if (is_output && nesting_ > 0) unmodelled(vm_, "an output that is declared in a loop or a branch");
    is_output ? outputs_.push_back(buffer) : allocate(buffer);
    scope.set(vm_, name.id, wrap(vm_, buffer));
  }

  void allocate(const ir::Buffer& buffer) {
    if (bound_ > 0) {
      mistake(vm_, "invalid-argument", concat("TVM cannot declare ", quote(buffer->name), " inside a loop over bind"),
              buffer->origin, "allocate it before that loop, as in allocate((1,), \"float32\", \"local\")");
    }
    allocated_.push_back(buffer);
    builder_.open([buffer](ir::Stmt body) -> ir::Stmt {
      return ir::Allocate{.buffer = buffer, .body = std::move(body), .origin = buffer->origin};
    });
  }

  void assign(const syntax::Expr& target, Value value, Scope& scope, Origin origin) {
    if (const auto* element = target.as<syntax::Subscript>()) {
      const auto* buffer = evaluate(*element->value, scope).as<BufferValue>();
      if (buffer == nullptr) unmodelled(vm_, "a store to what the hybrid function has not declared");
      return store(buffer->element(vm_, evaluate(*element->index, scope), origin), value, origin);
    }
    const auto* name = target.as<syntax::Name>();
    if (name == nullptr) unmodelled(vm_, "this assignment in hybrid script");
    const ir::Expr expr = to_expr(vm_, value);
    const bool is_fixed = stores_[name->id] == 1;
    if (is_fixed && ir::is_pure(expr) && nesting_ == 0) return scope.set(vm_, name->id, value);
    if (const ir::Expr simple = arith::simplify(expr);
        is_fixed && simple.operands().empty() && ir::vars_of(simple).empty() && ir::is_pure(simple)) {
      return scope.set(vm_, name->id, value.as_number() ? value : wrap(vm_, simple));
    }
    if (is_fixed && bound_ == 0) {
      const ir::Var var = variable(*name, expr.type());
      builder_.open_let(var, expr, origin);
      return scope.set(vm_, name->id, wrap(vm_, var));
    }
    // A variable that changes is a buffer of one element, from its first store on.
    const auto* held = scope.find(name->id).value_or(Value()).as<ExprValue>();
    const bool is_declared =
        held != nullptr && held->expr.is(ir::Op::Load) && llvm::is_contained(allocated_, held->expr.buffer());
    if (is_declared) return store(held->expr, value, origin);
    const ir::Buffer cell({.name = name->id, .type = expr.type(), .shape = {1}, .origin = name->origin});
    allocate(cell);
    const ir::Expr place = ir::load(cell, std::array{ir::Expr(0)}, name->origin);
    scope.set(vm_, name->id, wrap(vm_, place));
    store(place, value, origin);
  }

  void store(const ir::Expr& place, Value value, Origin origin) {
    const ir::Expr stored = to_expr(vm_, value);
    if (stored.type() != place.type()) {
      const std::string reason = concat("a store of ", stored.type(), " as ", place.type(), " is not modelled");
      throw Unmodelled(vm_.make<Unknown>(reason, origin));
    }
    builder_.emit(ir::Store{place.buffer(), {place.operands().begin(), place.operands().end()}, stored, origin});
  }

  void branch(const syntax::If& stmt, Scope& scope) {
    const ir::Expr test = to_condition(vm_, evaluate(*stmt.test, scope));
    if (test.is(ir::Op::Int)) return builder_.emit(nested(test.is_true() ? stmt.body : stmt.orelse, scope));
    ir::If result{.condition = ir::with_origin(test, stmt.test->origin), .origin = stmt.test->origin};
    result.then_body = nested(stmt.body, scope);
    if (!stmt.orelse.empty()) result.else_body = nested(stmt.orelse, scope);
    builder_.emit(std::move(result));
  }

  void loop(const syntax::For& stmt, Scope& scope) {
    const std::string_view kind = callee_of(*stmt.iterable);
    const auto* counter = stmt.target->as<syntax::Name>();
    const auto* const found = llvm::find(kHybridLoops, kind);
    if (counter == nullptr || (found == kHybridLoops.end() && kind != "bind" && kind != "const_range")) {
      throw Unmodelled(vm_.make<Unknown>("this loop of hybrid script is not modelled", stmt.iterable->origin));
    }
    const Values given = arguments_of(*stmt.iterable, scope, kind == "bind" ? 2 : 1, 2);
    const ir::Expr end = to_integer(vm_, given.back(), "a loop's bound");
    if (kind == "bind") {
      const ir::Var thread = launch(given[0], end, *counter);
      const python::Counted open(bound_);
      return builder_.emit(nested(stmt.body, scope, counter, wrap(vm_, thread)));
    }
    const ir::Expr begin = given.size() == 2 ? to_integer(vm_, given[0], "a loop's bound") : 0;
    if (kind == "const_range") {
      if (!begin.as_int() || !end.as_int()) unmodelled(vm_, "const_range over what is no constant");
      for (int64_t i = *begin.as_int(); i < *end.as_int(); ++i) {
        builder_.emit(nested(stmt.body, scope, counter, Value::integer(i)));
      }
      return;
    }
    const ir::Range range = range_between(begin, end);
    const ir::Var var = variable(*counter, range.extent.type());
    builder_.emit(ir::For{.var = var,
                          .range = range,
                          .kind = static_cast<ir::LoopKind>(found - kHybridLoops.begin()),
                          .body = nested(stmt.body, scope, counter, wrap(vm_, var)),
                          .origin = stmt.iterable->origin});
  }

  /// All loops over one tag stand for the same threads.
  ir::Var launch(Value tag, const ir::Expr& extent, const syntax::Name& counter) {
    const std::string* text = tag.as_string();
    const std::optional<ir::ThreadAxis> axis = text != nullptr ? ir::parse_thread_axis(*text) : std::nullopt;
    if (!axis || axis->level == ir::ThreadLevel::Virtual) unmodelled(vm_, "bind to this tag");
    const auto same = llvm::find_if(threads_, [&](const ir::For& each) { return each.thread == *text; });
    if (same != threads_.end() && equal(same->range.extent, extent)) return same->var;
    if (same != threads_.end() || !is_of_sizes(extent)) {
      unmodelled(vm_, concat("this number of threads for ", *text));
    }
    return threads_
        .emplace_back(ir::For{.var = variable(counter, extent.type()),
                              .range = ir::range_to(extent),
                              .kind = ir::LoopKind::Thread,
                              .thread = *text,
                              .origin = counter.origin})
        .var;
  }

  ir::Var variable(const syntax::Name& name, ir::Type type) { return own_.emplace_back(name.id, type, name.origin); }

  /// Whether its value is settled before the function starts.
  bool is_of_sizes(const ir::Expr& expr) const { return ir::is_pure(expr) && !ir::uses_any(expr, own_); }

  // The operation.

  void take_outputs(Value result) {
    for (const Value item : result.as_sequence() != nullptr ? *result.as_sequence() : Values{result}) {
      const auto* buffer = item.as<BufferValue>();
      const auto found = buffer != nullptr ? llvm::find(outputs_, buffer->buffer) : outputs_.end();
      if (found == outputs_.end()) unmodelled(vm_, "a result that output_tensor has not made");
      parts_.buffers.push_back(*found);
      outputs_.erase(found);
    }
    if (!outputs_.empty()) unmodelled(vm_, "an output that is not returned");
  }

  void check_reads() const {
    ir::walk_exprs(parts_.body, [&](const ir::Expr& expr) {
      if (!expr.is(ir::Op::Load) || llvm::is_contained(parts_.buffers, expr.buffer())) return;
      if (!llvm::is_contained(allocated_, expr.buffer())) unmodelled(vm_, "a read of a tensor that is no argument");
    });
  }

  /// The plain loops that hold nothing but each other become axes, which a schedule can change.
  std::vector<te::Axis> take_outer_loops() {
    std::vector<te::Axis> axes;
    while (const auto* outer = parts_.body.as<ir::For>()) {
      const ir::For loop = *outer;
      if (loop.kind != ir::LoopKind::Serial || !is_of_sizes(loop.range.min) || !is_of_sizes(loop.range.extent)) break;
      axes.push_back({.var = own_.emplace_back(loop.var.fresh()), .domain = ir::range_to(loop.range.extent)});
      parts_.body = ir::substitute(loop.body, {{loop.var, loop.range.min + axes.back().var}});
    }
    return axes;
  }

  python::Function& function_;
  const python::Call& call_;
  Interpreter& vm_;
  Run& run_;
  Builder builder_;
  te::Extern parts_;
  std::map<std::string, int> stores_;  ///< The statements that assign each name.
  std::vector<ir::Buffer> outputs_;    ///< Declared, and not returned yet.
  std::vector<ir::Buffer> allocated_;
  std::vector<ir::Var> own_;
  std::vector<ir::For> threads_;  ///< Without their bodies.
  uint32_t nesting_ = 0;          ///< The open loops and branches.
  uint32_t bound_ = 0;            ///< The open loops over `bind`.
};

/// With arrays for arguments, the function is run by Python, and gives data.
Value call_hybrid(python::Function& function, python::Call& call) {
  const auto is_expression = [](Value argument) { return argument.as<ExprValue>() != nullptr; };
  if (tensors_among(call.values()).empty() && llvm::none_of(call.values(), is_expression)) {
    return call.unknown() != nullptr ? call.vm.derive(*call.unknown())
                                     : call.vm.unknown("hybrid script is not emulated");
  }
  return attempt(call.vm, [&] {
    if (Run::of(call.vm).builder != nullptr) unmodelled(call.vm, "a call of one hybrid function in another");
    if (Unknown* cause = call.unknown()) throw Unmodelled(cause);
    try {
      return wrap_hybrid_outputs(call.vm, HybridReader(function, call).read());
    } catch (const python::Exception& exception) {
      if (exception.diagnostic && exception.diagnostic->rule == "invalid-argument") throw;
      // TVM reads expressions by rules of its own, so it may take what Python would not.
      const std::string& what = exception.diagnostic ? exception.diagnostic->message : exception.message;
      throw Unmodelled(call.vm.make<Unknown>("its hybrid script is not read: " + what, exception.origin));
    }
  });
}

Value define_hybrid(Invocation& in) {
  auto* function = in["pyfunc"].as<python::Function>();
  if (function == nullptr || function->definition() == nullptr) unmodelled(in.vm, "a hybrid script that is not a def");
  in.run.called.insert(function->definition());
  return in.vm.function(function->name(), [function](python::Call& call) { return call_hybrid(*function, call); });
}

constexpr std::array kHybridBindings = std::to_array<Binding>({
    {"te.hybrid.script(pyfunc)", define_hybrid},
});

}  // namespace

std::span<const Binding> hybrid_bindings() { return kHybridBindings; }

}  // namespace heddle::tvm
