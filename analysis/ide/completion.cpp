#include "analysis/ide/completion.h"

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ide/factors.h"
#include "analysis/ide/loops.h"
#include "analysis/ide/markdown.h"
#include "analysis/ide/primitives.h"
#include "analysis/ir/thread_names.h"
#include "analysis/ir/visit.h"
#include "analysis/schedule/instructions.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::ide {
namespace {

using Kind = Completion::Kind;
using schedule::BlockHandle;
using schedule::LoopHandle;

constexpr size_t kMostFactors = 48;

/// What a parameter takes.
enum class Role : uint8_t {
  None,
  BlockName,
  FunctionName,
  Block,
  Loop,
  BlockOrLoop,
  ReadIndex,
  WriteIndex,
  Intrinsic,
  ThreadTag,
  Scope,
  Factor,
  Axis,
  ReduceAxis,
  ThreadAxis,
  Stage,
  Tensor,
};

struct Row {
  Role role = Role::None;
  std::string_view parameters;
  std::string_view methods = {};  ///< Empty for any.
};

constexpr std::array kRoles = std::to_array<Row>({
    {Role::BlockName, "name"},
    {Role::FunctionName, "func_name"},
    {Role::Block, "block scope_block reduction_block epilogue_block consumer_blocks"},
    {Role::Loop, "loop loops ordered_loops"},
    {Role::BlockOrLoop, "block_or_loop target rand_var_or_sref rand_var_or_stmt"},
    {Role::ReadIndex, "read_buffer_index"},
    {Role::WriteIndex, "write_buffer_index"},
    {Role::WriteIndex, "buffer_index", "set_scope storage_align unsafe_set_dtype"},
    {Role::Intrinsic, "tensor_intrin"},
    {Role::ThreadTag, "thread_axis"},
    {Role::Scope, "storage_scope"},
    {Role::Factor, "factors", "split"},
});

constexpr std::array kTeRoles = std::to_array<Row>({
    {Role::Stage, "parent", "compute_at"},
    {Role::Axis, "scope", "compute_at"},
    {Role::ReduceAxis, "axis", "rfactor"},
    {Role::Axis, "parent x_parent y_parent args ivar var"},
    {Role::ThreadAxis, "thread_ivar threads"},
    {Role::Scope, "scope"},
    {Role::Factor, "factor nparts x_factor y_factor", "split tile"},
    {Role::Tensor, "tensor readers outputs inputs"},
});

Role role_of(Owner owner, std::string_view method, std::string_view parameter) {
  for (const Row& row : owner == Owner::Schedule ? std::span<const Row>(kRoles) : kTeRoles) {
    const bool is_its_method = row.methods.empty() || syntax::is_one_of(method, row.methods);
    if (is_its_method && syntax::is_one_of(parameter, row.parameters)) return row.role;
  }
  return Role::None;
}

/// Of the functions of TE and TVMScript that take a thread axis or a scope by its name.
Role role_in_function(const OpenCall& call) {
  const std::string_view keyword = call.arguments.back().keyword;
  if (call.name == "thread_binding") return keyword == "thread" ? Role::ThreadTag : Role::None;
  if (syntax::is_one_of(call.name, "thread_axis env_thread launch_thread")) {
    return keyword.empty() || keyword == "tag" ? Role::ThreadTag : Role::None;
  }
  const bool makes_buffer = call.name == "Buffer" || call.name.ends_with("_buffer");
  return makes_buffer && keyword == "scope" ? Role::Scope : Role::None;
}

std::string describe(const Loop& loop) {
  return concat("loop ", loop.var.name(), loop.range.extent.defined() ? concat(" of ", loop.range.extent) : "",
                loop.thread.empty() ? "" : concat(", bound to ", loop.thread));
}

/// Collects what may replace the word at the cursor.
class Offers {
 public:
  explicit Offers(const Cursor& cursor) : cursor_(cursor) {}

  void add(Kind kind, std::string label, std::string_view detail, std::string_view documentation = {}) {
    if (cursor_.is_in_string && kind != Kind::Name) return;
    if (kind == Kind::Name && label.find_first_of("\"'\\\r\n") != std::string::npos) return;
    if (kind == Kind::Name && !cursor_.is_in_string) label = quote(label);
    if (llvm::any_of(found_, [&](const Completion& other) { return other.label == label; })) return;
    found_.push_back({kind, label, one_line(detail), std::string(documentation), {cursor_.word, label}});
  }

  /// The names that are the same in every program.
  void add_fixed(Role role) {
    for (const std::string_view axis : ir::kThreadAxes) {
      if (role == Role::ThreadTag) add(Kind::Name, std::string(axis), "thread axis");
    }
    for (const std::string_view scope : ir::kUsualScopes) {
      if (role == Role::Scope) add(Kind::Name, std::string(scope), "storage scope");
    }
  }

  std::vector<Completion> take() { return std::move(found_); }

 private:
  const Cursor& cursor_;
  std::vector<Completion> found_;
};

/// Completes an argument from the state of the schedule at the call.
class Completer {
 public:
  Completer(const Probe& probe, const OpenCall& call, const Primitive& primitive, Offers& offers)
      : probe_(probe),
        file_(probe.file()),
        moment_(*probe.moment()),
        call_(call),
        primitive_(primitive),
        offers_(offers),
        te_(te_schedule_at(file_, moment_)),
        loops_(file_) {
    if (te_ == nullptr) module_ = module_at(file_, moment_).value_or(ir::Module());
  }

  void add(Role role, std::string_view parameter, const std::vector<std::string>& expressions) {
    for (const std::string& expression : expressions) add_variable(role, expression);
    if (role == Role::BlockName || role == Role::Block) add_block_names();
    if (role == Role::ReadIndex || role == Role::WriteIndex) add_buffers(role);
    if (role == Role::Factor) add_factors(parameter);
    if (role == Role::Intrinsic) add_intrinsics();
    for (const ir::Function& function : module_.functions) {
      if (role == Role::FunctionName) offers_.add(Kind::Name, function.name, "function");
    }
  }

 private:
  const tvm::Thing* thing(std::string_view expression) const {
    const tvm::Sighting* seen = probe_[expression];
    return seen != nullptr && !seen->is_list ? seen->things.data() : nullptr;
  }

  /// The text of the earlier argument for one of these parameters.
  std::string_view given(std::string_view parameters) const {
    for (size_t i = 0; i + 1 < call_.arguments.size(); ++i) {
      const std::optional<size_t> place = primitive_.parameter_for(call_, i);
      if (place && syntax::is_one_of(primitive_.parameters[*place].name, parameters)) return call_.arguments[i].text;
    }
    return {};
  }

  const ir::Block* find_block(llvm::function_ref<bool(const ir::Block&)> test) const {
    for (const ir::Function& function : module_.functions) {
      const ir::Path path = ir::find_path(function.body, [&](const ir::Stmt& stmt) {
        return stmt.as<ir::Block>() != nullptr && test(*stmt.as<ir::Block>());
      });
      if (!path.empty()) return path.back().as<ir::Block>();
    }
    return nullptr;
  }

  /// By its handle, or by its name in quotes.
  const ir::Block* block_of(std::string_view expression) const {
    const auto* handle = std::get_if<BlockHandle>(thing(expression));
    const bool is_string = expression.size() >= 2 && (expression[0] == '"' || expression[0] == '\'');
    return find_block([&](const ir::Block& block) {
      if (handle != nullptr) return block.label == handle->label;
      return is_string && block.label.name() == expression.substr(1, expression.size() - 2);
    });
  }

  /// The stage whose loops the call takes.
  const te::Stage* stage_of_axes() const {
    if (const auto* tensor = std::get_if<te::Tensor>(call_.name == "rfactor" ? thing(given("tensor")) : nullptr)) {
      const std::optional<te::StageId> id = te_->find(*tensor->op);
      return id ? &(*te_)[*id] : nullptr;
    }
    const auto* stage = std::get_if<tvm::Stage>(thing(call_.name == "compute_at" ? given("parent") : call_.receiver));
    return stage != nullptr && stage->id < te_->size() ? &(*te_)[stage->id] : nullptr;
  }

  /// Empty unless the thing is live, and of the kind that is wanted.
  std::string detail_of(Role role, const tvm::Thing& thing) {
    if (const auto* handle = std::get_if<BlockHandle>(&thing); handle != nullptr) {
      const ir::Block* block = find_block([&](const ir::Block& each) { return each.label == handle->label; });
      const bool is_wanted = role == Role::Block || role == Role::BlockOrLoop;
      return block != nullptr && is_wanted ? concat("block ", quote(block->label.name())) : "";
    }
    if (const auto* handle = std::get_if<LoopHandle>(&thing); handle != nullptr) {
      const auto loop =
          role == Role::Loop || role == Role::BlockOrLoop ? loops_.find(handle->var, moment_) : std::nullopt;
      return loop ? describe(*loop) : "";
    }
    return te_ != nullptr ? te_detail_of(role, thing) : "";
  }

  std::string te_detail_of(Role role, const tvm::Thing& thing) {
    if (const auto* tensor = std::get_if<te::Tensor>(&thing); tensor != nullptr && role == Role::Tensor) {
      return te_->find(*tensor->op) ? concat("tensor ", quote(tensor->buffer()->name)) : "";
    }
    if (const auto* stage = std::get_if<tvm::Stage>(&thing); stage != nullptr && role == Role::Stage) {
      const auto* own = std::get_if<tvm::Stage>(this->thing(call_.receiver));
      if (stage->id >= te_->size() || (own != nullptr && own->id == stage->id)) return "";
      return (*te_)[stage->id].leaves.empty() ? "" : concat("stage ", quote((*te_)[stage->id].name()));
    }
    const auto* axis = std::get_if<te::Axis>(&thing);
    if (axis == nullptr) return "";
    if (role == Role::ThreadAxis) return axis->thread;
    const bool is_wanted = role == Role::Axis || (role == Role::ReduceAxis && axis->kind == te::AxisKind::Reduce);
    const te::Stage* stage = is_wanted ? stage_of_axes() : nullptr;
    if (stage == nullptr || !llvm::is_contained(stage->leaves, *axis)) return "";
    return describe(loops_.find(axis->var, moment_).value_or(Loop{axis->var}));
  }

  void add_variable(Role role, const std::string& expression) {
    const tvm::Sighting* seen = probe_[expression];
    if (seen == nullptr || expression == "_") return;
    for (size_t i = 0; i < seen->things.size(); ++i) {
      const tvm::Thing& item = seen->things[i];
      const bool has_owner = !std::holds_alternative<te::Axis>(item) && !std::holds_alternative<te::Tensor>(item);
      if (has_owner && (!seen->moment || seen->moment->track != moment_.track)) continue;
      const std::string label = seen->is_list ? concat(expression, "[", i, "]") : expression;
      const bool is_taken = llvm::any_of(call_.arguments, [&](const Argument& each) { return each.text == label; });
      const std::string detail = is_taken ? "" : detail_of(role, item);
      if (!detail.empty()) offers_.add(Kind::Variable, label, detail);
    }
  }

  void add_block_names() {
    for (const ir::Function& function : module_.functions) {
      ir::walk(function.body, [&](const ir::Stmt& stmt) {
        const auto* block = stmt.as<ir::Block>();
        if (block == nullptr || stmt.same(function.body)) return;
        const std::string written = join(block->writes, ", ", [](const ir::Region& each) { return each.buffer->name; });
        offers_.add(Kind::Name, block->label.name(),
                    concat("block", module_.functions.size() > 1 ? concat(" of ", function.name) : "",
                           written.empty() ? "" : concat(" that writes ", written)));
      });
    }
    if (call_.name.starts_with("get_") && !module_.functions.empty()) {
      const auto* root = module_.functions[0].body.as<ir::Block>();
      if (root != nullptr) offers_.add(Kind::Name, root->label.name(), "the block around all others");
    }
  }

  void add_buffers(Role role) {
    const ir::Block* block = block_of(given("block"));
    if (block == nullptr) return;
    size_t index = 0;
    for (const ir::Region& region : role == Role::ReadIndex ? block->reads : block->writes) {
      offers_.add(Kind::Number, concat(index++), concat(region));
    }
  }

  void add_factors(std::string_view parameter) {
    const tvm::Thing* split = thing(given(parameter == "y_factor" ? "y_parent" : "loop parent x_parent"));
    const ir::Var var = split != nullptr ? variable_of(*split) : ir::Var();
    const std::optional<Loop> loop = var.defined() ? loops_.find(var, moment_) : std::nullopt;
    if (!loop || !loop->range.extent.is(ir::Op::Int) || call_.items.has_value() != (te_ == nullptr)) return;
    const int64_t extent = loop->range.extent.as_int().value_or(0);
    int64_t rest = extent;
    for (const std::string_view item : call_.items.value_or(std::vector<std::string_view>())) {
      if (item == "None") continue;
      const auto* value = std::get_if<ir::Expr>(thing(concat("int(", item, ")")));
      const int64_t factor = value != nullptr ? value->as_int().value_or(0) : 0;
      rest = factor > 0 && rest % factor == 0 ? rest / factor : 0;
    }
    size_t count = 0;
    for (const int64_t factor : divisors_of(rest)) {
      if (factor == 1 || ++count > kMostFactors) continue;
      offers_.add(Kind::Number, concat(factor), concat("divides ", extent, ", and leaves ", rest / factor));
    }
  }

  /// Those of TVM's own with which the call would succeed.
  void add_intrinsics() {
    arith::Prover prover(file_.options.cancellation);
    schedule::Schedule tiled(module_, Releases::only(file_.analysis.release), prover);
    const tvm::Thing* target = thing(given("block_or_loop"));
    std::optional<BlockHandle> block;
    if (const auto* handle = std::get_if<BlockHandle>(target)) block = *handle;
    if (const auto* loop = std::get_if<LoopHandle>(target)) {
      succeeds([&] { block = schedule::blockize(tiled, loop->origin, *loop); });
    }
    for (const schedule::BuiltinIntrinsic& row : schedule::builtin_intrinsics()) {
      if (!block || !row.releases.contains(file_.analysis.release)) continue;
      schedule::Schedule trial = tiled;
      const auto apply = [&] {
        schedule::tensorize(trial, block->origin, *block, schedule::make_intrinsic(row.name, row.instruction));
      };
      const auto is_error = [](const schedule::Finding& each) { return each.diagnostic.severity == Severity::Error; };
      if (!succeeds(apply) || llvm::any_of(trial.take_findings(), is_error)) continue;
      offers_.add(Kind::Name, row.name,
                  row.constant.empty() ? "fits this tile" : concat("fits this tile; ", row.constant));
    }
  }

  static bool succeeds(llvm::function_ref<void()> call) {
    try {
      call();
      return true;
    } catch (const schedule::Refusal&) {
      return false;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  const Probe& probe_;
  File file_;
  tvm::Moment moment_;
  const OpenCall& call_;
  const Primitive& primitive_;
  Offers& offers_;
  const te::Schedule* te_;
  ir::Module module_;
  Loops loops_;
};

/// What might be written for an argument: the names in sight, and TE's stages and axes, which often have none.
std::vector<std::string> candidates(const Cursor& cursor, const OpenCall& call) {
  std::vector<std::string> all(cursor.names.begin(), cursor.names.end());
  const std::string_view schedule = call.receiver.substr(0, call.receiver.find('['));
  std::string_view stage = call.receiver;
  if (call.name == "compute_at" && schedule != call.receiver) {
    for (const std::string_view name : cursor.names) all.push_back(concat(schedule, "[", name, "]"));
    stage = call.arguments[0].text;
  }
  if (stage.ends_with(']')) all.insert(all.end(), {concat(stage, ".op.axis"), concat(stage, ".op.reduce_axis")});
  return all;
}

void complete_argument(const File& file, const Cursor& cursor, const OpenCall& call, Offers& offers) {
  const std::vector<std::string> variables =
      cursor.is_in_string ? std::vector<std::string>() : candidates(cursor, call);
  std::vector<std::string> expressions = {std::string(call.receiver)};
  for (const Argument& argument : call.arguments) {
    if (&argument != &call.arguments.back() && !argument.text.starts_with('*')) expressions.emplace_back(argument.text);
  }
  for (const std::string_view item : call.items.value_or(std::vector<std::string_view>())) {
    if (item != "None") expressions.push_back(concat("int(", item, ")"));
  }
  llvm::append_range(expressions, variables);
  const Probe probe(file, cursor.statement, expressions);
  const std::optional<Owner> owner = owner_of(file, probe, call.receiver);
  const auto primitive = owner ? find_primitive(*owner, file.analysis.release, call.name) : std::nullopt;
  if (!primitive) return;

  if (const std::optional<size_t> place = primitive->parameter_for(call, call.arguments.size() - 1)) {
    const std::string_view parameter = primitive->parameters[*place].name;
    const Role role = role_of(*owner, call.name, parameter);
    offers.add_fixed(role);
    if (probe.moment()) Completer(probe, call, *primitive, offers).add(role, parameter, variables);
  }
  if (call.items || !call.arguments.back().keyword.empty()) return;
  std::vector<Primitive::Parameter> left = primitive->parameters;
  for (size_t i = 0; i + 1 < call.arguments.size(); ++i) {
    if (const std::optional<size_t> place = primitive->parameter_for(call, i)) left[*place] = {.is_variadic = true};
  }
  for (const Primitive::Parameter& parameter : left) {
    if (!parameter.is_variadic && call.arguments.size() > 1) {
      offers.add(Kind::Keyword, concat(parameter.name, "="), parameter.label);
    }
  }
}

void complete_member(const File& file, const Cursor& cursor, Offers& offers) {
  const Probe probe(file, cursor.statement, {std::string(cursor.receiver)});
  const std::optional<Owner> owner = owner_of(file, probe, cursor.receiver);
  if (!owner) return;
  for (const Primitive& primitive : primitives(*owner, file.analysis.release)) {
    offers.add(Kind::Method, std::string(primitive.name), primitive.label(), primitive.documentation);
  }
}

}  // namespace

std::vector<Completion> complete(const File& file, uint32_t offset) {
  const auto cursor = file.analysis.trace != nullptr ? read_cursor(file.source.text(), offset) : std::nullopt;
  if (!cursor) return {};
  Offers offers(*cursor);
  if (!cursor->receiver.empty()) {
    complete_member(file, *cursor, offers);
  } else if (!cursor->calls.empty() && cursor->calls[0].is_direct) {
    const OpenCall& call = cursor->calls[0];
    if (!call.receiver.empty() && is_primitive(call.name)) complete_argument(file, *cursor, call, offers);
    if (cursor->is_in_string) offers.add_fixed(role_in_function(call));
  }
  return offers.take();
}

}  // namespace heddle::ide
