#include "analysis/script/tvm/api.h"

#include <array>
#include <unordered_map>

#include "analysis/base/text.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/models.h"
#include "analysis/script/tvm/spellings.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/script/tvm/tensor_intrinsics.h"
#include "analysis/script/tvm/wants.h"

namespace heddle::tvm {
namespace {

constexpr std::array<std::string_view, 4> kErrors = {"error.TVMError", "error.InternalError", "error.ScheduleError",
                                                     "error.DiagnosticError"};

/// A class whose instances are exactly Heddle's objects of one type name.
struct KnownClass {
  std::string_view meaning;
  std::string_view type;
};

constexpr std::array kClasses = std::to_array<KnownClass>({
    {"Schedule", "Schedule"},
    {"IRModule", "IRModule"},
    {"tir.PrimFunc", "PrimFunc"},
    {"tir.Buffer", "Buffer"},
    {"tvm.ir.container.Map", "Map"},
    {"te.Schedule", "te.Schedule"},
    {"te.Stage", "Stage"},
    {"te.Tensor", "Tensor"},
    {"te.PlaceholderOp", "PlaceholderOp"},
    {"te.ComputeOp", "ComputeOp"},
    {"te.ScanOp", "ScanOp"},
    {"te.ExternOp", "ExternOp"},
    {"te.HybridOp", "HybridOp"},
    {"te.TensorComputeOp", "TensorComputeOp"},
    {"te.schedule.Split", "Split"},
    {"te.schedule.Fuse", "Fuse"},
    {"te.schedule.Singleton", "Singleton"},
    {"tir.IterVar", "IterVar"},
    {"tir.For", "For"},
    {"tir.Block", "Block"},
    {"tir.SBlock", "Block"},
    {"tir.BlockRealize", "BlockRealize"},
    {"tir.SBlockRealize", "BlockRealize"},
    {"tir.BufferStore", "BufferStore"},
    {"tir.IfThenElse", "IfThenElse"},
    {"tir.SeqStmt", "SeqStmt"},
    {"tir.BufferRegion", "BufferRegion"},
    {"schedule.BlockRV", "a block"},
    {"schedule.SBlockRV", "a block"},
    {"schedule.LoopRV", "a loop"},
    {"tvm.target.Target", "Target"},
});

/// The classes of expression that a script can tell apart.
constexpr std::array kLeafClasses =
    std::to_array<std::pair<std::string_view, ir::Op>>({{"T.IntImm", ir::Op::Int},
                                                        {"T.FloatImm", ir::Op::Float},
                                                        {"tir.Var", ir::Op::Var},
                                                        {"T.Add", ir::Op::Add},
                                                        {"T.Sub", ir::Op::Sub},
                                                        {"T.Mul", ir::Op::Mul},
                                                        {"T.FloorDiv", ir::Op::FloorDiv},
                                                        {"T.FloorMod", ir::Op::FloorMod},
                                                        {"T.Cast", ir::Op::Cast}});

/// The members of `IterVar`, in the order of their numbers.
constexpr std::array<std::string_view, 9> kIterTypes = {"DataPar",    "ThreadIndex",  "CommReduce",
                                                        "Ordered",    "DimInfo",      "Unrolled",
                                                        "Vectorized", "Parallelized", "Tensorized"};

/// Those of `ForKind`.
constexpr std::array<std::string_view, 5> kLoopKinds = {"SERIAL", "PARALLEL", "VECTORIZED", "UNROLLED",
                                                        "THREAD_BINDING"};

/// What raises in TVM only where it raises here. The rest may check more than is modelled.
constexpr std::array kFullyChecked = std::to_array<std::string_view>(
    {"Schedule", "schedule", "tvm.ir", "pytest", "runtime", "tir.analysis", "tir.stmt_functor.post_order_visit",
     "tir.stmt_functor.pre_order_visit", "tvm.DataType"});

/// What is not modelled, and is known to change neither a schedule nor a container that it is given.
constexpr std::array kReaders = std::to_array<std::string_view>({
    "te",
    "topi",
    "tvm.autotvm",
    "tvm.auto_scheduler",
    "tvm.nd",
    "tvm.runtime",
    "tvm.contrib",
    "tvm.target",
    "tvm.ir_pass",
    "tvm.ir.save_json",
    "tvm.save_json",
    "tvm.cpu",
    "tvm.cuda",
    "tvm.gpu",
    "tvm.device",
    "tvm.context",
    "tvm.testing",
    "tir.analysis",
    "s_tir.analysis",
    "schedule.analysis",
    "pytest",
});

/// What is not modelled, and makes schedules or kernels. The script's calls that do so leave their entry unproved.
struct Foreign {
  std::string_view meaning;
  std::string_view reason;
  /// How the names of those calls start. The others only describe a model or a search. If it is empty, all count.
  std::span<const std::string_view> makers = {};
  std::string_view help = {};
  std::string_view models = {};  ///< The namespace of `find_model` for those of its members that are modelled.

  bool makes(std::string_view name) const {
    const auto is_start = [&](std::string_view start) { return name.starts_with(start); };
    return makers.empty() || std::any_of(makers.begin(), makers.end(), is_start);
  }
};

constexpr std::array kSearches =
    std::to_array<std::string_view>({"tune", "compile", "generate", "extract_task", "query_schedule", "query_ir_module",
                                     "check_sketches", "schedule_"});
constexpr std::array kCompilers = std::to_array<std::string_view>(
    {"build", "compile", "optimize", "create_executor", "emit_te", "call_te", "tensor_expr_op", "export_tvm", "jit",
     "get_pipeline", "get_default_pipeline", "Legalize", "FuseTIR", "MetaSchedule", "Dispatch"});
/// MetaSchedule's classes that only read the schedules which they are given, or work on copies of them.
constexpr std::array kReadersOfSchedules = std::to_array<std::string_view>(
    {"MeasureCandidate", "DisallowAsyncStridedMemCopy", "DisallowDynamicLoop", "VerifyGPUCode", "VerifyVTCMLimit",
     "EvolutionarySearch", "ReplayFunc", "ReplayTrace"});
constexpr std::string_view kPasteTrace =
    "to check the schedule that it finds, paste the calls that print(sch.trace) shows";
constexpr std::string_view kPasteScript = "to check the functions that it makes, paste what print(mod.script()) shows";

constexpr std::array kForeign = std::to_array<Foreign>({
    {"tvm.script.from_source",
     "TVMScript in a string is not read",
     {},
     "move the text into a Python file, and import it"},
    {"tvm.script.ir_builder", "TVM's IRBuilder is not modelled"},
    {"tvm.script.relax", "Relax is not modelled", kCompilers, kPasteScript},
    {"tvm.relax", "Relax is not modelled", kCompilers, kPasteScript},
    {"tvm.relay", "Relay is not modelled", kCompilers},
    {"tvm.auto_scheduler.SearchTask", "the auto-scheduler is not modelled"},
    {"tvm.auto_scheduler.create_task", "the auto-scheduler is not modelled"},
    {"tvm.auto_scheduler.auto_schedule", "the auto-scheduler is not modelled"},
    {"tvm.auto_scheduler.extract_tasks", "the auto-scheduler is not modelled"},
    {"tvm.auto_scheduler.ComputeDAG", "the auto-scheduler is not modelled"},
    {"tvm.meta_schedule", "MetaSchedule is not modelled", kSearches, kPasteTrace, "meta_schedule"},
    {"s_tir.meta_schedule", "MetaSchedule is not modelled", kSearches, kPasteTrace, "meta_schedule"},
    {"tvm.dlight", "DLight is not modelled", {}, kPasteScript},
    {"s_tir.dlight", "DLight is not modelled", {}, kPasteScript},
    {"tvm.testing.tir", "tvm.testing.tir is not modelled"},
    {"T.jit", "T.jit is not modelled"},
});

/// A foreign module or function.
class ForeignValue final : public python::Object {
 public:
  ForeignValue(const Foreign& family, std::string_view name) : family_(family), name_(name) {}

  std::string type_name() const override { return "object"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (!family_.models.empty() && !name_.empty()) {
      const std::string meaning = concat(name_ == "te_workload" ? name_ : family_.models, ".", name);
      if (const std::optional<Value> model = find_model(Run::of(vm), meaning, meaning)) return model;
    }
    return vm.make<ForeignValue>(family_, name);
  }
  python::Truth truth(Interpreter& vm) override { return vm.unknown(std::string(family_.reason)); }
  std::optional<Value> compare(Interpreter& vm, python::CompareOp, Value) override { return truth(vm).value(); }
  std::optional<python::Truth> is(Interpreter& vm, python::Object&) override { return truth(vm); }
  std::optional<std::string> key(Interpreter&) override { return {}; }

  std::optional<Value> call(python::Call& call) override {
    Run& run = Run::of(call.vm);
    // A function that Relax parses is not Python's to run.
    for (const Value argument : family_.meaning == "tvm.script.relax" ? call.values() : Values()) {
      if (const auto* function = argument.as<python::Function>()) run.called.insert(function->definition());
    }
    run.wants->advise(std::string(family_.reason), std::string(family_.help));
    Unknown* cause = run.opaque(std::string(family_.reason));
    // The other families are ways to write a program, which is then missing from the replay.
    if (family_.makers.empty()) {
      run.not_analyzed("this call", *cause);
    } else if (family_.makes(name_)) {
      run.not_checked("this call", *cause);
    }
    cause->only_reads = is_one_of(name_, kReadersOfSchedules);
    for (const Value argument : cause->only_reads ? Values() : call.values()) call.vm.escape(argument, *cause);
    call.vm.hazard();
    return cause;
  }

 private:
  const Foreign& family_;
  std::string name_;
};

/// From each meaning to its binding, which is null for a namespace.
const std::unordered_map<std::string_view, const Binding*>& meanings() {
  static const auto kMeanings = [] {
    std::unordered_map<std::string_view, const Binding*> all;
    const auto add_owners = [&](std::string_view name) {
      for (size_t dot = name.find('.'); dot < name.find_first_of("( "); dot = name.find('.', dot + 1)) {
        all.emplace(name.substr(0, dot), nullptr);
      }
    };
    for (const auto table :
         {operator_bindings(), buffer_bindings(), statement_bindings(), block_bindings(), program_bindings(),
          schedule_bindings(), build_bindings(), testing_bindings(), equality_bindings(), macro_bindings(),
          te_bindings(), te_operation_bindings(), te_schedule_bindings(), ir_builder_bindings(), hybrid_bindings(),
          arithmetic_bindings(), inspection_bindings(), tensor_bindings(), layout_bindings()}) {
      for (const Binding& binding : table) {
        all[binding.meaning()] = &binding;
        add_owners(binding.meaning());
      }
    }
    for (const Spelling& spelling : spellings()) add_owners(spelling.written);
    for (const Foreign& foreign : kForeign) add_owners(foreign.meaning);
    for (const std::string_view name : kErrors) add_owners(name);
    for (const std::string_view name :
         {"tvm.ir.PrimExpr", "tir.ForKind", "tir.BufferLoad", "topi.tag", "topi.cuda", "topi.cuda.tensor_intrin"})
      all.emplace(name, nullptr);
    for (const KnownClass& known : kClasses) {
      all.emplace(known.meaning, nullptr);
      add_owners(known.meaning);
    }
    return all;
  }();
  return kMeanings;
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('.') + 1); }

bool is_under(std::string_view meaning, std::string_view root) {
  return meaning.starts_with(root) && (meaning.size() == root.size() || meaning[root.size()] == '.');
}

const Binding* find_binding(std::string_view meaning) {
  if (const auto found = meanings().find(meaning); found != meanings().end()) return found->second;
  return meaning.starts_with("T.") ? find_family(meaning.substr(2)) : nullptr;
}

/// Whether `tir` and `te` have the same operator as `T`.
bool is_operator(std::string_view meaning) {
  const std::span<const Binding> operators = operator_bindings();
  return find_family(last_part(meaning)) != nullptr ||
         std::any_of(operators.begin(), operators.end(), [&](const Binding& row) { return row.meaning() == meaning; });
}

Value unknown_member(Run& run, const std::string& meaning, const std::string& path) {
  const bool is_script = is_under(meaning, "T");
  const bool is_about_programs = is_script || is_under(meaning, "te") || is_under(meaning, "topi") ||
                                 is_under(meaning, "tir") || is_under(meaning, "s_tir") ||
                                 is_under(meaning, "schedule");
  const std::string reason = concat(is_script ? meaning : path, " is not modelled");
  Unknown* unknown = is_about_programs ? run.opaque(reason) : run.vm.unknown(reason);
  unknown->path = path;
  unknown->only_reads = is_script || std::any_of(kReaders.begin(), kReaders.end(),
                                                 [&](std::string_view root) { return is_under(meaning, root); });
  // It may add to the function that is being read, even where its result is dropped.
  if (is_script && run.builder != nullptr) run.builder->give_up(*unknown);
  return unknown;
}

Value version_of_tvm(Run& run) {
  if (run.releases.is_set()) return python::make_version_text(run.vm, release_name(run.releases.accepted().newest()));
  return run.vm.unknown("tvm.__version__ is not known; set tvm-version");
}

}  // namespace

Value Api::member(Run& run, std::string_view name, std::string_view exception) const {
  std::string meaning = concat(meaning_, ".", name);
  const std::string path = concat(path_, ".", name);
  Releases releases = releases_;
  const Spelling* spelling = find_spelling(meaning, releases_);
  if (spelling == nullptr && (meaning_ == "tir" || meaning_ == "te") && !meanings().contains(meaning)) {
    // The operators of TVMScript are also theirs, under the same spellings.
    const std::string shared = concat("T.", name);
    const Spelling* other = find_spelling(shared, Releases::only(run.releases.accepted().newest()));
    if (const std::string_view same = other != nullptr ? other->meaning() : shared; is_operator(same)) meaning = same;
  }
  if (spelling != nullptr) {
    use_spelling(run, *spelling, run.vm.origin(), exception);
    meaning = spelling->meaning();
    if (!(releases & spelling->releases).empty()) releases = releases & spelling->releases;
  }
  if (const std::optional<Value> package = intrinsic_package(run, meaning)) return *package;
  if (is_one_of(meaning, kErrors)) return exception_class(run.vm, last_part(meaning));
  if (meaning == "tvm.__version__") return version_of_tvm(run);
  if (meaning == "IndexMap.AXIS_SEPARATOR") return run.vm.string("axis_separator");
  if (meaning_ == "tir.IterVar" && is_one_of(name, kIterTypes)) {
    return Value::integer(std::find(kIterTypes.begin(), kIterTypes.end(), name) - kIterTypes.begin());
  }
  if (meaning_ == "tir.ForKind" && is_one_of(name, kLoopKinds)) {
    return Value::integer(std::find(kLoopKinds.begin(), kLoopKinds.end(), name) - kLoopKinds.begin());
  }
  for (const Foreign& foreign : kForeign) {
    if (foreign.meaning == meaning) return run.vm.make<ForeignValue>(foreign, name);
  }
  if (meanings().contains(meaning) || find_binding(meaning) != nullptr)
    return run.vm.make<Api>(meaning, path, releases);
  if (const std::optional<Value> model = find_model(run, meaning, path)) return *model;
  return unknown_member(run, meaning, path);
}

std::optional<Value> Api::get_attribute(Interpreter& vm, std::string_view name) {
  return member(Run::of(vm), name, "AttributeError");
}

std::optional<python::Truth> Api::is(Interpreter& vm, python::Object& other) {
  const auto* peer = Value(&other).as<Api>();
  if (peer == nullptr) return {};
  if (peer->path_ == path_) return true;
  if (last_part(peer->meaning_) != last_part(meaning_)) return false;
  // Two spellings of one meaning may be two functions.
  return vm.unknown("the identity of TVM's functions is not modelled");
}

std::optional<Value> Api::call(python::Call& call) {
  const Binding* binding = find_binding(meaning_);
  if (binding == nullptr) return call.vm.call(unknown_member(Run::of(call.vm), meaning_, path_), call);
  const auto is_owner = [&](std::string_view root) { return is_under(meaning_, root); };
  if (std::none_of(kFullyChecked.begin(), kFullyChecked.end(), is_owner)) call.vm.hazard();
  return attempt(call.vm, [&] {
    // A family's members are told apart by their names.
    const bool is_family = binding->meaning() != meaning_;
    Invocation invocation(call, binding->signature, last_part(is_family ? meaning_ : path_));
    return binding->body(invocation);
  });
}

std::optional<Value> Api::get_item(Interpreter& vm, Value index) {
  if (meaning_ == "T.let") return index;
  if (meaning_ != "T.Buffer") return {};
  const Values* parts = index.as_sequence();
  const bool has_type =
      parts != nullptr && parts->size() == 2 &&
      ((*parts)[1].as_string() != nullptr || (*parts)[1].unknown() != nullptr || (*parts)[0].as_sequence() != nullptr);
  return vm.call(this, has_type ? *parts : Values{index});
}

std::optional<bool> Api::has_instance(Interpreter& vm, Value value) {
  const auto* expr = value.as<ExprValue>();
  // TVM converts a dict to a Map on the way in, and a parameter that has no value may be anything.
  if (python::type_name(value) == "object" || (expr != nullptr && Run::of(vm).is_assumed(expr->expr)) ||
      (value.as<python::Dict>() != nullptr && meaning_ == "tvm.ir.container.Map")) {
    return {};
  }
  // Python holds an element of a tensor as a slice, which is no expression yet.
  const bool is_expr = expr != nullptr && !expr->expr.is(ir::Op::Load);
  const bool is_told = is_expr || python::is_plain(value) || as_tensor(value) != nullptr;
  if (meaning_ == "tvm.ir.PrimExpr" && is_told) return is_expr;
  if (meaning_ == "tir.BufferLoad" && expr != nullptr) return !is_expr;
  // TVM folds only some operations on the types that are not those of indices.
  const bool is_folded_alike = !is_expr || !expr->expr.as_int() || expr->expr.type().is_bool() ||
                               expr->expr.type() == ir::kInt32 || expr->expr.type() == ir::kInt64;
  for (const auto& [name, op] : kLeafClasses) {
    if (name == meaning_ && op == ir::Op::Int && !is_folded_alike) return {};
    if (name == meaning_ && (is_told || expr != nullptr)) return is_expr && expr->expr.is(op);
  }
  for (const KnownClass& known : kClasses) {
    if (known.meaning == meaning_) return python::type_name(value) == known.type;
  }
  return {};
}

bool makes_programs(const Unknown& owner, std::string_view method) {
  return std::any_of(kForeign.begin(), kForeign.end(), [&](const Foreign& foreign) {
    return foreign.reason == owner.reason && !foreign.makers.empty() && foreign.makes(method);
  });
}

bool is_foreign(const Unknown& unknown) {
  return std::any_of(kForeign.begin(), kForeign.end(), [&](const Foreign& foreign) {
    return foreign.reason == unknown.reason && !foreign.makers.empty();
  });
}

Value bare_meta_schedule(Interpreter& vm) {
  const auto has_models = [](const Foreign& foreign) { return !foreign.models.empty(); };
  return vm.make<ForeignValue>(*std::find_if(kForeign.begin(), kForeign.end(), has_models), "");
}

std::optional<Value> import_api(Run& run, const std::string& name) {
  const std::string root = name.substr(0, name.find('.'));
  if (root != "tvm" && root != "tvm_ffi" && root != "topi" && root != "pytest") return {};
  run.imports_tvm |= root == "tvm";
  Value module = run.vm.make<Api>(root, root, Releases::all());
  for (size_t dot = name.find('.'); dot != std::string::npos;) {
    const size_t next = name.find('.', dot + 1);
    const std::string part = name.substr(dot + 1, next == std::string::npos ? next : next - dot - 1);
    const Api* api = module.as<Api>();
    module =
        api != nullptr ? api->member(run, part, "ModuleNotFoundError") : python::get_attribute(run.vm, module, part);
    dot = next;
  }
  return module;
}

}  // namespace heddle::tvm
