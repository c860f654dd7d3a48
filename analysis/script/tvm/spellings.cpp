#include "analysis/script/tvm/spellings.h"

#include <array>
#include <unordered_map>

#include "analysis/base/text.h"

namespace heddle::tvm {
namespace {

constexpr Releases kAll = Releases::all();
constexpr Releases since(Release first) { return Releases::since(first); }
constexpr Releases until(Release last) { return Releases::until(last); }
constexpr Releases between(Release first, Release last) { return Releases::between(first, last); }

constexpr std::string_view kNoTeSchedules = "make a function with te.create_prim_func, and schedule that";
constexpr std::string_view kMovedToTir = "take it from tvm.tir";

// clang-format off
constexpr std::array kSpellings = std::to_array<Spelling>({
    // Modules.
    {"tvm.te", since(7), "te"},
    {"tvm.tir", between(7, 23), "tir", "write tvm.s_tir for schedules, and tvm.tirx for the rest"},
    {"tvm.tirx", since(24), "tir"},
    {"tvm.s_tir", since(24), "s_tir", "write tvm.tir"},
    {"tvm.script", since(8)},
    {"tvm.script.tir", between(8, 23), "T"},
    {"tvm.script.tirx", since(24), "T"},
    {"tvm.script.ir", since(11), "I", "write @tvm.script.ir_module"},
    {"tvm.script.parser", since(11), "tvm.script"},
    {"tir.script", since(25), "T"},
    {"tir.schedule", between(8, 23), "schedule", "write tvm.s_tir.schedule"},
    {"s_tir.schedule", since(24), "schedule"},
    {"schedule.schedule", kAll, "schedule"},
    {"tir.expr", kAll, "tir"},
    {"tir.op", kAll, "tir"},
    {"tir.stmt", kAll, "tir"},
    {"tvm.target.target", kAll, "tvm.target"},
    {"tir.function", kAll, "tir"},
    {"tvm.ir.module", kAll, "tvm.ir"},
    {"tvm.ir.base", kAll, "tvm.ir"},
    {"tvm.driver", kAll, "tvm"},
    {"tvm.build_module", kAll, "tvm"},
    {"tvm.topi", since(7), "topi"},
    {"tvm.nd", until(21), {}, "write tvm.runtime.tensor for tvm.nd.array"},
    {"tvm.register_func", until(21), {}, "write tvm.register_global_func"},
    {"tvm.autotvm", until(19)},
    {"tvm.relay", until(19)},

    // TE.
    {"tvm.var", until(6), "te.var", "write tvm.te.var"},
    {"tvm.placeholder", until(6), "te.placeholder", "write tvm.te.placeholder"},
    {"tvm.compute", until(6), "te.compute", "write tvm.te.compute"},
    {"tvm.reduce_axis", until(6), "te.reduce_axis", "write tvm.te.reduce_axis"},
    {"tvm.comm_reducer", until(6), "te.comm_reducer", "write tvm.te.comm_reducer"},
    {"tvm.sum", until(6), "te.sum", "write tvm.te.sum"},
    {"tvm.min", until(6), "te.min", "write tvm.te.min"},
    {"tvm.max", until(6), "te.max", "write tvm.te.max"},
    {"tvm.create_schedule", until(6), "te.create_schedule", "write tvm.te.create_schedule"},
    {"tvm.scan", until(6), "te.scan", "write tvm.te.scan"},
    {"tvm.extern", until(6), "te.extern", "write tvm.te.extern"},
    {"tvm.hybrid", until(6), "te.hybrid", "write tvm.te.hybrid"},
    {"te.hybrid", until(19)},
    {"tvm.thread_axis", until(6), "te.thread_axis", "write tvm.te.thread_axis"},
    {"tvm.decl_tensor_intrin", until(6), "te.decl_tensor_intrin", "write tvm.te.decl_tensor_intrin"},
    {"tvm.tag_scope", until(6), "te.tag_scope", "write tvm.te.tag_scope"},
    {"tvm.decl_buffer", until(6), "tir.decl_buffer", "write tvm.tir.decl_buffer"},
    {"tvm.const", until(6), "tir.const", "write tvm.tir.const"},
    {"tvm.all", until(6), "tir.all", "write tvm.tir.all"},
    {"tvm.any", until(6), "tir.any", "write tvm.tir.any"},
    {"tvm.indexdiv", until(6), "tir.indexdiv", "write tvm.tir.indexdiv"},
    {"tvm.indexmod", until(6), "tir.indexmod", "write tvm.tir.indexmod"},
    {"tvm.div", until(6), "T.Div", "write tvm.tir.div"},
    {"tvm.power", until(6), "T.pow", "write tvm.tir.power"},
    {"tvm.call_pure_intrin", until(6), "T.call_intrin", "write tvm.tir.call_intrin"},
    {"tvm.convert", until(6), "tvm.runtime.convert", "write tvm.runtime.convert"},
    {"tvm.schedule", until(6), "te.schedule", "write tvm.te.schedule"},
    {"tvm.tensor", until(6), "te", "write tvm.te.tensor"},
    {"tvm.expr", until(6), "tir", "write tvm.tir"},
    {"tvm.intrin", until(6), "tir", "write tvm.tir"},
    {"tvm.ir_builder", until(6), "tir.ir_builder", "write tvm.tir.ir_builder"},
    {"tvm.container", kAll, "tvm.ir.container"},
    {"tvm.build_config", until(6), {}, "write tvm.transform.PassContext"},
    {"tvm.ir_pass", until(6), {}, "write tvm.arith.Analyzer, tvm.tir.stmt_functor or tvm.tir.transform"},
    {"tvm.ir_pass.CanonicalSimplify", kAll, "tvm.ir_pass.Simplify"},
    {"tvm.ir_pass.Substitute", kAll, "tir.stmt_functor.substitute"},
    {"tvm.exp", until(6), "T.exp", kMovedToTir},
    {"tvm.erf", until(6), "T.erf", kMovedToTir},
    {"tvm.tanh", until(6), "T.tanh", kMovedToTir},
    {"tvm.sigmoid", until(6), "T.sigmoid", kMovedToTir},
    {"tvm.log", until(6), "T.log", kMovedToTir},
    {"tvm.cos", until(6), "T.cos", kMovedToTir},
    {"tvm.sin", until(6), "T.sin", kMovedToTir},
    {"tvm.atan", until(6), "T.atan", kMovedToTir},
    {"tvm.sqrt", until(6), "T.sqrt", kMovedToTir},
    {"tvm.rsqrt", until(6), "T.rsqrt", kMovedToTir},
    {"tvm.floor", until(6), "T.floor", kMovedToTir},
    {"tvm.ceil", until(6), "T.ceil", kMovedToTir},
    {"tvm.trunc", until(6), "T.trunc", kMovedToTir},
    {"tvm.abs", until(6), "T.abs", kMovedToTir},
    {"tvm.round", until(6), "T.round", kMovedToTir},
    {"tvm.nearbyint", until(6), "T.nearbyint", kMovedToTir},
    {"tvm.isnan", until(6), "T.isnan", kMovedToTir},
    {"tvm.popcount", until(6), "T.popcount", kMovedToTir},
    {"tvm.fmod", until(6), "T.fmod", kMovedToTir},
    {"tvm.if_then_else", until(6), "T.if_then_else", kMovedToTir},
    {"tvm.select", until(6), "T.if_then_else", "write tvm.tir.if_then_else"},
    {"tvm.min_value", until(6), "T.min_value", kMovedToTir},
    {"tvm.max_value", until(6), "T.max_value", kMovedToTir},
    {"tvm.truncdiv", until(6), "T.truncdiv", kMovedToTir},
    {"tvm.truncmod", until(6), "T.truncmod", kMovedToTir},
    {"tvm.floordiv", until(6), "T.floordiv", kMovedToTir},
    {"tvm.floormod", until(6), "T.floormod", kMovedToTir},
    {"tvm.call_packed", until(6), "T.call_packed", kMovedToTir},
    {"tvm.call_extern", until(6), "T.call_extern", kMovedToTir},
    {"tvm.call_pure_extern", until(6), "T.call_pure_extern", kMovedToTir},
    {"tvm.call_intrin", until(6), "T.call_intrin", kMovedToTir},
    {"tvm.call_llvm_intrin", until(6), "T.call_llvm_intrin", kMovedToTir},
    {"te.create_schedule", between(7, 19), {}, kNoTeSchedules},
    {"te.schedule", between(7, 19), {}, kNoTeSchedules},
    {"te.schedule.create_schedule", kAll, "te.create_schedule"},
    {"te.schedule.Schedule", kAll, "te.Schedule"},
    {"te.schedule.Stage", kAll, "te.Stage"},
    {"te.schedule.IterVar", kAll, "tir.IterVar"},
    {"tvm.Tensor", until(6), "te.Tensor", "write tvm.te.Tensor"},
    {"te.schedule.Buffer", kAll, "tir.Buffer"},
    {"te.decl_tensor_intrin", between(7, 19), {}, "register a TensorIntrin, and tensorize a TensorIR schedule"},
    {"Stage.split(disable_predication=)", since(17)},
    {"te.tensor", kAll, "te"},
    {"te.operation", kAll, "te"},
    {"tvm.ir.transform", kAll, "tvm.transform"},
    {"tvm.ir.Map", kAll, "tvm.ir.container.Map"},
    {"tir.PrimExpr", kAll, "tvm.ir.PrimExpr"},
    {"tir.Expr", since(26), "tvm.ir.PrimExpr", "write tvm.tir.PrimExpr"},
    {"tir.Expr", until(6), "tvm.ir.PrimExpr", "write tvm.tir.PrimExpr"},
    {"te.create_prim_func", since(8)},
    {"te.size_var", until(25), "te.var"},
    {"te.const", kAll, "tir.const"},
    {"te.all", kAll, "tir.all"},
    {"te.any", kAll, "tir.any"},
    {"te.indexdiv", kAll, "tir.indexdiv"},
    {"te.indexmod", kAll, "tir.indexmod"},
    {"te.div", kAll, "T.Div"},
    {"tir.div", kAll, "T.Div"},
    {"tir.comm_reducer", kAll, "te.comm_reducer"},
    {"tir.sum", kAll, "te.sum"},
    {"tir.min", kAll, "te.min"},
    {"tir.max", kAll, "te.max"},

    // TOPI and AutoTVM.
    {"topi.util", until(7), "topi.utils", "write topi.utils"},
    {"topi.nn.util", until(7), "topi.utils", "write topi.nn.utils"},
    {"topi.nn.utils", kAll, "topi.utils"},
    {"topi.nn.get_pad_tuple", kAll, "topi.utils.get_pad_tuple"},
    {"topi.broadcast", kAll, "topi"},
    {"topi.math", kAll, "topi"},
    {"topi.reduction", kAll, "topi"},
    {"topi.tensor", kAll, "topi"},
    {"topi.transform", kAll, "topi"},
    {"topi.nn.depthwise_conv2d", kAll, "topi.nn"},
    {"topi.nn.elemwise", kAll, "topi.nn"},
    {"topi.nn.mapping", kAll, "topi.nn"},
    {"topi.nn.pooling", kAll, "topi.nn"},
    {"tvm.autotvm.task", kAll, "tvm.autotvm"},
    {"tvm.autotvm.space", kAll, "tvm.autotvm"},
    {"tvm.autotvm.dispatcher", kAll, "tvm.autotvm"},

    // Programs.
    {"tvm.IRModule", since(7), "IRModule"},
    {"tvm.ir.IRModule", kAll, "IRModule"},
    {"tvm.script.ir_module", kAll, "I.ir_module"},
    {"tir.TensorIntrin", since(9), "TensorIntrin"},
    {"s_tir.TensorIntrin", kAll, "TensorIntrin"},
    {"tir.SizeVar", kAll, "tir.Var"},
    {"tir.IndexMap", since(9), "IndexMap"},
    {"IndexMap.from_func(index_dtype=)", since(14)},
    {"IndexMap.from_func_with_separators", between(9, 25)},
    {"IndexMap.AXIS_SEPARATOR", between(9, 25)},
    {"te.AXIS_SEPARATOR", between(9, 19), "IndexMap.AXIS_SEPARATOR"},
    {"tvm_ffi.structural_equal", since(22), "tvm.ir.structural_equal"},
    {"tvm_ffi.structural_hash", since(22), "tvm.ir.structural_hash"},
    {"tvm.runtime.DataType", kAll, "tvm.DataType"},
    {"tvm._ffi.get_global_func", kAll, "tvm.get_global_func"},
    {"tvm_ffi.get_global_func", kAll, "tvm.get_global_func"},
    {"tvm.runtime.const", kAll, "tir.const"},

    // TVMScript.
    {"T.prim_func(private=)", since(14)},
    {"T.prim_func(check_well_formed=)", since(16)},
    {"T.prim_func(s_tir=)", since(25)},
    {kBlocksWithoutSTir, until(24), {}, "write @T.prim_func(s_tir=True)"},
    {"T.block", between(8, 23), "T.sblock"},
    {"T.sblock", since(24)},
    {"T.block_attr", between(8, 23), "T.sblock_attr"},
    {"T.sblock_attr", since(24)},
    {"T.alloc_buffer", between(8, 23), "T.sblock_alloc_buffer"},
    {"T.sblock_alloc_buffer", since(24)},
    {"T.alloc_buffer", since(24)},
    {"T.Buffer", since(9), {}, "take a T.handle, and give it a shape with T.match_buffer"},
    {"T.buffer", since(12), "T.Buffer"},
    {"T.buffer_decl", kAll, "T.Buffer"},
    {"T.meta_var", since(11)},
    {"I.meta_var", kAll, "T.meta_var"},
    {"T.macro", since(14)},
    {"T.inline", since(25), {}, "write T.macro"},
    {"T.LetStmt", between(12, 23)},
    {"T.Bind", since(25), "T.LetStmt"},
    {"T.bind", since(24), "T.LetStmt"},
    {"T.axis.S", kAll, "T.axis.spatial"},
    {"T.axis.R", kAll, "T.axis.reduce"},
    {"T.round", until(23)},
    {"T.round", since(24), "T.nearbyint"},  // Ties go to even, no longer away from zero.
    {"T.fabs", kAll, "T.abs"},
    {"T.power", kAll, "T.pow"},
    {"T.boolean", kAll, "T.bool"},
    {"T.ramp", kAll, "T.Ramp"},
    {"T.broadcast", kAll, "T.Broadcast"},
    {"T.cuda.atomic_add", since(25), "T.atomic_add"},
    {"T.cuda.mma_fill_legacy", since(25), "T.mma_fill"},
    {"T.cuda.mma_store_legacy", since(25), "T.mma_store"},
    {"T.ptx.ldmatrix_legacy", since(25), "T.ptx_ldmatrix"},
    {"T.ptx.mma.legacy", since(25), "T.ptx_mma"},

    // Schedules. The other members of Schedule have been there since 0.8.
    {"tir.Schedule", between(8, 23), "Schedule", "write tvm.s_tir.Schedule"},
    {"s_tir.Schedule", kAll, "Schedule"},
    {"schedule.Schedule", kAll, "Schedule"},
    {"tir.ScheduleError", between(8, 23), "error.ScheduleError", "write tvm.s_tir.ScheduleError"},
    {"s_tir.ScheduleError", kAll, "error.ScheduleError"},
    {"schedule.ScheduleError", kAll, "error.ScheduleError"},
    {"tvm.TVMError", kAll, "error.TVMError"},
    {"tvm.error", kAll, "error"},
    {"Schedule(enable_check=)", since(12)},
    {"Schedule.get_block", between(8, 23), "Schedule.get_sblock"},
    {"Schedule.get_sblock", since(24)},
    {"Schedule.split(preserve_unit_iters=)", since(9)},
    {"Schedule.split(disable_predication=)", since(17)},
    {"Schedule.fuse(preserve_unit_iters=)", since(9)},
    {"Schedule.cache_read(consumer_blocks=)", since(10)},
    {"Schedule.cache_write(consumer_blocks=)", since(11)},
    {"Schedule.compute_at(index=)", since(10)},
    {"Schedule.reverse_compute_at(index=)", since(10)},
    {"Schedule.transform_layout(pad_value=)", since(10)},
    {"Schedule.transform_layout(assume_injective_transform=)", since(12)},
    {"Schedule.blockize(preserve_unit_iters=)", since(11)},
    {"Schedule.tensorize(preserve_unit_iters=)", since(11)},
    {"Schedule.add_unit_loop", since(9)},
    {"Schedule.annotate", since(9)},
    {"Schedule.unannotate", since(9)},
    {"Schedule.blockize", since(9)},
    {"Schedule.tensorize", since(9)},
    {"Schedule.reindex", since(9)},
    {"Schedule.set_scope", since(9)},
    {"Schedule.set_axis_separator", between(9, 25)},
    {"Schedule.transform_layout", since(9)},
    {"Schedule.transform_block_layout", since(9)},
    {"Schedule.sample_compute_location", since(9)},
    {"Schedule.work_on", since(10)},
    {"Schedule.pad_einsum", since(10)},
    {"Schedule.decompose_padding", since(10)},
    {"Schedule.can_decompose_padding", since(10)},
    {"Schedule.cache_index", since(11)},
    {"Schedule.cache_inplace", since(11)},
    {"Schedule.rolling_buffer", since(11)},
    {"Schedule.get_output_blocks", since(12)},
    {"Schedule.merge", since(12)},
    {"Schedule.read_at", since(12)},
    {"Schedule.write_at", since(12)},
    {"Schedule.reindex_cache_read", since(12)},
    {"Schedule.reindex_cache_write", since(12)},
    {"Schedule.reorder_block_iter_var", since(12)},
    {"Schedule.unsafe_set_dtype", since(12)},
    {"Schedule.func_working_on", since(13)},
    {"Schedule.sample_partitioned_tile", since(13)},
    {"Schedule.unsafe_hide_buffer_access", since(13)},
    {"Schedule.loop_partition", since(16)},
    {"Schedule.annotate_buffer_access", since(19)},
    {"Schedule.fuse_reduction_epilogue", since(23)},
    {"schedule.testing.assert_structural_equal_ignore_global_symbol", since(14)},

    // Building.
    {"tvm.lower", until(19), {}, "print the module with its script() method"},
    {"tvm.compile", since(20), "tvm.compile", "write tvm.build(mod, target=...)"},
    {"tir.build", since(20), "tvm.compile", "write tvm.build(mod, target=...)"},
    {"tvm.schedule_to_module", between(8, 19), "tvm.lower"},
    {"tvm.target.current_target", until(6), "tvm.target.Target.current", "write tvm.target.Target.current"},
    {"tvm.target.create", kAll, "tvm.target.Target"},
    {"tvm.target.cuda", until(23), {}, "write tvm.target.Target({\"kind\": \"cuda\"})"},
    {kBuildWithArguments, until(19), {}, "write tvm.build(mod, target=...)"},
    {kBuildWithTargetSecond, since(20)},
    {kTargetOptionsInString, until(23), {}, "write a dict, such as {\"kind\": \"cuda\", \"arch\": \"sm_80\"}"},
});
// clang-format on

std::string_view owner_of(std::string_view written) { return written.substr(0, written.rfind('.') + 1); }

std::string advice_for(const Spelling& lacking, Release release) {
  if (!lacking.advice.empty()) return std::string(lacking.advice);
  for (const Spelling& other : kSpellings) {
    if (other.meaning() == lacking.meaning() && other.releases.contains(release) &&
        owner_of(other.written) == owner_of(lacking.written)) {
      return concat("write ", other.written);
    }
  }
  return concat("it needs TVM ", lacking.releases);
}

}  // namespace

std::span<const Spelling> spellings() { return kSpellings; }

const Spelling* find_spelling(std::string_view written, Releases owner) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, std::vector<const Spelling*>> rows;
    for (const Spelling& spelling : kSpellings) rows[spelling.written].push_back(&spelling);
    return rows;
  }();
  const auto found = kByName.find(written);
  if (found == kByName.end()) return nullptr;
  for (const Spelling* spelling : found->second) {
    if (!(spelling->releases & owner).empty()) return spelling;
  }
  return found->second.front();
}

void use_spelling(Run& run, const Spelling& spelling, Origin origin, std::string_view exception) {
  if (run.vm.guess().cause != nullptr) return;  // It may be what the script writes for other releases.
  run.releases.narrow(spelling.releases);
  const Release release = run.releases.accepted().newest();
  if (!(run.releases.accepted() & spelling.releases).empty()) return;
  Diagnostic diagnostic{.rule = "not-in-release",
                        .message = concat("TVM ", release_name(release), " does not accept ", spelling.written),
                        .origin = origin,
                        .notes = {{concat("it is accepted by TVM ", spelling.releases), {}}},
                        .help = advice_for(spelling, release)};
  if (run.releases.is_set()) {
    if (run.may_catch()) run.vm.raise(exception, std::move(diagnostic));
    run.entry().status = Status::Raises;
    run.entry().has_errors = true;
  } else {
    // No release accepts the whole file. It may still be that no one run of it needs both spellings.
    if (run.may_catch()) return;
    diagnostic.severity = Severity::Warning;
    diagnostic.notes.push_back({concat("the file's other spellings need TVM ", run.releases.accepted()), {}});
  }
  // Once for each spelling, and once for a chain such as `tvm.tir.Schedule`.
  const bool is_new = run.lacking.emplace(spelling.written).second;
  const Origin last = std::exchange(run.last_lacking, origin);
  if ((last.begin != origin.begin || last.file != origin.file) && is_new) run.report(std::move(diagnostic));
}

void use_spelling(Run& run, std::string_view written, Origin origin) {
  if (const Spelling* spelling = find_spelling(written)) use_spelling(run, *spelling, origin, "TypeError");
}

}  // namespace heddle::tvm
