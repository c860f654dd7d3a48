// The sampling calls.

#include <algorithm>
#include <numeric>

#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/schedule/call.h"
#include "analysis/schedule/loop_primitives.h"
#include "analysis/schedule/scope.h"

namespace heddle::schedule {
namespace {

constexpr std::string_view kSamplingPrefix = "sample_";
constexpr int64_t kMaxTiles = 256;
/// Larger prime factors of an extent stay in the outermost tile.
constexpr int64_t kMaxPrime = 4096;

[[noreturn]] void refuse_sample(Origin call, std::string message, std::string help) {
  refuse(call, {.rule = "invalid-sample",
                .message = std::move(message),
                .help = std::move(help),
                .raises = Refusal::Raises::ValueError});
}

/// Ends a call that had no decision. `decision` is the argument that gives the same outcome.
void commit_choice(Call& call, std::string_view outcome, std::string_view decision) {
  call.report(Severity::Hint,
              {.rule = "one-configuration",
               .message = concat(call.primitive(), " has no decision, so one configuration is checked: ", outcome),
               .help = concat("pass decision=", decision, " to fix this one, or another decision to check that")});
  call.commit(call.function().body);
}

Tiles commit_tiles(Call& call, Tiles tiles) {
  const std::string text = concat("[", join(tiles, ", "), "]");
  commit_choice(call, concat("the tiles ", text), text);
  return tiles;
}

void require_count(const Call& call, int64_t count) {
  if (count > kMaxTiles) throw LimitExceeded(concat("more than ", kMaxTiles, " tiles"));
  if (count < 2) {
    refuse_sample(call.origin(), concat("cannot divide a loop into ", count_of(count, "tile")), "ask for two or more");
  }
}

Tiles ones(const Call& call, int64_t count, int64_t outermost) {
  require_count(call, count);
  Tiles tiles(count, 1);
  tiles[0] = outermost;
  return tiles;
}

/// Deals out the extent's prime factors from the innermost tile outwards, round and round.
Tiles even_tiles(const Call& call, int64_t extent, int64_t count, int64_t max_innermost) {
  Tiles tiles = ones(call, count, 1);
  int64_t at = 0;
  for (int64_t prime = 2; prime <= std::min(extent, kMaxPrime); ++prime) {
    for (; extent % prime == 0; extent /= prime) {
      at = (at + count - 1) % count;
      if (at == count - 1 && max_innermost != -1 && tiles[at] * prime > max_innermost) --at;
      tiles[at] *= prime;
    }
  }
  tiles[0] *= extent;
  return tiles;
}

/// From the innermost tile outwards, one that does not divide what is left takes all of it.
Tiles fitted(const Call& call, int64_t extent, Tiles tiles) {
  require_count(call, std::ssize(tiles));
  for (size_t i = tiles.size() - 1; i > 0; --i) {
    if (tiles[i] < 1) {
      refuse_sample(call.origin(), concat("the decision has a tile of ", tiles[i]), "give positive tiles");
    }
    if (extent % tiles[i] != 0) tiles[i] = extent;
    extent /= tiles[i];
  }
  tiles[0] = extent;
  return tiles;
}

/// Whether a copy of the schedule takes the step.
bool accepts(Schedule trial, llvm::function_ref<void(Schedule&)> step) {
  try {
    step(trial);
  } catch (const Refusal&) {
    return false;
  }
  const std::vector<Finding> findings = trial.take_findings();
  return std::none_of(findings.begin(), findings.end(), [](const Finding& finding) { return finding.tvm_raises; });
}

/// The loops that are around all of the block's consumers.
std::vector<LoopSite> consumer_loops(const Call& call, const BlockSite& block) {
  const std::vector<BlockSite> consumers = Scope::around(block, call.origin()).consumers(*block);
  if (consumers.empty()) return {};
  std::vector<LoopSite> loops = loops_around(consumers[0]);
  std::erase_if(loops, [&](const LoopSite& loop) { return !loop.holds(consumers.back()); });
  return loops;
}

bool is_spatial(const LoopSite& loop) {
  for (const BlockSite& block : blocks_under(loop.path())) {
    for (const ir::BlockIter& iter : block->iters) {
      if (iter.kind != ir::IterKind::Spatial && ir::uses(iter.value, loop->var)) return false;
    }
  }
  return true;
}

/// The positions of the loops that TVM would try. It passes over unit loops, and stops at a spatial loop inside a
/// reduction, and at a reduction that has no spatial loop inside.
std::vector<int64_t> candidate_positions(std::span<const LoopSite> loops) {
  std::vector<int64_t> positions;
  bool is_reducing = false;
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    if ((*loop)->range.extent.is_int(1)) continue;
    const bool spatial = is_spatial(*loop);
    if (spatial ? is_reducing : std::none_of(loop, loops.end(), is_spatial)) break;
    is_reducing = !spatial;
    positions.push_back(loop - loops.begin());
  }
  return positions;
}

}  // namespace

const Step* own_choice(const History& history) {
  const auto found = std::find_if(history.steps.begin(), history.steps.end(),
                                  [](const Step& step) { return step.primitive.starts_with(kSamplingPrefix); });
  return found == history.steps.end() ? nullptr : &*found;
}

int64_t sample_categorical(Schedule& schedule, Origin origin, std::span<const int64_t> candidates,
                           std::span<const double> probabilities, std::optional<int64_t> decision) {
  const int64_t count = std::ssize(candidates);
  if (count == 0 || count != std::ssize(probabilities)) {
    refuse_sample(origin, concat("there are ", count_of(count, "candidate"), ", and probs has ", probabilities.size()),
                  "give one candidate or more, and a probability for each");
  }
  const int64_t index =
      decision.value_or(std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin());
  if (index < 0 || index >= count) {
    refuse_sample(origin, concat("the decision ", index, " is none of the ", count_of(count, "candidate")),
                  concat("a decision is a position in the list, from 0 to ", count - 1));
  }
  if (!decision && count > 1 && !schedule.module().functions.empty()) {
    Call call(schedule, "sample_categorical", origin, schedule.working_function().value_or(0));
    commit_choice(call, concat("the candidate ", candidates[index]), concat(index));
  }
  return candidates[index];
}

Tiles sample_perfect_tile(Schedule& schedule, Origin origin, const LoopHandle& loop, int64_t count,
                          int64_t max_innermost_factor, const std::optional<Tiles>& decision) {
  Call call(schedule, "sample_perfect_tile", origin, loop.function);
  const int64_t extent = call.locate(loop)->range.extent.as_int().value_or(0);
  if (extent < 1) return ones(call, count, -1);
  if (decision) return fitted(call, extent, *decision);
  if (max_innermost_factor < 1 && max_innermost_factor != -1) {
    refuse_sample(origin, concat("no tile is at most ", max_innermost_factor), "pass -1 for no limit");
  }
  Tiles tiles = even_tiles(call, extent, count, max_innermost_factor);
  return extent == 1 ? tiles : commit_tiles(call, std::move(tiles));
}

Tiles sample_partitioned_tile(Schedule& schedule, Origin origin, const LoopHandle& loop, int64_t count,
                              int64_t position, int64_t inner_factor, const std::optional<Tiles>& decision) {
  Call call(schedule, "sample_partitioned_tile", origin, loop.function);
  if (inner_factor < 1 || position < 0 || position >= count) {
    refuse_sample(origin, concat("cannot put a factor of ", inner_factor, " into tile ", position, " of ", count),
                  "give a positive innerpart_factor, and a partition_pos below n");
  }
  const int64_t extent = call.locate(loop)->range.extent.as_int().value_or(0);
  if (extent < 1 || extent % inner_factor != 0) return ones(call, count, -1);
  if (!decision) {
    Tiles tiles = even_tiles(call, extent / inner_factor, count, -1);
    tiles[position] *= inner_factor;
    return commit_tiles(call, std::move(tiles));
  }
  int64_t lacking = inner_factor;
  for (int64_t i = position; i < std::ssize(*decision); ++i)
    lacking /= std::gcd(lacking, std::max<int64_t>((*decision)[i], 1));
  if (lacking == 1) return fitted(call, extent, *decision);
  Tiles tiles = ones(call, count, extent / inner_factor);
  tiles[position] = inner_factor;
  return tiles;
}

Location sample_compute_location(Schedule& schedule, Origin origin, const BlockHandle& handle,
                                 std::optional<int64_t> decision) {
  Call call(schedule, "sample_compute_location", origin, handle.function);
  const BlockSite block = call.locate(handle);
  if (!decision) {
    commit_choice(call, concat(named(*block), " stays where it is"), "-1");
    return Unattached::Root;
  }
  // A decision that is no candidate becomes the nearest one further out.
  const std::vector<LoopSite> loops = consumer_loops(call, block);
  const std::vector<int64_t> positions = candidate_positions(loops);
  for (auto position = positions.rbegin(); position != positions.rend(); ++position) {
    const LoopHandle loop = call.handle(loops[*position]->var);
    const auto attach = [&](Schedule& trial) {
      compute_at(trial, origin, handle, loop, {.preserve_unit_loops = true});
    };
    if (*position <= *decision && accepts(schedule, attach)) return loop;
  }
  const auto inline_it = [&](Schedule& trial) { compute_inline(trial, origin, handle); };
  const bool is_inlined = *decision < static_cast<int64_t>(Unattached::Root) && accepts(schedule, inline_it);
  return is_inlined ? Unattached::Inlined : Unattached::Root;
}

}  // namespace heddle::schedule
