#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/ir/stmt.h"
#include "analysis/lower/warp_ops.h"
#include "codegen/sim/assembler.h"
#include "codegen/sim/compile.h"

namespace heddle::codegen::sim {

/// What stands behind compile.h. Its parts are in expressions.cpp, buffers.cpp, statements.cpp, loops.cpp and
/// warp_calls.cpp.
class Compiler {
 public:
  enum class Subject : uint8_t { Kernel, Function, Placed };

  struct Options {
    Subject subject = Subject::Kernel;
    Rounding rounding = Rounding::Exact;
    bool is_watched = false;
    const std::vector<WitnessValue>* sample = nullptr;
  };

  Compiler(const Options& options, const Bindings& bindings, Origin origin);

  /// A block's or thread's index, which whoever runs the code sets.
  Register declare_index(const ir::Var& var, std::string name, int64_t extent);
  /// The same for a thread's place in its warp.
  Register declare_lane();
  void declare_buffer(const ir::Buffer& buffer, bool is_private);
  Code finish(const ir::Stmt& body) &&;

 private:
  using Lanes = std::vector<Value>;

  /// How a buffer's indices reach memory. Its offset and strides count the buffer's elements, which may be vectors.
  struct View {
    Register pointer = 0;
    int64_t scalars = 0;  ///< In all of the memory.
    Value offset;
    std::vector<Value> shape;
    std::vector<Value> strides;
  };

  /// A block or thread axis of the kernel that a placed function has come to.
  struct Axis {
    Value extent;                ///< Of its first loop, which is what is launched.
    std::optional<Value> index;  ///< Inside one of its loops.
  };

  // Expressions.
  Lanes lanes(const ir::Expr& expr);
  Lanes lanes_of(const ir::Expr& expr);
  Value scalar(const ir::Expr& expr) { return lanes(expr).front(); }
  /// The same, where overflow of int32 or int64 is a fault or else wraps.
  Lanes lanes(const ir::Expr& expr, bool checked);
  Value index(const ir::Expr& expr) { return lanes(expr, true).front(); }
  Value lane(const ir::Expr& expr, std::span<const Value> operands, int number);
  Lanes choice(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b);
  Lanes extern_call(const ir::Expr& expr);
  Value literal(Scalar value, ir::Type type);
  Value apply(Operation operation, ir::Type type, ir::Type source, std::span<const Value> operands);
  Value test(ir::Op op, ir::Type type, const Value& a, const Value& b);
  Value float_arithmetic(ir::Op op, ir::Type type, const Value& a, const Value& b);
  Value integer_arithmetic(ir::Op op, const ir::Expr& expr, const Value& a, const Value& b);
  Value narrow(Value value, ir::Type type);
  /// `value`, but off by one place if the rounding is `least` or looser.
  Value jittered(const Value& value, ir::Type type, Rounding least);
  /// The result of an intrinsic, jittered if a GPU's may differ.
  Value result_of_call(std::string_view name, const Value& result, ir::Type type);

  // Buffers.
  const View& view_of(const ir::Buffer& buffer) const;
  void match(const ir::Match& match);
  /// A load or store for each lane, complete but for its `to`.
  std::vector<Instruction> accesses(const ir::Buffer& buffer, std::span<const ir::Expr> indices, bool stores);
  void check_index(const ir::Buffer& buffer, size_t axis, const Value& index);
  void check_offset(const ir::Buffer& buffer, std::span<const ir::Expr> indices, const Value& offset);
  void check_alignment(const ir::Buffer& buffer, const Lanes& index);
  Lanes load(const ir::Expr& expr);
  void store(const ir::Store& store);
  /// Does the store by an Accumulate for each lane, if it is one: that is what products of matrices spend their time
  /// on.
  bool accumulate(const ir::Store& store);
  /// The instruction that names a factor of an Accumulate into `sum`, for each lane.
  std::vector<Instruction> factors(const ir::Expr& expr, const ir::Buffer& sum);

  // Statements.
  void statement(const ir::Stmt& stmt);
  void block(const ir::Block& block);
  void barrier(const ir::Barrier& barrier);
  void guarded(const Value& condition, llvm::function_ref<void()> then_body,
               llvm::function_ref<void()> else_body = nullptr);
  /// For a condition or a let, whose overflow is a fault unless it depends on data.
  Lanes control(const ir::Expr& expr);

  /// Tells shadow memory that the way through the statements depends on `value`.
  void decide(const Value& value);

  // Loops.
  void loop(const ir::For& loop);
  void join_axis(const ir::For& loop, const Value& extent, bool is_idle);
  void iterate(const ir::For& loop, const Value& first, const Value& extent);
  void iteration(const ir::For& loop, const Value& value);
  /// The iterations that a sample runs.
  Lanes picks(const ir::For& loop, const Value& first, const Value& last);
  void repeat(const ir::While& loop);

  // Calls that the lanes of a warp make together.
  Value exchange(const lower::LaneOp& op, ir::Type type);
  Value checked_slot(const lower::CheckedSlot& checked);
  void matrix(const lower::MatrixOp& op);
  void multiply_registers(const lower::MatrixOp& op);
  /// The lanes that share a `warp` buffer are a row of threadIdx.x, which must be a group that can shuffle.
  void check_row(const ir::Buffer& buffer);
  void require_width(const Value& width, const std::string& shuffle);
  void require_aligned(const ir::Expr& elements, const ir::Buffer& buffer, std::string_view what, int bytes);

  uint32_t site(std::string_view rule, std::function<std::string(int64_t)> describe);
  void require(const Value& condition, uint32_t site, const Value& shown = Value::of(0));

  Options options_;
  Assembler assembler_;
  std::unordered_map<ir::Var, Lanes> values_;
  std::unordered_map<ir::Buffer, View> views_;
  std::vector<std::pair<std::string, Register>> witness_;
  std::map<std::string, Axis> axes_;
  ir::Var lane_{"lane"};
  Origin origin_;
  bool checked_ = true;
};

}  // namespace heddle::codegen::sim
