#include "analysis/script/tvm/tensor_intrinsics.h"

#include <array>

#include "analysis/access/register_calls.h"
#include "analysis/base/suggest.h"
#include "analysis/base/text.h"
#include "analysis/schedule/instructions.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/program.h"
#include "analysis/script/tvm/spellings.h"

namespace heddle::tvm {
namespace {

using schedule::abbreviation;
using schedule::builtin_intrinsics;
using schedule::BuiltinIntrinsic;
using schedule::Tile;

/// Indices as a tuple, of Python's integers where they are constant.
Value to_indices(Interpreter& vm, const std::array<ir::Expr, 2>& indices) {
  Values values;
  for (const ir::Expr& index : indices)
    values.push_back(index.as_int() ? Value::integer(*index.as_int()) : wrap(vm, index));
  return vm.tuple(std::move(values));
}

template <int Rows, int Columns>
Value to_warp(Invocation& in) {
  return to_indices(in.vm, access::lane_and_slot(Rows, Columns, in.expr("i"), in.expr("j")));
}

Value from_warp(Invocation& in) {
  return to_indices(in.vm, access::row_and_column(in.expr("thread_id"), in.expr("local_id")));
}

Value group(Interpreter& vm, const std::array<std::string, 5>& names) {
  static constexpr std::array kRoles = {"init", "load_a", "load_b", "compute", "store"};
  python::Dict* result = vm.dict();
  for (size_t i = 0; i < names.size(); ++i) result->insert(vm, vm.string(kRoles.at(i)), vm.string(names.at(i)));
  return result;
}

/// `load_scope` is what follows the names of the loads.
Value wmma_group(Invocation& in, const std::string& load_scope) {
  const std::string input = abbreviation(in.type("in_dtype"), true);
  const std::string output = abbreviation(in.type("out_dtype"), true);
  const std::string_view transposed = in.flag("trans_b", false) ? "_trans" : "";
  const auto name = [](std::string_view verb, const auto&... rest) {
    return concat("wmma_", verb, "_16x16x16_", rest...);
  };
  return group(in.vm,
               {name("fill", output), name("load", input, "_a", load_scope),
                name("load", input, "_b", transposed, load_scope), name("sync", input, input, output, transposed),
                name("store", output, "_", abbreviation(in.text("store_scope")))});
}

/// Up to TVM 0.11 it takes no scope for the loads.
Value get_wmma_group(Invocation& any) {
  const bool is_old = any.call.values().size() == 4;
  use_spelling(any.run,
               {is_old ? "get_wmma_intrin_group without load_scope" : "get_wmma_intrin_group with load_scope",
                is_old ? Releases::between(10, 11) : Releases::since(12)},
               any.call.origin, "TypeError");
  Invocation in(any.call,
                concat(any.name, is_old ? "(" : "(load_scope, ", "store_scope, in_dtype, out_dtype, trans_b)"),
                any.name);
  return wmma_group(in, is_old ? "" : "_" + abbreviation(in.text("load_scope")));
}

Value get_mma_group(Invocation& in) {
  const std::string input = abbreviation(in.type("in_dtype"), false);
  const std::string output = abbreviation(in.type("out_dtype"), false);
  const std::string stored =
      in.has("store_to_smem_dtype") ? abbreviation(in.type("store_to_smem_dtype"), false) : output;
  const bool a = in.flag("trans_a", false);
  const bool b = in.flag("trans_b", false);
  const auto load = [&](std::string_view side, bool transposed) {
    return concat("mma_ldmatrix_", input, side, transposed ? "_trans" : "",
                  in.text("load_scope") == "shared.dyn" ? "_dyn" : "");
  };
  return group(in.vm, {"mma_fill_16x16_" + output, load("_a", a), load("_b", b),
                       concat("mma_", input, input, output, a ? "_trans_a" : "", b ? "_trans_b" : ""),
                       concat("mma_store_16x16_", stored, "_", abbreviation(in.text("store_scope")), "_",
                              in.flag("not_use_mma_store_intrinic", true) ? "simple_" : "")});
}

/// The description and the implementation.
Value functions_of(Invocation& in, const schedule::Instruction& instruction) {
  const schedule::TensorIntrinsic made = schedule::make_intrinsic("intrinsic", instruction);
  return in.vm.tuple({pattern(in.vm, made.description), pattern(in.vm, made.implementation)});
}

/// Those of a wmma instruction, at the shape that the script asks for.
Value wmma_functions(Invocation& in, std::vector<Tile> tiles) {
  constexpr int64_t kMaxExtent = 1024;
  const auto extent = [&](std::string_view parameter) {
    const int64_t value = in.integer(parameter);
    if (value < 1 || value > kMaxExtent) unmodelled(in.vm, concat("a fragment with ", parameter, "=", value));
    return static_cast<int>(value);
  };
  return functions_of(in, {{extent("m_dim"), extent("n_dim"), extent("k_dim")}, std::move(tiles)});
}

std::string factor_axes(bool is_b, bool transposed) {
  if (is_b) return transposed ? "jk" : "kj";
  return transposed ? "ki" : "ik";
}

Tile accumulator(ir::Type type) { return {"ij", type, "wmma.accumulator"}; }

Value get_wmma_load(Invocation& in) {
  const bool is_b = in.flag("is_b", false);
  const std::string axes = factor_axes(is_b, in.flag("is_col_major", false));
  return wmma_functions(in, {{axes, in.type("dtype"), in.text("shared_scope")},
                             {axes, in.type("dtype"), is_b ? "wmma.matrix_b" : "wmma.matrix_a"}});
}

Value get_wmma_sync(Invocation& in) {
  return wmma_functions(in, {{"ik", in.type("in_dtype"), "wmma.matrix_a"},
                             {in.flag("b_transposed", false) ? "jk" : "kj", in.type("in_dtype"), "wmma.matrix_b"},
                             accumulator(in.type("out_dtype"))});
}

Value get_wmma_fill(Invocation& in) { return wmma_functions(in, {accumulator(in.type("dtype"))}); }

Value get_wmma_store(Invocation& in) {
  return wmma_functions(in, {accumulator(in.type("dtype")), {"ij", in.type("dtype"), in.text("scope")}});
}

/// The extents of a product of such factors, if TVM has an intrinsic for that.
std::array<int, 3> mma_extents(Invocation& in, ir::Type input, bool transposes_a) {
  const int64_t depth = in.integer("k_dim");
  const bool is_bytes = input.bits == 8 && input.kind != ir::TypeKind::UInt && !transposes_a;
  if (depth == 16 ? input != ir::kFloat16 : depth != 32 || !is_bytes) {
    unmodelled(in.vm, concat("an mma intrinsic for ", input, " with k_dim=", depth));
  }
  return {16, 16, static_cast<int>(depth)};
}

/// Up to TVM 0.14 the third parameter is `is_b`.
Value get_ldmatrix(Invocation& in) {
  const std::string* name = in["matrix_name"].as_string();
  const bool is_b = name != nullptr ? *name == "B" : in.flag("matrix_name", false);
  const std::string axes = factor_axes(is_b, in.flag("transposed", false));
  const ir::Type type = in.type("dtype");
  const std::string scope = in.has("shared_scope") ? in.text("shared_scope") : "shared";
  return functions_of(in, {mma_extents(in, type, axes == "ki"), {{axes, type, scope}, {axes, type, "warp"}}});
}

/// The parameters changed in TVM 0.15 and in 0.20. Only the newest form has a second type, or defaults.
Value get_mma(Invocation& any) {
  const Values given = any.call.values();
  const bool is_old =
      any.call.positional.size() >= 3 ? given[2].as_string() == nullptr : !any.run.releases.newest_is_since(20);
  std::string_view parameters = "(k_dim, a_dtype=, b_dtype=, out_dtype=, a_transposed=, b_transposed=)";
  if (is_old)
    parameters =
        given.size() == 3 ? "(k_dim, out_dtype, b_transposed)" : "(k_dim, out_dtype, a_transposed, b_transposed)";
  const std::string signature = concat(any.name, parameters);
  Invocation in(any.call, signature, any.name);
  const auto type = [&](std::string_view parameter) { return in.has(parameter) ? in.type(parameter) : ir::kFloat16; };
  const ir::Type output = type("out_dtype");
  const ir::Type implied = output == ir::kInt32 ? ir::Type{ir::TypeKind::Int, 8} : ir::kFloat16;
  const Tile a{factor_axes(false, (!is_old || given.size() > 3) && in.flag("a_transposed", false)),
               is_old ? implied : type("a_dtype"), "warp"};
  const Tile b{factor_axes(true, in.flag("b_transposed", false)), is_old ? implied : type("b_dtype"), "warp"};
  return functions_of(in, {mma_extents(in, a.type, a.axes == "ki"), {a, b, {"ij", output, "warp"}}});
}

/// The sums of a product of 16 x 16.
Tile mma_sums(Invocation& in) {
  if (in.integer("local_size") != 8) unmodelled(in.vm, "an mma intrinsic whose local_size is not 8");
  return {"ij", in.type("dtype"), "warp"};
}

Value get_mma_fill(Invocation& in) { return functions_of(in, {{16, 16, 0}, {mma_sums(in)}}); }

Value get_mma_store(Invocation& in) {
  const Tile memory{"ij", in.type("dtype"), in.has("scope") ? in.text("scope") : "global"};
  return functions_of(in, {{16, 16, 0}, {mma_sums(in), memory}, !in.flag("use_mma_store_intrinic", true)});
}

constexpr std::array kCudaFunctions = std::to_array<Binding>({
    {"shared_16x16_to_ldmatrix_32x8_layout(i, j)", to_warp<16, 16>},
    {"shared_16x32_to_ldmatrix_32x16_layout(i, j)", to_warp<16, 32>},
    {"shared_32x16_to_ldmatrix_32x16_layout(i, j)", to_warp<32, 16>},
    {"ldmatrix_32x8_to_shared_16x16_layout(thread_id, local_id)", from_warp},
    {"get_wmma_intrin_group(*arguments, **keywords)", get_wmma_group},
    {"get_mma_intrin_group(load_scope, store_scope, in_dtype, out_dtype, trans_a, trans_b, "
     "not_use_mma_store_intrinic=, store_to_smem_dtype=)",
     get_mma_group},
    {"get_wmma_load_intrin(m_dim, n_dim, k_dim, dtype, shared_scope, is_b, is_col_major)", get_wmma_load},
    {"get_wmma_sync_intrin(m_dim, n_dim, k_dim, in_dtype, out_dtype, b_transposed)", get_wmma_sync},
    {"get_wmma_fill_intrin(m_dim, n_dim, k_dim, dtype)", get_wmma_fill},
    {"get_wmma_store_intrin(m_dim, n_dim, k_dim, dtype, scope)", get_wmma_store},
    {"get_ldmatrix_intrin(k_dim, dtype, matrix_name, transposed, shared_scope=)", get_ldmatrix},
    {"get_mma_intrin(*arguments, **keywords)", get_mma},
    {"get_mma_fill_intrin(dtype, local_size)", get_mma_fill},
    {"get_mma_store_intrin(dtype, local_size, scope=, use_mma_store_intrinic=)", get_mma_store},
});

/// The package `tensor_intrin`, or one of its modules. They import from each other, so each has all the names.
class IntrinsicModule final : public python::Object {
 public:
  explicit IntrinsicModule(bool is_cuda) : is_cuda_(is_cuda) {}

  std::string type_name() const override { return "module"; }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    static constexpr std::array kModules = std::to_array<std::string_view>(
        {"cuda", "arm_cpu", "x86", "rocm", "hexagon", "metal", "riscv_cpu", "dot_product_common"});
    if (is_one_of(name, kModules)) return vm.make<IntrinsicModule>(name == "cuda");
    if (name == "__all__") {
      Values all;
      for (std::string& known_name : names()) all.push_back(vm.string(std::move(known_name)));
      return vm.list(std::move(all));
    }
    for (const Binding& binding : kCudaFunctions) {
      if (binding.meaning() != name) continue;
      return vm.function(std::string(name), [&binding](python::Call& call) {
        return attempt(call.vm, [&] {
          Invocation invocation(call, binding.signature, binding.meaning());
          return binding.body(invocation);
        });
      });
    }
    if (const BuiltinIntrinsic* row = find_constant(Run::of(vm), name)) return vm.string(row->name);
    if (!is_cuda_ || !name.ends_with("_INTRIN")) return opaque_attribute(vm, *this, name);
    return attempt(vm, [&]() -> Value {
      raise(vm, "AttributeError",
            {.rule = "unknown-intrinsic",
             .message = concat("tensor_intrin.cuda has no ", quote(name)),
             .origin = vm.origin(),
             .help = suggest(name, names(), "")});
    });
  }

 private:
  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Binding& binding : kCudaFunctions) all.emplace_back(binding.meaning());
    for (const BuiltinIntrinsic& row : builtin_intrinsics()) {
      if (!row.constant.empty()) all.push_back(row.constant);
    }
    return all;
  }

  /// Its row for the newest release that the script may run under, else any.
  static const BuiltinIntrinsic* find_constant(Run& run, std::string_view name) {
    const BuiltinIntrinsic* found = nullptr;
    for (const BuiltinIntrinsic& row : builtin_intrinsics()) {
      if (row.constant == name && (found == nullptr || run.releases.newest_is_since(row.releases.oldest())))
        found = &row;
    }
    return found;
  }

  bool is_cuda_;
};

}  // namespace

Value pattern(Interpreter& vm, const ir::Function& function) {
  auto* program = vm.make<Program>(Program::Kind::Function, schedule::History{{{function}}, {}}, vm.origin());
  program->use();
  return program;
}

std::optional<Value> intrinsic_package(Run& run, std::string_view meaning) {
  if (meaning != "tir.tensor_intrin" && meaning != "s_tir.tensor_intrin") return {};
  return run.vm.make<IntrinsicModule>(false);
}

}  // namespace heddle::tvm
