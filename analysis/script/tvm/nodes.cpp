#include "analysis/script/tvm/nodes.h"

#include <array>

#include "analysis/ir/intrinsic.h"
#include "analysis/schedule/site.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/expression.h"

namespace heddle::tvm {
namespace {

/// TVM's numbers for the kinds of iterator, in the order of IterKind, and for a thread's index.
constexpr std::array<int64_t, 4> kIterTypeCodes = {0, 2, 3, 4};
constexpr int64_t kThreadIndex = 1;

/// TVM's names for the kinds of statement, in the order of StmtKind.
constexpr std::array<std::string_view, 12> kStmtNames = {"For",      "Block",      "BufferStore", "IfThenElse",
                                                         "SeqStmt",  "LetStmt",    "Allocate",    "While",
                                                         "Evaluate", "AssertStmt", "AttrStmt",    "Evaluate"};

/// An object of TVM's that several Python values may stand for. `==` and `same_as` ask whether they do.
class Reference : public python::Object {
 public:
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) final {
    if (const std::optional<Value> value = member(vm, name)) return value;
    if (name != "same_as") return opaque_attribute(vm, *this, name);
    return vm.function("same_as", [this](python::Call& call) {
      return attempt(call.vm,
                     [&] { return Value::boolean(is(Invocation(call, "same_as(other)", "same_as")["other"])); });
    });
  }
  std::optional<Value> compare(Interpreter&, python::CompareOp op, Value other) final {
    if (op != python::CompareOp::Eq && op != python::CompareOp::NotEq) return {};
    return Value::boolean(is(other) == (op == python::CompareOp::Eq));
  }
  std::optional<std::string> key(Interpreter&) final { return {}; }

 private:
  virtual std::optional<Value> member(Interpreter& vm, std::string_view name) = 0;
  virtual bool is(Value other) const = 0;
};

/// A statement, whose parts become values as they are read.
class Node final : public Reference {
 public:
  /// A block has two faces: itself, and the BlockRealize around it, which is what other statements hold.
  enum class Face : uint8_t { Itself, Held };

  Node(ir::Stmt statement, Face face)
      : stmt(std::move(statement)), is_realize_(face == Face::Held && stmt.as<ir::Block>() != nullptr) {}

  std::string type_name() const override {
    return is_realize_ ? "BlockRealize" : std::string(kStmtNames.at(static_cast<size_t>(stmt.kind())));
  }
  std::optional<Values> elements(Interpreter& vm) override {
    if (stmt.as<ir::Seq>() == nullptr) return {};
    Values items;
    for (const ir::Stmt& item : stmt.as<ir::Seq>()->stmts) items.push_back(held(vm, item));
    return items;
  }
  std::optional<Value> get_item(Interpreter& vm, Value index) override {
    const std::optional<Values> items = elements(vm);
    return items ? std::optional(python::get_item(vm, vm.list(*items), index)) : std::nullopt;
  }

  const ir::Stmt stmt;

 private:
  static Value held(Interpreter& vm, const ir::Stmt& part) { return part.defined() ? wrap(vm, part) : Value(); }

  static Record::Fields fields_of(Interpreter& vm, const ir::For& loop) {
    Value thread;
    if (loop.kind == ir::LoopKind::Thread) {
      thread = vm.make<Record>("IterVar", Record::Fields{{"thread_tag", vm.string(loop.thread)},
                                                         {"iter_type", Value::integer(kThreadIndex)}});
    }
    return {{"loop_var", wrap(vm, loop.var)},
            {"min", wrap(vm, loop.range.min)},
            {"extent", wrap(vm, loop.range.extent)},
            {"kind", Value::integer(static_cast<int64_t>(loop.kind))},
            {"thread_binding", thread},
            {"annotations", from_attributes(vm, loop.annotations)},
            {"body", held(vm, loop.body)}};
  }

  Record::Fields fields_of(Interpreter& vm, const ir::Block& block) const {
    Values iters;
    for (const ir::BlockIter& iter : block.iters) {
      const Value type = Value::integer(kIterTypeCodes.at(static_cast<size_t>(iter.kind)));
      iters.push_back(
          is_realize_ ? wrap(vm, iter.value)
                      : vm.make<Record>("IterVar", Record::Fields{{"var", wrap(vm, iter.var)},
                                                                  {"dom", wrap(vm, iter.domain)},
                                                                  {"iter_type", type},
                                                                  {"DataPar", Value::integer(kIterTypeCodes[0])},
                                                                  {"CommReduce", Value::integer(kIterTypeCodes[1])}}));
    }
    if (is_realize_) {
      return {{"block", vm.make<Node>(stmt, Face::Itself)},
              {"iter_values", vm.list(std::move(iters))},
              {"predicate", wrap(vm, ir::predicate_of(block))}};
    }
    Values matches;
    for (const ir::Match& match : block.matches) {
      matches.emplace_back(vm.make<Record>(
          "MatchBufferRegion", Record::Fields{{"buffer", wrap(vm, match.buffer)}, {"source", wrap(vm, match.source)}}));
    }
    return {{"name_hint", vm.string(block.label.name())},
            {"iter_vars", vm.list(std::move(iters))},
            {"reads", wrap_all(vm, block.reads)},
            {"writes", wrap_all(vm, block.writes)},
            {"alloc_buffers", wrap_all(vm, std::vector(block.allocations.begin(), block.allocations.end()))},
            {"match_buffers", vm.list(std::move(matches))},
            {"annotations", from_attributes(vm, block.annotations)},
            {"init", held(vm, block.init)},
            {"body", held(vm, block.body)}};
  }

  Record::Fields fields(Interpreter& vm) {
    if (const auto* loop = stmt.as<ir::For>()) return fields_of(vm, *loop);
    if (const auto* block = stmt.as<ir::Block>()) return fields_of(vm, *block);
    if (const auto* store = stmt.as<ir::Store>()) {
      return {{"buffer", wrap(vm, store->buffer)},
              {"indices", wrap_all(vm, store->indices)},
              {"value", wrap(vm, store->value)}};
    }
    if (const auto* branch = stmt.as<ir::If>()) {
      return {{"condition", wrap(vm, branch->condition)},
              {"then_case", held(vm, branch->then_body)},
              {"else_case", held(vm, branch->else_body)}};
    }
    if (std::optional<Values> items = elements(vm)) return {{"seq", vm.list(std::move(*items))}};
    return {};
  }

  std::optional<Value> member(Interpreter& vm, std::string_view name) override {
    for (const auto& [field, value] : fields(vm)) {
      if (field == name) return value;
    }
    return {};
  }

  bool is(Value other) const override {
    const auto* node = other.as<Node>();
    return node != nullptr && node->stmt.same(stmt) && node->is_realize_ == is_realize_;
  }

  bool is_realize_;
};

bool is_block_or_loop(const ir::Stmt& stmt) { return stmt.as<ir::Block>() != nullptr || stmt.as<ir::For>() != nullptr; }

/// Whether both are states of one block or one loop.
bool same_identity(const ir::Stmt& a, const ir::Stmt& b) {
  if (a.kind() != b.kind() || !is_block_or_loop(a)) return false;
  if (const auto* loop = a.as<ir::For>()) return loop->var == b.as<ir::For>()->var;
  return a.as<ir::Block>()->label == b.as<ir::Block>()->label;
}

/// A StmtSRef: a block or a loop of one schedule, which it follows through later steps.
class SRef final : public Reference {
 public:
  SRef(ScheduleValue& owner, ir::Stmt stmt) : owner_(owner), stmt_(std::move(stmt)) {}

  std::string type_name() const override { return "StmtSRef"; }

  /// Where it is now; empty if it is gone.
  ir::Path path() const {
    for (const ir::Function& function : owner_.state.module().functions) {
      ir::Path found = ir::find_path(function.body, [&](const ir::Stmt& stmt) { return same_identity(stmt, stmt_); });
      if (!found.empty()) return found;
    }
    return {};
  }

  std::optional<Value> member(Interpreter& vm, std::string_view name) override {
    if (Unknown* cause = owner_.stopped_by()) return vm.derive(*cause);
    const ir::Path steps = path();
    if (name == "stmt") return steps.empty() ? Value() : vm.make<Node>(steps.back(), Node::Face::Itself);
    if (steps.empty()) return {};
    if (name == "parent") {
      const auto parent = std::find_if(steps.rbegin() + 1, steps.rend(), is_block_or_loop);
      return parent == steps.rend() ? Value() : vm.make<SRef>(owner_, *parent);
    }
    if (name != "seq_index") return {};
    if (steps.size() < 2 || steps[steps.size() - 2].as<ir::Seq>() == nullptr) return Value::integer(-1);
    return Value::integer(static_cast<int64_t>(schedule::position_at(steps, steps.size() - 2)));
  }

 private:
  bool is(Value other) const override {
    const auto* sref = other.as<SRef>();
    return sref != nullptr && &sref->owner_ == &owner_ && same_identity(sref->stmt_, stmt_);
  }

  ScheduleValue& owner_;
  ir::Stmt stmt_;
};

ir::Stmt statement(const ScheduleCall& in, std::string_view parameter) {
  return std::visit([&](const auto& handle) { return schedule::get(in.schedule, in.origin, handle); },
                    in.handle(parameter, in[parameter]));
}

}  // namespace

Value wrap(Interpreter& vm, const ir::Stmt& stmt) { return vm.make<Node>(stmt, Node::Face::Held); }

const ir::Stmt* statement_of(Value value) {
  const auto* node = value.as<Node>();
  return node != nullptr ? &node->stmt : nullptr;
}

ir::Stmt to_statement(Interpreter& vm, Value value) {
  if (const ir::Stmt* stmt = statement_of(value)) return *stmt;
  const ir::Expr expr = to_expr(vm, value);
  if (!expr.is(ir::Op::Call)) return ir::has_effects(expr) ? ir::Evaluate{expr, vm.origin()} : ir::sequence({});
  const bool is_barrier =
      expr.name() == "tvm_storage_sync" && expr.operands().size() == 1 && expr[0].is(ir::Op::String);
  return is_barrier ? ir::Stmt(ir::Barrier{expr[0].name(), expr.origin()}) : ir::Evaluate{expr, expr.origin()};
}

Value get_node(ScheduleCall& in) {
  const Value value = in["rand_var_or_sref"];
  if (value.is_int()) return value;
  if (const auto* sampled = value.as<ExprValue>()) {
    const std::optional<int64_t> number = sampled->expr.as_int();
    return number ? Value::integer(*number) : value;
  }
  if (auto* sref = value.as<SRef>()) return sref->member(in.vm, "stmt").value_or(Value());
  return in.vm.make<Node>(statement(in, "rand_var_or_sref"), Node::Face::Itself);
}

Value get_sref(ScheduleCall& in) {
  const Value value = in["rand_var_or_stmt"];
  if (const ir::Stmt* stmt = statement_of(value)) return in.vm.make<SRef>(in.self, *stmt);
  if (value.as<LocationValue>() != nullptr) unmodelled(in.vm, "the StmtSRef of a place that is no loop");
  return in.vm.make<SRef>(in.self, statement(in, "rand_var_or_stmt"));
}

}  // namespace heddle::tvm
