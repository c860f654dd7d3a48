#include "analysis/ide/primitives.h"

#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/tokens.h"
#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/spellings.h"
#include "analysis/script/tvm/te_schedule.h"

namespace heddle::ide {
namespace {

struct Entry {
  std::string_view name;
  std::string_view text;
};

// clang-format off
constexpr std::array kSchedule = std::to_array<Entry>({
    {"get_sblock", "The block of that name. Exactly one block of the function must have it."},
    {"get_loops", "The loops around a block, outermost first, up to the block that holds it."},
    {"split", "Cuts a loop into nested loops, outermost first. One factor may be `None`; else their product must cover the extent. The loop must start at 0 and be neither bound nor annotated. Factors that do not divide leave a guard."},
    {"fuse", "Joins loops into one. Each must be the only statement of the one before, start at 0 and be neither bound nor annotated, and no extent may depend on another of them."},
    {"reorder", "Puts loops in this order; those between them stay. They must lie on one unbranched nest, whose blocks have affine bindings and only spatial or reduce iterators."},
    {"bind", "Runs a loop's iterations as GPU blocks or threads. The blocks under it must be complete or reductions, and a reduce loop may go only to `threadIdx`."},
    {"vectorize", "Does a loop's iterations in one vector operation. It must feed only spatial iterators, and needs a constant extent to be built."},
    {"unroll", "Marks a loop to be written out. Any loop may be marked."},
    {"parallel", "Shares a loop's iterations among CPU threads. It must feed only spatial iterators, of blocks that are complete or reductions."},
    {"cache_read", "Adds a block that copies one of the buffers that a block reads into the scope, and gives the new block. At most one block may write that buffer."},
    {"cache_write", "Makes a block write into a new buffer in the scope, and gives the block that copies it back. No other block may write that buffer."},
    {"compute_at", "Moves a producer under a loop, where it computes just what that iteration needs. All of its consumers must be under the loop, and it must not write an output."},
    {"reverse_compute_at", "Moves a consumer under a loop, where it takes just what that iteration has made. All of its producers must be under the loop."},
    {"compute_inline", "Puts a block's value in place of each read of it. The block must be one store, indexed by its iterators, with no reduction, and not to an output."},
    {"reverse_compute_inline", "Folds an elementwise block into its only producer, which must be complete and have no other consumer."},
    {"decompose_reduction", "Moves a reduction's init into a block of its own ahead of the loop, and gives that block. No reduce loop may be outside that loop."},
    {"rfactor", "Keeps a partial result for each iteration of a reduce loop, and gives the block that computes them; `factor_axis` places the new dimension. The block needs an init and a reducer that TVM knows."},
    {"storage_align", "Pads a buffer that the block writes, until the stride of `axis` is `offset` modulo `factor`. The buffer must not be a parameter."},
    {"set_scope", "Moves a buffer that the block writes to another scope. A block must allocate it."},
    {"blockize", "Wraps a loop, or neighbouring blocks, in a new block and gives that. The loops outside and inside must divide each binding into whole tiles."},
    {"tensorize", "Replaces a block, or the tile under a loop, with a tensor intrinsic. It must equal the intrinsic's description in extents, types, scopes and body."},
    {"annotate", "Attaches a key and a value to a block or loop. An annotated loop can no longer be split or fused."},
    {"unannotate", "Takes an annotation off a block or loop, which must have it."},
    {"transform_layout", "Rearranges a buffer's elements by an index map, in every block that uses it. The map must be one to one; `pad_value` fills any places that it leaves over."},
    {"transform_block_layout", "Gives a block new iterators and loops by an index map, which must be a bijection that does not mix spatial and reduce iterators."},
    {"reindex", "Adds a copy of a buffer that is indexed by the block's plain iterators, and gives the copying block. The block must access the buffer at one set of indices."},
    {"pad_einsum", "Rounds each iterator's extent up to a multiple of its number, with padded copies of the operands. The block's indices must be plain iterators."},
    {"decompose_padding", "Fills the padding in a block of its own ahead of the loop, and gives that block. The block must choose between a value and a constant."},
    {"can_decompose_padding", "Whether `decompose_padding` would succeed. It changes nothing."},
    {"get_producers", "The blocks of the same scope that write what this block reads."},
    {"get_consumers", "The blocks of the same scope that read what this block writes."},
    {"get_child_blocks", "The outermost blocks inside a block or loop."},
    {"get_output_blocks", "The blocks inside this one that write a buffer which it does not allocate."},
    {"get", "The statement or the number that a handle stands for now."},
    {"get_sref", "The reference to the statement that a handle stands for now."},
    {"add_unit_loop", "Puts a loop of one iteration around a block or loop, and gives it. It does not apply to the root block."},
    {"merge", "Runs the bodies of several loops in one. They must be in the same scope, start at 0, have equal extents and be neither bound nor annotated."},
    {"loop_partition", "Cuts a loop into consecutive loops of these lengths. One may be `None`. The extent must be a constant."},
    {"reorder_block_iter_var", "Lists a block's iterators in another order, which must name each position once."},
    {"reindex_cache_read", "Like `cache_read`, with the copy laid out by a map of the block's iterators. Each iteration must read one element of the buffer."},
    {"reindex_cache_write", "Like `cache_write`, with the copy laid out by a map of the block's iterators. Each iteration must write one element of the buffer."},
    {"cache_inplace", "Caches a buffer that the block both reads and writes, and gives the blocks that copy it in and out."},
    {"cache_index", "Computes a block's index expressions ahead of it, into buffers, and gives the new blocks."},
    {"read_at", "Copies what a block reads of a buffer into the scope in each iteration of the loop, and gives the copying block."},
    {"write_at", "Makes a block write into the scope, copies that back in each iteration of the loop, and gives the copying block."},
    {"rolling_buffer", "Keeps only a moving window of a buffer that the block writes. Successive tiles must overlap along a loop."},
    {"fuse_reduction_epilogue", "Folds an elementwise block, such as one that adds a bias, into the reduction whose result it reads."},
    {"set_axis_separator", "Says where a buffer's dimensions are kept apart when it is flattened. A block must allocate it."},
    {"annotate_buffer_access", "Replaces the region that a block is taken to read or write of a buffer. TVM trusts the new one."},
    {"unsafe_set_dtype", "Changes the type of a buffer that the block writes, with casts at each access. A block must allocate it, and results may change."},
    {"unsafe_hide_buffer_access", "Drops regions from a block's reads or writes, so that later calls overlook those accesses."},
    {"sample_perfect_tile", "Draws `n` factors whose product is the loop's extent, unless `decision` gives them."},
    {"sample_partitioned_tile", "Draws `n` factors for a loop, of which those from `partition_pos` on multiply to a multiple of `innerpart_factor`."},
    {"sample_categorical", "Draws one of the candidates, each of which needs a probability. `decision` is the index of the one to take."},
    {"sample_compute_location", "Draws a place for `compute_at`: a loop, the root or inline."},
    {"work_on", "Chooses the module's function in which blocks are looked up from now on."},
    {"copy", "A schedule that goes its own way from here, and takes the handles made so far."},
    {"show", "Prints the program and the calls that led to it."},
    {"seed", "Sets the seed for the sampling calls."},
    {"fork_seed", "Draws a seed for another schedule."},
    {"remove_rv", "Forgets a handle, which must not be used again."},
    {"enter_postproc", "Marks where a tuner's post-processing starts. It changes nothing."},
});

constexpr std::array kTeSchedule = std::to_array<Entry>({
    {"cache_read", "Adds a stage that copies a tensor into the scope for these readers, and gives the copy. Each reader must read the tensor."},
    {"cache_write", "Computes a tensor in the scope, leaves its own stage to copy that back, and gives the new tensor. The reduce axes go to the new stage, so call it before you schedule them."},
    {"rfactor", "Keeps a partial result for each value of a reduce axis, and gives the tensor of those. The axis must be a loop of the tensor's stage."},
    {"create_group", "Gives one stage for all between the inputs and the outputs, so that they can be attached together."},
    {"normalize", "A copy of the schedule in the form that bound inference needs."},
});

constexpr std::array kStage = std::to_array<Entry>({
    {"split", "Cuts an axis into an outer and an inner one. Give `factor`, the inner extent, or `nparts`, the outer. The axis must be a loop of this stage. A number that does not divide leaves a guard."},
    {"tile", "Splits two axes, and gives and orders the loops as x outer, y outer, x inner, y inner."},
    {"fuse", "Joins axes into one. They must be neighbouring loops of this stage, and all spatial or all reduce axes."},
    {"reorder", "Puts these loops of the stage in this order; the others stay. None may be named twice."},
    {"bind", "Runs a loop's iterations as GPU blocks or threads. It takes what `thread_axis` gives, not a name. Loops that share a thread axis in a kernel need equal extents."},
    {"compute_at", "Computes this stage inside a loop of another, just as far as that iteration needs. That loop must enclose every reader."},
    {"compute_inline", "Puts this stage's value in place of each read of it. It must be neither a reduction nor an output."},
    {"compute_root", "Computes this stage whole, in loops of its own."},
    {"vectorize", "Does a loop's iterations in one vector operation. It must not be a reduce axis, and needs a constant extent."},
    {"unroll", "Marks a loop of this stage to be written out."},
    {"parallel", "Shares a loop's iterations among CPU threads. They must be independent."},
    {"set_scope", "Chooses the memory that holds this stage's tensor."},
    {"storage_align", "Pads the tensor until the stride of `axis`, one of the operation's own axes, is `offset` modulo `factor`."},
    {"tensorize", "Replaces the loops from this one inwards with a tensor intrinsic. They must compute just what it declares."},
    {"pragma", "Attaches a key and a value to a loop of this stage."},
    {"double_buffer", "Asks for two copies of the tensor, so that the next tile is fetched while this one is used. It must not be an output."},
    {"set_store_predicate", "Lets only the threads that meet the condition store the result of a reduction across threads."},
    {"env_threads", "Launches these thread axes around a scan's time loop."},
    {"prefetch", "Asks for what a loop will read of a tensor `offset` iterations later."},
    {"rolling_buffer", "Keeps only a moving window of the tensor. Heddle does not check a schedule beyond this call."},
    {"transform_layout", "Rearranges the tensor's elements by an index map. Heddle does not check a schedule beyond this call."},
});

/// Those that are not None.
constexpr std::array kDefaults = std::to_array<Entry>({
    {"preserve_unit_iters", "True"}, {"disable_predication", "False"}, {"preserve_unit_loops", "False"},
    {"index", "-1"}, {"cse_thresh", "0"}, {"assume_injective_transform", "False"}, {"max_innermost_factor", "16"},
    {"partition_pos", "0"}, {"innerpart_factor", "1"}, {"factor_axis", "0"}, {"include_inputs", "False"},
});
// clang-format on

std::span<const Entry> entries_of(Owner owner) {
  if (owner == Owner::Schedule) return kSchedule;
  return owner == Owner::Stage ? std::span<const Entry>(kStage) : kTeSchedule;
}

std::string_view signature_of(Owner owner, std::string_view name) {
  const auto among = [&](const auto& methods) {
    const auto found = llvm::find_if(methods, [&](const auto& method) { return method.name() == name; });
    return found != methods.end() ? found->signature : "";
  };
  if (owner == Owner::Schedule) return among(tvm::schedule_methods());
  return among(owner == Owner::Stage ? tvm::te_stage_methods() : tvm::te_schedule_methods());
}

bool accepts(Release release, const std::string& written) {
  const tvm::Spelling* spelling = tvm::find_spelling(written);
  return spelling == nullptr || spelling->releases.contains(release);
}

/// `member` is "Schedule.split".
std::vector<Primitive::Parameter> parameters_of(llvm::StringRef signature, const std::string& member, Release release) {
  llvm::SmallVector<llvm::StringRef> parts;
  signature.split('(').second.split(')').first.split(parts, ", ", -1, false);
  std::vector<Primitive::Parameter> parameters;
  bool is_keyword_only = false;
  for (const llvm::StringRef part : parts) {
    const std::string_view name = part.trim("*=");
    Primitive::Parameter parameter{name, part.back() == '=', part.front() == '*', is_keyword_only, part.str()};
    is_keyword_only = is_keyword_only || parameter.is_variadic;
    if (name.empty() || !accepts(release, concat(member, "(", name, "=)"))) continue;
    const auto* given = llvm::find_if(kDefaults, [&](const Entry& entry) { return entry.name == name; });
    if (parameter.is_optional) parameter.label += given != kDefaults.end() ? given->text : "None";
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

/// Empty if the release has no such method.
std::string_view name_in(Release release, const std::string& member, std::string_view newest) {
  if (accepts(release, member)) return newest;
  for (const tvm::Spelling& other : tvm::spellings()) {
    if (other.same_as == member && other.releases.contains(release)) return other.written.substr(member.find('.') + 1);
  }
  return {};
}

/// Whether the file calls a method on the name that only TensorIR's schedules have.
bool is_used_as_schedule(std::string_view text, std::string_view name) {
  const std::vector<syntax::Token> tokens = syntax::tokenize(text, {0, static_cast<uint32_t>(text.size())});
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].text != name || tokens[i + 1].text != "." || !tvm::only_schedules_have(tokens[i + 2].text)) continue;
    if (signature_of(Owner::TeSchedule, tokens[i + 2].text).empty() &&
        signature_of(Owner::Stage, tokens[i + 2].text).empty()) {
      return true;
    }
  }
  return false;
}

std::optional<Owner> owner_of(const File& file, const tvm::Sighting& seen) {
  if (seen.is_list || !seen.moment) return std::nullopt;
  if (std::holds_alternative<tvm::Stage>(seen.things[0])) return Owner::Stage;
  if (!std::holds_alternative<tvm::WholeSchedule>(seen.things[0])) return std::nullopt;
  return te_schedule_at(file, *seen.moment) != nullptr ? Owner::TeSchedule : Owner::Schedule;
}

}  // namespace

std::string Primitive::label() const {
  return concat(name, "(", join(parameters, ", ", [](const Parameter& parameter) { return parameter.label; }), ")");
}

std::optional<size_t> Primitive::parameter_for(const OpenCall& call, size_t argument) const {
  const std::string_view keyword = call.arguments[argument].keyword;
  const auto has_keyword = [](const Argument& each) { return !each.keyword.empty(); };
  if (keyword.empty() && llvm::any_of(std::span(call.arguments).first(argument), has_keyword)) return std::nullopt;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    const bool is_its_turn = !parameter.is_keyword_only && (i == argument || parameter.is_variadic);
    if (keyword.empty() ? is_its_turn : parameter.name == keyword) return i;
  }
  return std::nullopt;
}

std::vector<Primitive> primitives(Owner owner, Release release) {
  constexpr std::array<std::string_view, 3> kOwners = {"Schedule.", "te.Schedule.", "Stage."};
  std::vector<Primitive> all;
  for (const Entry& entry : entries_of(owner)) {
    const std::string member = concat(kOwners[static_cast<size_t>(owner)], entry.name);
    const std::string_view name = name_in(release, member, entry.name);
    if (name.empty()) continue;
    all.push_back({name, parameters_of(signature_of(owner, entry.name), member, release), entry.text});
  }
  return all;
}

std::optional<Primitive> find_primitive(Owner owner, Release release, std::string_view name) {
  for (Primitive& primitive : primitives(owner, release)) {
    if (primitive.name == name) return std::move(primitive);
  }
  return std::nullopt;
}

bool is_primitive(std::string_view name) {
  const auto has_it = [&](Owner owner) { return !signature_of(owner, name).empty(); };
  return tvm::only_schedules_have(name) || has_it(Owner::Schedule) || has_it(Owner::TeSchedule) || has_it(Owner::Stage);
}

std::optional<Owner> owner_of(const File& file, const Probe& probe, std::string_view receiver) {
  // A parameter of a function that nothing calls is taken for a size.
  const tvm::Sighting* value = probe[receiver];
  if (value != nullptr && !std::holds_alternative<ir::Expr>(value->things[0])) return owner_of(probe.file(), *value);
  if (probe.is_plain_python() || file.analysis.trace == nullptr) return std::nullopt;
  const std::string_view name = receiver.ends_with(']') ? receiver.substr(0, receiver.find('[')) : receiver;
  for (const tvm::Sighting& seen : file.analysis.trace->sightings) {
    const std::optional<Owner> owner = file.source.text(seen.origin) == name ? owner_of(file, seen) : std::nullopt;
    if (owner && name == receiver) return owner;
    if (owner == Owner::TeSchedule) return Owner::Stage;
  }
  return is_used_as_schedule(file.source.text(), receiver) ? std::optional(Owner::Schedule) : std::nullopt;
}

}  // namespace heddle::ide
