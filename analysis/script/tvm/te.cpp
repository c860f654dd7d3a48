// The functions of tvm.te that define tensors, and make a function of them.

#include <array>
#include <cmath>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/program.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/te/function.h"

namespace heddle::tvm {
namespace {

using ir::Expr;
using ir::Op;

/// Each axis becomes a loop, and every pass may recurse over those.
constexpr size_t kMaxAxes = 64;
constexpr uint64_t kStepsPerOperation = 500;

void check_count(Interpreter& vm, size_t count, std::string_view noun) {
  if (count > kMaxAxes) unmodelled(vm, concat("a tensor with more than ", kMaxAxes, " ", noun));
}

// Tensors.

std::vector<Expr> shape_of(Invocation& in) {
  std::vector<Expr> shape;
  for (const Value size : in.list("shape")) {
    const bool is_truncated = size.is_float() && in.has("fcompute") && std::abs(*size.as_number()) < 0x1p62;
    shape.push_back(is_truncated ? Expr(static_cast<int64_t>(*size.as_number())) : to_integer(in.vm, size, "a size"));
  }
  check_count(in.vm, shape.size(), "dimensions");
  return shape;
}

Value placeholder(Invocation& in) {
  return wrap(in.vm, in.run.tensors.placeholder(in.text("name", "placeholder"), shape_of(in), in.type("dtype"),
                                                in.call.origin));
}

ir::Range domain_of(Invocation& in) {
  if (const auto* range = in["dom"].as<RangeValue>()) return range->range;
  const Values* bounds = in["dom"].as_sequence();
  if (bounds == nullptr) unmodelled(in.vm, "an axis whose range is not a pair");
  if (bounds->size() != 2) in.wrong("dom", in["dom"], "a pair of a begin and an end");
  return range_between(to_integer(in.vm, (*bounds)[0], "a bound"), to_integer(in.vm, (*bounds)[1], "a bound"));
}

Value reduce_axis(Invocation& in) {
  return wrap(in.vm, te::make_axis(in.text("name", "rv"), domain_of(in), in.target("").origin, te::AxisKind::Reduce));
}

/// The tag may stand in place of the range.
Value thread_axis(Invocation& in) {
  const bool has_domain = in.has("dom") && in["dom"].as_string() == nullptr;
  const std::string tag = in.text(has_domain || !in.has("dom") ? "tag" : "dom");
  if (tag.empty()) mistake(in.vm, "invalid-argument", "thread_axis needs a tag, such as \"threadIdx.x\"");
  const ir::Range domain = has_domain ? domain_of(in) : ir::Range();
  const std::string name = in.text("name");
  const ir::Var var(name.empty() ? tag : name, has_domain ? domain.extent.type() : ir::kInt32, in.call.origin);
  return wrap(in.vm, te::Axis{var, domain, te::AxisKind::Thread, tag});
}

/// A name for each axis: the function's parameters say how many there are, unless it has none or takes `*args`.
std::vector<syntax::Identifier> axis_names(Invocation& in, size_t rank) {
  using Kind = syntax::Parameter::Kind;
  const auto* function = in["fcompute"].as<python::Function>();
  if (function == nullptr) unmodelled(in.vm, concat("a ", python::type_name(in["fcompute"]), " as a compute rule"));
  std::vector<syntax::Identifier> names;
  bool takes_rest = function->parameters().empty();
  for (const syntax::Parameter& parameter : function->parameters()) {
    if (parameter.default_value != nullptr || parameter.kind == Kind::KeywordOnly ||
        parameter.kind == Kind::VarKeyword) {
      unmodelled(in.vm, "a compute rule with defaults or keywords");
    }
    takes_rest |= parameter.kind == Kind::VarPositional;
    if (parameter.kind != Kind::VarPositional) names.push_back(parameter.name);
  }
  const Values given = takes_rest && in.has("varargs_names") ? in.list("varargs_names") : Values();
  for (const Value name : given) {
    if (known(name).as_string() == nullptr) in.wrong("varargs_names", name, "strings");
    names.push_back({*name.as_string(), function->origin()});
  }
  for (size_t i = 0; takes_rest && given.empty() && names.size() < rank; ++i) {
    names.push_back({concat("i", i), function->origin()});
  }
  if (names.size() > rank || (takes_rest && names.size() < rank)) {
    mistake(in.vm, "invalid-argument",
            concat("the shape has ", count_of(static_cast<long long>(rank), "dimension"), ", but the function names ",
                   names.size()),
            in.args.origin("fcompute"));
  }
  return names;
}

void set_values(Invocation& in, te::Definition& definition, Value body) {
  const Values* items = known(body).as_sequence();
  const Values parts = items != nullptr ? *items : Values{body};
  const auto* first = parts.empty() ? nullptr : parts[0].as<ReductionValue>();
  if (first == nullptr) {
    definition.values = to_exprs(in.vm, body);
    if (definition.values.empty()) unmodelled(in.vm, "a computation of no values");
    return;
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto* part = known(parts[i]).as<ReductionValue>();
    if (part == nullptr || part->whole != first->whole || part->index != i ||
        parts.size() != part->whole->terms.size()) {
      unmodelled(in.vm, "a computation of other values than all of one reduction's");
    }
  }
  definition.values = first->whole->terms;
  definition.reduction = first->whole->reduction;
}

void set_attributes(const Invocation& in, te::Definition& definition) {
  const auto* given = in["attrs"].as<python::Dict>();
  if (given == nullptr) return;
  python::Dict* plain = in.vm.dict();
  for (const auto& entry : given->entries()) {
    if (entry.key.as_string() == nullptr || *entry.key.as_string() != "layout_free_placeholders") {
      plain->insert(in.vm, entry.key, entry.value);
      continue;
    }
    for (const Value item : items_of(in.vm, entry.value)) {
      if (as_tensor(known(item)) == nullptr) in.wrong("attrs", item, "tensors");
      definition.layout_free.push_back(*as_tensor(item));
    }
  }
  definition.attrs = to_attributes(in.vm, plain);
}

Value compute(Invocation& in) {
  if (in["shape"].is_int()) in.wrong("shape", in["shape"], "a tuple");
  const std::vector<Expr> shape = shape_of(in);
  te::Definition definition = head_of(in, "compute");
  Values vars;
  for (const syntax::Identifier& name : axis_names(in, shape.size())) {
    definition.axes.push_back(
        te::make_axis(name.text, ir::range_to(shape[vars.size()]), name.origin.or_else(in.call.origin)));
    vars.push_back(wrap(in.vm, definition.axes.back().var));
  }
  const python::Counted running(in.run.computations);
  const Value body = in.vm.call(in["fcompute"], vars);
  if (const auto* intrinsic = body.as<IntrinsicCallValue>()) {
    return wrap_outputs(in.vm, in.run.tensors.call(std::move(definition), shape, intrinsic->use));
  }
  set_values(in, definition, body);
  const Value outputs = wrap_outputs(in.vm, in.run.tensors.compute(std::move(definition)));
  in.vm.touch(*outputs.object());  // A loop that makes stages is not idle.
  return outputs;
}

// Reducers.

constexpr std::string_view kReducerSignature = "reducer(expr, axis, where=, init=, *args)";

/// Makes the reducer for terms of these types. They are `is_tuple` if the script gave a list or a tuple of them.
using MakeReducer = llvm::function_ref<te::Reducer(const std::vector<Expr>& terms, bool is_tuple)>;
using Combine = llvm::function_ref<Value(Value, Value)>;

/// A reducer's call: over axes, or else over its arguments, as in `te.max(a, b)`.
Value reduce(Invocation& in, MakeReducer make_reducer, Combine combine_two) {
  if (in["axis"].as<AxisValue>() == nullptr && in["axis"].as_sequence() == nullptr) {
    Value result = in["expr"];
    for (const std::string_view parameter : {"axis", "where", "init"}) {
      if (in.has(parameter)) result = combine_two(result, in[parameter]);
    }
    for (const python::Argument& more : in.args.rest) result = combine_two(result, more.value);
    return result;
  }
  ReductionValue::Whole whole{.reduction = {.origin = in.call.origin}, .terms = to_exprs(in.vm, in["expr"])};
  whole.reduction.axes = reduce_axes_argument(in, "axis");
  check_count(in.vm, whole.reduction.axes.size(), "reduce axes");
  if (whole.terms.empty()) unmodelled(in.vm, "a reduction of no values");
  whole.reduction.reducer = make_reducer(whole.terms, in["expr"].as_sequence() != nullptr);
  if (in.has("where")) whole.reduction.where = to_condition(in.vm, in["where"]);
  if (in.has("init")) whole.reduction.init = to_exprs(in.vm, in["init"]);
  const auto shared = std::make_shared<const ReductionValue::Whole>(std::move(whole));
  Values results;
  for (size_t i = 0; i < shared->terms.size(); ++i) results.emplace_back(in.vm.make<ReductionValue>(shared, i));
  return results.size() == 1 ? results[0] : in.vm.tuple(std::move(results));
}

template <Op Kind>
Value plain_reduce(Invocation& in) {
  const auto make = [&](const std::vector<Expr>& terms, bool is_tuple) {
    if (is_tuple) unmodelled(in.vm, concat(in.name, " of a tuple"));
    return plain_reducer(in.vm, Kind, terms[0].type());
  };
  return reduce(in, make, [&](Value a, Value b) { return wrap(in.vm, combine(in.vm, Kind, a, b)); });
}

te::Reducer user_reducer(Interpreter& vm, Value fcombine, Value fidentity, const std::vector<Expr>& terms,
                         bool is_tuple) {
  te::Reducer reducer;
  Values types;
  for (const Expr& term : terms) {
    reducer.left.emplace_back("x", term.type());
    reducer.right.emplace_back("y", term.type());
    types.push_back(vm.string(to_string(term.type())));
  }
  const auto side = [&](const std::vector<ir::Var>& vars) { return is_tuple ? wrap_all(vm, vars) : wrap(vm, vars[0]); };
  reducer.results = to_exprs(vm, vm.call(fcombine, {side(reducer.left), side(reducer.right)}));
  reducer.identities = to_exprs(vm, vm.call(fidentity, types));
  for (const std::vector<Expr>* given : {&reducer.results, &reducer.identities}) {
    if (given->size() != terms.size()) {
      mistake(vm, "invalid-argument",
              concat("the reducer gives ", count_of(std::ssize(*given), "value"), " for ",
                     count_of(std::ssize(terms), "term")));
    }
    const auto same_type = [](const Expr& a, const Expr& b) { return a.type() == b.type(); };
    if (!std::equal(terms.begin(), terms.end(), given->begin(), same_type)) {
      unmodelled(vm, "a reducer whose types are not those of its terms");
    }
  }
  return reducer;
}

Value comm_reducer(Invocation& in) {
  const Value fcombine = in["fcombine"];
  const Value fidentity = in["fidentity"];
  return in.vm.function("reducer", [=](python::Call& call) {
    return attempt(call.vm, [&] {
      Invocation use(call, kReducerSignature, "reducer");
      const auto make = [&](const std::vector<Expr>& terms, bool is_tuple) {
        return user_reducer(call.vm, fcombine, fidentity, terms, is_tuple);
      };
      return reduce(use, make, [&](Value a, Value b) { return call.vm.call(fcombine, {a, b}); });
    });
  });
}

// Functions.

std::vector<te::Argument> arguments_of(Invocation& in) {
  std::vector<te::Argument> arguments;
  for (const Value item : in.list("ops")) {
    const auto* scalar = known(item).as<ExprValue>();
    if (scalar != nullptr && scalar->expr.is(Op::Var)) {
      arguments.emplace_back(scalar->expr.var());
    } else if (as_tensor(item) == nullptr) {
      in.wrong("ops", item, "tensors and variables");
    } else {
      arguments.emplace_back(*as_tensor(item));
    }
    if (std::count(arguments.begin(), arguments.end(), arguments.back()) > 1) {
      unmodelled(in.vm, "a function with the same argument twice");
    }
  }
  return arguments;
}

void warn_of_ignored(Invocation& in, const te::Reduction& reduction, std::string_view clause, std::string help) {
  if (in.vm.guess().cause != nullptr) return;
  in.run.report({.rule = "ignored-argument",
                 .severity = Severity::Warning,
                 .message = concat("te.create_prim_func ignores the ", quote(clause), " of this reduction"),
                 .origin = reduction.origin,
                 .notes = {{"the function is made here", in.call.origin}},
                 .help = std::move(help)});
}

void check_operation(Invocation& in, const te::Operation& op, const std::vector<te::Argument>& arguments) {
  in.vm.count_steps(kStepsPerOperation);
  if (op.is_placeholder() && std::count(arguments.begin(), arguments.end(), te::Argument(te::Tensor{&op})) == 0) {
    raise(in.vm, "InternalError",
          {.rule = "invalid-argument",
           .message = concat("the placeholder ", quote(op.name), " is read, but is not among the arguments"),
           .origin = in.args.origin("ops"),
           .notes = {{"it is made here", op.origin}},
           .help = "add it to the list"});
  }
  if (!op.is_placeholder() && op.kind != te::OperationKind::Compute) {
    unmodelled(in.vm, "create_prim_func of what te.compute did not make");
  }
  if (te::has_dependent_axes(op)) unmodelled(in.vm, "an axis whose range depends on another");
  if (!op.reduction) return;
  if (op.reduction->where.defined() && !op.reduction->where.is_true()) {
    warn_of_ignored(in, *op.reduction, "where", "choose between the term and the identity with te.if_then_else");
  }
  if (!op.reduction->init.empty() && !ir::equal(op.reduction->init, op.reduction->reducer.identities)) {
    warn_of_ignored(in, *op.reduction, "init", "combine the initial value with the result in a second te.compute");
  }
}

ir::Function make_function(Invocation& in) {
  const std::vector<te::Argument> arguments = arguments_of(in);
  for (const te::Operation* op : te::operations_of(arguments)) check_operation(in, *op, arguments);
  const std::optional<ir::Type> index_type =
      in.has("index_dtype_override") ? std::optional(in.type("index_dtype_override")) : std::nullopt;
  if (index_type && !index_type->is_index()) unmodelled(in.vm, concat("indices of type ", *index_type));
  ir::Function function = te::make_function(arguments, index_type, in.call.origin);
  require_bound(in.run, function);
  function.attrs["global_symbol"] = {ir::string_literal("main")};
  function.attrs[in.run.releases.newest_is_since(24) ? "tirx.noalias" : "tir.noalias"] = {ir::bool_literal(true)};
  return function;
}

Value create_prim_func(Invocation& in) {
  return define_function(in.run, "this function", [&] { return make_function(in); });
}

constexpr std::array kTeBindings = std::to_array<Binding>({
    {"te.placeholder(shape, dtype=, name=)", placeholder},
    {"te.compute(shape, fcompute, name=, tag=, attrs=, varargs_names=)", compute},
    {"te.reduce_axis(dom, name=, thread_tag=, span=)", reduce_axis},
    {"te.thread_axis(dom=, tag=, name=, span=)", thread_axis},
    {"te.sum(expr, axis, where=, init=, *args)", plain_reduce<Op::Add>},
    {"te.min(expr, axis, where=, init=, *args)", plain_reduce<Op::Min>},
    {"te.max(expr, axis, where=, init=, *args)", plain_reduce<Op::Max>},
    {"te.comm_reducer(fcombine, fidentity, name=)", comm_reducer},
    {"te.create_prim_func(ops, index_dtype_override=)", create_prim_func},
});

}  // namespace

std::span<const Binding> te_bindings() { return kTeBindings; }

te::Reducer plain_reducer(Interpreter& vm, ir::Op op, ir::Type type) {
  std::optional<te::Reducer> reducer = te::plain_reducer(op, type);
  if (!reducer) unmodelled(vm, concat("the range of ", type));
  return std::move(*reducer);
}

te::Definition head_of(const Invocation& in, std::string_view fallback) {
  in.vm.count_steps(kStepsPerOperation);
  // A name that is not known changes nothing that is checked, unless the script asks for it.
  const bool is_named = in.args["name"].unknown() == nullptr;
  te::Definition head{.name = is_named ? in.text("name", fallback) : in.target(std::string(fallback)).text,
                      .tag = in.run.tag.empty() ? in.text("tag") : in.run.tag,
                      .origin = in.call.origin};
  set_attributes(in, head);
  return head;
}

}  // namespace heddle::tvm
