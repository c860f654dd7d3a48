#include "analysis/ir/expr.h"

#include <algorithm>
#include <bit>

#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/node.h"

namespace heddle::ir {
namespace {

struct NamedNode : ExprNode {
  std::string name;
};

struct AccessNode : ExprNode {
  Buffer buffer;
};

uint64_t mix(uint64_t hash, uint64_t value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15ULL; }

uint64_t hash_of(std::string_view text) {
  uint64_t hash = 0;
  for (const char character : text) hash = mix(hash, static_cast<unsigned char>(character));
  return hash;
}

/// Fills in what all nodes have. `payload` is the hash of the rest.
Expr finish(std::unique_ptr<ExprNode> node, Op op, Type type, std::span<const Expr> operands, Origin origin,
            uint64_t payload) {
  node->op = op;
  node->type = type;
  node->origin = origin;
  node->operands.append(operands.begin(), operands.end());
  node->hash = mix(mix(static_cast<uint64_t>(op) + 1, payload), type.bits + (uint64_t{type.lanes} << 8));
  if (op == Op::Var) node->variables = filter_of(node.get());
  uint64_t size = 1;
  for (const Expr& operand : operands) {
    node->hash = mix(node->hash, operand.hash());
    node->depth = std::max(node->depth, operand.node()->depth + 1);
    node->variables |= operand.variables();
    node->buffers |= operand.buffers();
    size += operand.size();
  }
  if (node->depth > kMaxExprDepth) throw LimitExceeded(concat("an expression is over ", kMaxExprDepth, " levels deep"));
  if (size > kMaxExprSize) throw LimitExceeded(concat("an expression has over ", kMaxExprSize, " operations"));
  node->size = static_cast<uint32_t>(size);
  return Expr(node.release());
}

}  // namespace

Expr make_node(Op op, Type type, std::span<const Expr> operands, Origin origin) {
  return finish(std::make_unique<ExprNode>(), op, type, operands, origin, 0);
}

Expr make_literal(Op op, Type type, int64_t bits) {
  auto node = std::make_unique<ExprNode>();
  node->bits = bits;
  return finish(std::move(node), op, type, {}, {}, static_cast<uint64_t>(bits));
}

Expr make_named(Op op, Type type, std::string name, std::span<const Expr> operands, Origin origin) {
  const uint64_t payload = hash_of(name);
  auto node = std::make_unique<NamedNode>();
  node->name = std::move(name);
  return finish(std::move(node), op, type, operands, origin, payload);
}

Expr make_access(Op op, Type type, Buffer buffer, std::span<const Expr> indices, Origin origin) {
  const uint64_t payload = hash_of(buffer->name);
  auto node = std::make_unique<AccessNode>();
  node->buffers = buffer.filter();
  node->buffer = std::move(buffer);
  return finish(std::move(node), op, type, indices, origin, payload);
}

Buffer::Node::~Node() = default;

Buffer::Buffer(BufferInfo info) : node_(llvm::makeIntrusiveRefCnt<Node>(std::move(info))) {
  node_->declared = filter();
  const auto add = [&](const Expr& expr) { node_->declared |= expr.defined() ? expr.buffers() : 0; };
  std::for_each(node_->shape.begin(), node_->shape.end(), add);
  std::for_each(node_->strides.begin(), node_->strides.end(), add);
  add(node_->elem_offset);
}

Expr Expr::literal(int64_t value) { return make_literal(Op::Int, kInt32.holds(value) ? kInt32 : kInt64, value); }

double Expr::float_value() const { return std::bit_cast<double>(node_->bits); }
const std::string& Expr::name() const { return static_cast<const NamedNode&>(*node_).name; }
const Buffer& Expr::buffer() const { return static_cast<const AccessNode&>(*node_).buffer; }

Var::Var(std::string name, Type type, Origin origin) : Expr(make_named(Op::Var, type, std::move(name), {}, origin)) {}

bool equal(const Expr& a, const Expr& b) {
  if (a.same(b)) return true;
  if (!a.defined() || !b.defined() || a.hash() != b.hash() || a.op() != b.op() || a.type() != b.type()) return false;
  switch (a.op()) {
    case Op::Var:
      return false;
    case Op::Int:
    case Op::Float:
      return a.node()->bits == b.node()->bits;
    case Op::String:
    case Op::Call:
      return a.name() == b.name() && equal(a.operands(), b.operands());
    case Op::Load:
    case Op::Pointer:
      return a.buffer() == b.buffer() && equal(a.operands(), b.operands());
    default:
      return equal(a.operands(), b.operands());
  }
}

bool equal(std::span<const Expr> a, std::span<const Expr> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), ExprEqual());
}

}  // namespace heddle::ir
