#include "tests/analysis/lower/support.h"

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/speed_passes.h"

namespace heddle::lower::test {

namespace {

std::string shape_of(const Buffer& buffer) { return join(buffer->shape, " x "); }

std::string braced(const std::string& head, const Stmt& body) { return concat(head, " { ", outline(body), " }"); }

std::string skeleton(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return store->buffer->name;
  if (stmt.kind() == StmtKind::Barrier) return "|";
  std::vector<std::string> parts;
  for_each_child(stmt, [&](const Stmt& child) { parts.push_back(skeleton(child)); });
  const bool is_control = stmt.kind() == StmtKind::For || stmt.kind() == StmtKind::If || stmt.kind() == StmtKind::While;
  return is_control ? concat("{ ", join(parts, " "), " }") : join(parts, " ");
}

std::string show_only_kernel(const Lowered& lowered, std::string (*show)(const Stmt&)) {
  if (!lowered.program)
    return join(lowered.diagnostics, "; ", [](const Diagnostic& finding) { return finding.message; });
  const std::vector<Kernel>& kernels = lowered.program->kernels;
  return kernels.size() == 1 ? show(kernels[0].body) : count_of(std::ssize(kernels), "kernel");
}

}  // namespace

Array::Array(std::string name, std::vector<Expr> shape, std::string scope, Type type)
    : Buffer({.name = std::move(name), .type = type, .shape = std::move(shape), .scope = std::move(scope)}) {}

Stmt set(const Expr& element, const Expr& value) {
  return Store{element.buffer(), {element.operands().begin(), element.operands().end()}, cast(element.type(), value)};
}

Stmt loop(const Var& var, const Expr& extent, const Stmts& body, LoopKind kind) {
  return For{.var = var, .range = range_to(extent), .kind = kind, .body = sequence(body)};
}

Stmt bound(const Var& var, const Expr& extent, const std::string& axis, const Stmts& body) {
  return For{.var = var, .range = range_to(extent), .kind = LoopKind::Thread, .thread = axis, .body = sequence(body)};
}

Stmt when(const Expr& condition, const Stmts& body) { return If{condition, sequence(body)}; }

Stmt where(const Expr& predicate, const Stmts& body) {
  return Block{.label = Label("guarded"), .predicate = predicate, .body = sequence(body)};
}

Stmt reduce(const Expr& element, Op op, const Expr& term, const Expr& index, const Expr& extent,
            const Expr& predicate) {
  Block block{.label = Label("fold"),
              .iters = {{Var("r"), IterKind::Reduce, range_to(extent), index}},
              .predicate = predicate,
              .writes = {point_region(element.buffer(), element.operands())},
              .init = set(element, 0),
              .body = set(element, binary(op, element, term))};
  return block;
}

Lowered lowered(const std::vector<Buffer>& arguments, const std::vector<Buffer>& allocations, const Stmts& body,
                Release release) {
  Function function{
      .name = "main",
      .body = Block{.label = Label("root"), .allocations = Allocations(allocations), .body = sequence(body)}};
  for (const Buffer& buffer : arguments) function.params.push_back({Var(buffer->name, kHandle), buffer});
  arith::Prover prover;
  return lower(function, prover, release);
}

std::string outline(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return concat(load(store->buffer, store->indices), " = ", store->value);
  if (const auto* seq = stmt.as<Seq>()) return join(seq->stmts, "; ", outline);
  if (const auto* let = stmt.as<Let>())
    return concat("let ", let->var.name(), " = ", let->value, "; ", outline(let->body));
  if (const auto* allocate = stmt.as<Allocate>()) {
    return concat("new ", allocate->buffer->name, "[", shape_of(allocate->buffer), "]; ", outline(allocate->body));
  }
  if (const auto* inner = stmt.as<For>()) {
    const char* word = inner->kind == LoopKind::Unrolled ? "unroll " : "for ";
    return braced(concat(word, inner->var.name(), " < ", inner->range.extent), inner->body);
  }
  if (const auto* branch = stmt.as<If>()) {
    const std::string taken = braced(concat("if ", branch->condition), branch->then_body);
    return branch->else_body.defined() ? braced(taken + " else", branch->else_body) : taken;
  }
  if (const If* branch = as_shortcut(stmt)) return "shortcut " + outline(*branch);
  return stmt.kind() == StmtKind::Barrier ? "barrier" : "other";
}

std::string body_of(const Lowered& lowered) { return show_only_kernel(lowered, outline); }

std::string skeleton_of(const Lowered& lowered) { return show_only_kernel(lowered, skeleton); }

std::vector<std::string> findings_of(const Lowered& lowered) {
  std::vector<std::string> findings;
  for (const Diagnostic& finding : lowered.diagnostics)
    findings.push_back(concat(name_of(finding.severity), " ", finding.rule));
  EXPECT_EQ(findings.empty(), lowered.program.has_value());
  return findings;
}

std::string placed_shape(const Lowered& lowered, const std::string& name) {
  std::string shape = "not allocated";
  walk(lowered.placed.value_or(Function{}).body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && allocate->buffer->name == name) shape = shape_of(allocate->buffer);
  });
  return shape;
}

}  // namespace heddle::lower::test
