#include "codegen/cuda/matrices.h"

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "codegen/error.h"

namespace heddle::codegen::cuda {
namespace {

using lower::MatrixOp;
using lower::Place;
using Kind = MatrixOp::Kind;

bool is_accumulator(const ir::Buffer& buffer) { return buffer->scope.starts_with("wmma.accumulator"); }

int fragment_size(const ir::Buffer& buffer, const std::array<int, 3>& shape) {
  const auto [rows, columns] = lower::fragment_shape(buffer, shape);
  return rows * columns;
}

std::string_view layout_name(bool transposed) { return transposed ? "col_major" : "row_major"; }

/// The operands of an `asm` statement, which are numbered as they are added.
class Operands {
 public:
  std::string add(std::string_view constraint, std::string_view value) {
    (constraint.size() > 1 ? outputs_ : inputs_).push_back(concat('"', constraint, "\"(", value, ')'));
    return concat('%', outputs_.size() + inputs_.size() - 1);
  }

  /// Adds `count` elements of `array`, and gives them as a PTX vector.
  std::string add(std::string_view constraint, std::string_view array, int count) {
    std::vector<std::string> numbers;
    for (int i = 0; i < count; ++i) numbers.push_back(add(constraint, concat(array, '[', i, ']')));
    return concat('{', join(numbers, ", "), '}');
  }

  std::string lists() const { return concat("\n      : ", join(outputs_, ", "), "\n      : ", join(inputs_, ", ")); }

 private:
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

std::string ptx_name(ir::Type type) {
  if (type == ir::kBFloat16) return "bf16";
  return concat(type.is_float() ? 'f' : type.kind == ir::TypeKind::Int ? 's' : 'u', int{type.bits});
}

std::string ldmatrix_function(const std::string& name, int count, bool transposed) {
  Operands operands;
  const std::string d = operands.add("=r", "d", count);
  const std::string row = operands.add("r", "(unsigned)__cvta_generic_to_shared(row)");
  return concat("static __device__ __forceinline__ void ", name, "(unsigned* d, const void* row) {\n",
                "  asm volatile(\"ldmatrix.sync.aligned.m8n8.x", count, transposed ? ".trans" : "", ".shared.b16 ", d,
                ", [", row, "];\"", operands.lists(), "\n      : \"memory\");\n}\n");
}

std::string mma_function(const std::string& name, int depth, ir::Type left, ir::Type right, ir::Type output) {
  const bool is_float = output == ir::kFloat32;
  Operands operands;
  const std::string d = operands.add(is_float ? "+f" : "+r", "d", output.bytes());
  const std::string a = operands.add("r", "a", depth * left.bytes() / 8);
  const std::string b = operands.add("r", "b", depth * right.bytes() / 16);
  return concat("static __device__ __forceinline__ void ", name, '(', is_float ? "float" : "unsigned",
                "* d, const unsigned* a, const unsigned* b) {\n  asm volatile(\"mma.sync.aligned.m16n8k", depth,
                ".row.col.", join(std::array{output, left, right, output}, ".", ptx_name), " \"\n      \"",
                join(std::array{d, a, b, d}, ", "), ";\"", operands.lists(), ");\n}\n");
}

}  // namespace

MatrixWriter::MatrixWriter(const ir::Stmt& body, Syntax& syntax, ExprWriter& exprs) : syntax_(syntax), exprs_(exprs) {
  ir::walk_exprs(body, [&](const ir::Expr& expr) {
    const std::optional<MatrixOp> op = lower::as_matrix_op(expr);
    if (!op) return;
    for (const Place& place : op->places) forms_[place.buffer].shape = op->shape;
    if (op->kind == Kind::Load) forms_[op->places[0].buffer].transposed = op->transposed;
  });
}

std::string MatrixWriter::declaration(const ir::Buffer& buffer) {
  const std::string name = exprs_.declare(buffer);
  const auto form = forms_.find(buffer);
  if (form == forms_.end()) return concat("// No call uses ", name, '.');
  const auto& [shape, transposed] = form->second;
  const bool is_a = buffer->scope.starts_with("wmma.matrix_a");
  const std::string use = is_accumulator(buffer) ? "accumulator" : concat("matrix_", is_a ? 'a' : 'b');
  return concat(syntax_.wmma("fragment"), '<', syntax_.wmma(use), ", ", join(shape, ", "), ", ",
                syntax_.type(buffer->type), is_accumulator(buffer) ? "" : ", " + syntax_.wmma(layout_name(transposed)),
                "> ", name, '[', floor_div(buffer->shape[0], fragment_size(buffer, shape)), "];");
}

std::string MatrixWriter::fragment(const Place& place, const MatrixOp& op) {
  const ir::Expr number = arith::simplify(floor_div(place.index, fragment_size(place.buffer, op.shape)), exprs_.facts);
  return exprs_.element(place.buffer, exprs_.unwidened(number));
}

std::string MatrixWriter::address(const Place& place) {
  return '&' + exprs_.element(place.buffer, exprs_.scalar(place.index));
}

/// CUDA C++ has no name for these, so each gets a function around its PTX.
std::string MatrixWriter::on_registers(const MatrixOp& op) {
  const std::vector<Place>& places = op.places;
  const ir::Type output = places[0].buffer->type;
  const std::string result = (output == ir::kFloat32 ? "" : "(unsigned*)") + address(places[0]);
  if (op.kind == Kind::LoadRegisters) {
    const int count = op.shape[0] / 8;
    const std::string name = concat("heddle_ldmatrix_x", count, op.transposed ? "_trans" : "");
    syntax_.define(ldmatrix_function(name, count, op.transposed));
    return concat(name, '(', result, ", ", address(places[1]), ");");
  }
  if (places[3].buffer != places[0].buffer || !equal(places[3].index, places[0].index)) {
    unsupported("there is no code for an mma that does not add in place", exprs_.origin);
  }
  const ir::Type left = places[1].buffer->type;
  const ir::Type right = places[2].buffer->type;
  const std::string name =
      concat("heddle_mma_k", op.shape[2], '_', join(std::array{left, right, output}, "_", ptx_name));
  syntax_.define(mma_function(name, op.shape[2], left, right, output));
  return concat(name, '(', result, ", (unsigned*)", address(places[1]), ", (unsigned*)", address(places[2]), ");");
}

std::string MatrixWriter::statement(const MatrixOp& op) {
  if (op.kind > Kind::Multiply) return on_registers(op);
  const auto call = [&](std::string_view name, const std::vector<std::string>& arguments) {
    return concat(syntax_.wmma(name), '(', join(arguments, ", "), ");");
  };
  const std::vector<Place>& places = op.places;
  if (op.kind == Kind::Fill) return call("fill_fragment", {fragment(places[0], op), exprs_.scalar(op.value).text});
  if (op.kind == Kind::Multiply) {
    std::vector<std::string> fragments;
    for (const Place& place : places) fragments.push_back(fragment(place, op));
    return call("mma_sync", fragments);
  }
  const bool loads = op.kind == Kind::Load;
  std::vector<std::string> arguments{loads ? fragment(places[0], op) : address(places[0]),
                                     loads ? address(places[1]) : fragment(places[1], op),
                                     exprs_.unwidened(op.value).text};
  if (is_accumulator(places[loads ? 0 : 1].buffer)) {
    arguments.push_back(syntax_.wmma(concat("mem_", layout_name(op.transposed))));
  }
  return call(loads ? "load_matrix_sync" : "store_matrix_sync", arguments);
}

}  // namespace heddle::codegen::cuda
