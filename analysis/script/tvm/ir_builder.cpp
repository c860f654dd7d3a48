// tvm.tir.ir_builder, with which scripts write the bodies of tensor intrinsics and of external operations.

#include <array>
#include <functional>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/nodes.h"
#include "analysis/script/tvm/te_values.h"

namespace heddle::tvm {
namespace {

using ir::Expr;
using ir::Stmt;

/// Every pass may recurse over statements, so their depth is bounded here.
constexpr size_t kMaxOpenFrames = 128;
constexpr uint64_t kStepsPerEmit = 50;

/// In the order of ir::LoopKind.
constexpr std::array<std::string_view, 4> kBuilderLoopKinds = {"serial", "parallel", "vectorize", "unroll"};

/// Makes a statement around a body.
using Wrap = std::function<Stmt(Stmt)>;

template <class Node>
Wrap around(Node node) {
  return [node = std::move(node)](const Stmt& body) mutable -> Stmt {
    node.body = body;
    return node;
  };
}

class IrBuilder final : public python::Object {
 public:
  std::string type_name() const override { return "IRBuilder"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  void escaped(Interpreter&, Unknown& cause) override { lost_ = &cause; }

  /// Runs a change. If it may not happen, or does not end well, nothing more is known of what is being built.
  Value change(Interpreter& vm, llvm::function_ref<Value()> body) {
    if (Unknown* doubt = vm.touch(*this); doubt != nullptr && lost_ == nullptr) lost_ = doubt;
    if (lost_ != nullptr) return vm.derive(*lost_);
    vm.count_steps(kStepsPerEmit);
    const Value result = attempt(vm, body);
    if (result.unknown() != nullptr) lost_ = result.unknown();
    return result;
  }

  void emit(Stmt stmt) { frames_.back().stmts.push_back(std::move(stmt)); }
  /// What is emitted from here until the frame is closed becomes the body for `wrap`.
  void open(Wrap wrap) {
    if (frames_.size() > kMaxOpenFrames)
      throw LimitExceeded(concat("statements nested more than ", kMaxOpenFrames, " deep"));
    frames_.push_back({std::move(wrap)});
  }
  size_t depth() const { return frames_.size(); }
  void close_to(size_t depth) {
    while (frames_.size() > depth) {
      const Frame frame = std::move(frames_.back());
      frames_.pop_back();
      emit(frame.wrap(ir::sequence(frame.stmts)));
    }
  }
  std::vector<Stmt>& statements() { return frames_.back().stmts; }

 private:
  struct Frame {
    Wrap wrap;
    std::vector<Stmt> stmts;
  };

  std::vector<Frame> frames_{1};
};

/// What `with` takes. Its frame is open from the call that made it.
class Nested final : public python::Object {
 public:
  Nested(IrBuilder& builder, Wrap wrap, Value bound) : builder_(builder), depth_(builder.depth()), bound_(bound) {
    builder.open(std::move(wrap));
  }

  std::string type_name() const override { return "WithScope"; }
  std::optional<Value> enter(Interpreter&) override { return bound_; }
  python::Truth exit(Interpreter& vm, const python::Exception*) override {
    builder_.change(vm, [&] {
      builder_.close_to(depth_);
      return Value();
    });
    return false;
  }

 private:
  IrBuilder& builder_;
  size_t depth_;
  Value bound_;
};

/// A buffer that is read and stored to, by its indices or by one flat index.
class Pointer final : public python::Object {
 public:
  Pointer(IrBuilder& builder, ir::Buffer buffer) : builder_(builder), buffer_(std::move(buffer)) {}

  std::string type_name() const override { return "BufferVar"; }
  void references(Values& out) const override { out.emplace_back(&builder_); }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name == "asobject")
      return method(vm, "asobject()", [this](const Invocation& in) { return wrap(in.vm, buffer_); });
    return name == "dtype" ? vm.string(to_string(buffer_->type)) : opaque_attribute(vm, *this, name);
  }
  std::optional<Value> get_item(Interpreter& vm, Value index) override {
    return attempt(vm, [&] { return wrap(vm, element(vm, index)); });
  }
  bool set_item(Interpreter& vm, Value index, Value value) override {
    builder_.change(vm, [&] {
      const Expr place = element(vm, index);
      const Expr stored = to_expr(vm, value);
      if (stored.type() != place.type()) unmodelled(vm, concat("a store of ", stored.type(), " as ", place.type()));
      builder_.emit(ir::Store{buffer_, {place.operands().begin(), place.operands().end()}, stored, vm.origin()});
      return Value();
    });
    return true;
  }

 private:
  Expr element(Interpreter& vm, Value index) const {
    std::vector<Expr> indices = to_exprs(vm, index);
    if (indices.size() == 1 && buffer_->shape.size() != 1) {
      if (!buffer_->strides.empty()) unmodelled(vm, "a flat index into a buffer with strides");
      indices = unravel(indices[0], buffer_->shape);
    }
    return ir::load(buffer_, indices, vm.origin());
  }

  IrBuilder& builder_;
  ir::Buffer buffer_;
};

Value emit(IrBuilder& self, Invocation& in) {
  self.emit(to_statement(in.vm, in["stmt"]));
  return {};
}

Value for_range(IrBuilder& self, Invocation& in) {
  const std::string kind = in.text(in.has("for_type") ? "for_type" : "kind", "serial");
  const auto* const found = std::find(kBuilderLoopKinds.begin(), kBuilderLoopKinds.end(), kind);
  if (found == kBuilderLoopKinds.end()) {
    mistake(in.vm, "invalid-argument", concat("there is no kind of loop ", quote(kind)), in.args.origin("kind"),
            "the kinds are " + join(kBuilderLoopKinds, ", "));
  }
  const Expr end = to_integer(in.vm, in["end"], "a loop's bound");
  const ir::Range range =
      range_between(to_integer(in.vm, in["begin"], "a loop's bound"), ir::cast(in.type("dtype", end.type()), end));
  const ir::For loop{.var = ir::Var(in.text("name", "i"), range.extent.type(), in.call.origin),
                     .range = range,
                     .kind = static_cast<ir::LoopKind>(found - kBuilderLoopKinds.begin()),
                     .origin = in.call.origin};
  return in.vm.make<Nested>(self, around(loop), wrap(in.vm, loop.var));
}

Value while_loop(IrBuilder& self, Invocation& in) {
  return in.vm.make<Nested>(
      self, around(ir::While{.condition = to_condition(in.vm, in["condition"]), .origin = in.call.origin}), Value());
}

Value if_scope(IrBuilder& self, Invocation& in) {
  const auto branch = [condition = to_condition(in.vm, in["cond"]), origin = in.call.origin](Stmt body) -> Stmt {
    return ir::If{.condition = condition, .then_body = std::move(body), .origin = origin};
  };
  return in.vm.make<Nested>(self, branch, Value());
}

Value else_scope(IrBuilder& self, Invocation& in) {
  const auto* last = self.statements().empty() ? nullptr : self.statements().back().as<ir::If>();
  if (last == nullptr || last->else_body.defined()) {
    mistake(in.vm, "invalid-argument", "else_scope does not follow an if_scope");
  }
  const auto branch = [both = *last](Stmt body) mutable -> Stmt {
    both.else_body = std::move(body);
    return both;
  };
  self.statements().pop_back();
  return in.vm.make<Nested>(self, branch, Value());
}

Value scope_attr(IrBuilder& self, Invocation& in) {
  const std::string key = in.text("attr_key");
  const auto* thread = in["node"].as<AxisValue>();
  if (thread == nullptr || thread->axis.thread.empty() || (key != "thread_extent" && key != "virtual_thread")) {
    self.open(around(ir::Attr{.key = key, .value = in.expr("value"), .origin = in.call.origin}));
    return {};
  }
  // A thread may be launched several times, and each loop needs a variable of its own.
  const ir::Var shared = thread->axis.var;
  const ir::For loop{.var = shared.fresh(),
                     .range = ir::range_to(ir::cast(shared.type(), to_integer(in.vm, in["value"], "an extent"))),
                     .kind = ir::LoopKind::Thread,
                     .thread = thread->axis.thread,
                     .origin = in.call.origin};
  self.open([=](const Stmt& body) { return around(loop)(ir::substitute(body, {{shared, loop.var}})); });
  return {};
}

Value let(IrBuilder& self, Invocation& in) {
  const Expr value = in.expr("value");
  const ir::Var var(in.text("var_name"), value.type(), in.call.origin);
  self.open(around(ir::Let{.var = var, .value = value, .origin = in.call.origin}));
  return wrap(in.vm, var);
}

Value allocate(IrBuilder& self, Invocation& in) {
  const std::string scope = in.text("scope", "global");
  const ir::Buffer buffer({.name = in.text("name", "buf"),
                           .type = in.type("dtype"),
                           .shape = to_extents(in.vm, in["shape"]),
                           .scope = scope.empty() ? "global" : scope,
                           .origin = in.call.origin});
  self.open(around(ir::Allocate{.buffer = buffer, .origin = in.call.origin}));
  return in.vm.make<Pointer>(self, buffer);
}

Value buffer_ptr(IrBuilder& self, Invocation& in) {
  const auto* buffer = in["buf"].as<BufferValue>();
  if (buffer == nullptr) in.wrong("buf", in["buf"], "a buffer");
  return in.vm.make<Pointer>(self, buffer->storage);
}

Value get(IrBuilder& self, Invocation& in) {
  self.close_to(1);
  return wrap(in.vm, ir::sequence(std::exchange(self.statements(), {})));
}

struct Member {
  std::string_view signature;
  Value (*body)(IrBuilder&, Invocation&);
};

constexpr std::array kMembers = std::to_array<Member>({
    {"emit(stmt)", emit},
    {"for_range(begin, end, name=, dtype=, kind=, *, for_type=)", for_range},
    {"while_loop(condition)", while_loop},
    {"if_scope(cond)", if_scope},
    {"else_scope()", else_scope},
    {"new_scope()",
     [](IrBuilder& self, Invocation& in) -> Value { return in.vm.make<Nested>(self, std::identity(), Value()); }},
    {"scope_attr(node, attr_key, value)", scope_attr},
    {"let(var_name, value)", let},
    {"allocate(dtype, shape, name=, *, scope=)", allocate},
    {"buffer_ptr(buf)", buffer_ptr},
    {"likely(expr)", [](IrBuilder&, Invocation& in) { return in["expr"]; }},
    {"get()", get},
});

std::optional<Value> IrBuilder::get_attribute(Interpreter& vm, std::string_view name) {
  for (const Member& member : kMembers) {
    const std::string_view own = member.signature.substr(0, member.signature.find('('));
    if (own != name) continue;
    const auto body = [this, &member, own](python::Call& call) {
      return change(call.vm, [&] {
        Invocation in(call, member.signature, own);
        return member.body(*this, in);
      });
    };
    return vm.function(std::string(name), body, this);
  }
  lost_ = opaque_attribute(vm, *this, name).unknown();
  return lost_;
}

constexpr std::array kIrBuilderBindings = std::to_array<Binding>({
    {"tir.ir_builder.create()", [](Invocation& in) -> Value { return in.vm.make<IrBuilder>(); }},
    {"tir.Evaluate(value, span=)", [](Invocation& in) { return wrap(in.vm, to_statement(in.vm, in["value"])); }},
});

}  // namespace

std::span<const Binding> ir_builder_bindings() { return kIrBuilderBindings; }

}  // namespace heddle::tvm
