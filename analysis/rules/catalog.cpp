#include "analysis/rules/catalog.h"

#include <array>

#include "analysis/base/text.h"

namespace heddle::rules {
namespace {

using enum Severity;

constexpr std::array kCatalog = std::to_array<RuleInfo>({
    {"syntax-error", Error, "Python would not read the file"},
    {"python-error", Error, "Python would stop with an exception"},
    {"assertion-failed", Error, "An assertion about a schedule is false"},
    {"not-in-release", Error, "The chosen release of TVM does not have that spelling"},
    {"unknown-method", Error, "A schedule has no member of that name"},
    {"invalid-argument", Error, "A call of TVM has an argument that it does not take"},
    {"unpack-mismatch", Error, "The names do not match the number of values"},
    {"invalid-tvmscript", Error, "TVMScript's parser would reject the statement"},
    {"undefined-name", Error, "A TVMScript function uses a name that nothing defines"},
    {"type-mismatch", Error, "A value does not have the type that its place needs"},
    {"invalid-assumption", Warning, "An assume comment cannot be read, or names no parameter"},
    {"unbound-kernel", Error, "A stage of a GPU program has no loop bound to a block or thread"},
    {"launch-limit", Error, "A block or a grid is larger than CUDA launches"},
    {"shared-limit", Error, "A block needs more shared memory than it can have"},
    {"out-of-bounds", Error, "An access is outside its buffer"},
    {"thread-extent-mismatch", Error, "Loops of different extents are bound to one axis in one kernel"},
    {"axis-bound-twice", Error, "A loop and one around it are bound to the same axis"},
    {"warp-extent", Error, "The extent of threadIdx.x is not a constant that divides a warp"},
    {"warp-access", Error, "An access to warp memory cannot be made from registers and shuffles"},
    {"divergent-barrier", Error, "Only some threads of a block reach a barrier"},
    {"vectorize-symbolic", Error, "The extent of a vectorized loop is not a constant"},
    {"vector-width", Error, "TVM has no vector of that type and width for the target"},
    {"invalid-pipeline", Error, "The stages and order of a software pipeline do not fit its loop"},
    {"unknown-function", Error, "The module has no function of that name"},
    {"unknown-block", Error, "No block has that name"},
    {"ambiguous-block", Error, "Several blocks have that name"},
    {"unknown-buffer", Error, "The block has no such buffer among its reads or writes"},
    {"unknown-scope", Error, "TVM has no storage scope of that name"},
    {"unknown-thread-axis", Error, "TVM has no thread axis of that name"},
    {"stale-handle", Error, "An earlier call consumed the block or loop"},
    {"root-block", Error, "The call does not apply to the root block"},
    {"only-block", Error, "The block is all that its scope holds"},
    {"different-scopes", Error, "The arguments are not inside the same block"},
    {"split-factors", Error, "The factors are not positive, or do not cover the loop"},
    {"bound-loop", Error, "A loop that is bound to a thread is split or fused"},
    {"annotated-loop", Error, "A loop that has an annotation is split or fused"},
    {"loop-start", Error, "A loop that does not start at 0 is split or fused"},
    {"not-nested", Error, "The loops are not nested as the call needs"},
    {"repeated-loop", Error, "A loop is named twice"},
    {"dependent-loop", Error, "A loop would lose another that its range depends on"},
    {"non-affine-binding", Error, "A block's bindings do not fill a box"},
    {"ordered-iterator", Error, "The call changes the order of a scan or opaque iterator"},
    {"parallel-reduction", Error, "The iterations of a reduce loop would run at once"},
    {"incomplete-block", Error, "A block is not complete, or not a reduction, as the call needs"},
    {"not-reduction", Error, "The block is not a reduction with an init"},
    {"init-inside-reduction", Error, "The init would run inside a reduce loop"},
    {"not-stage-pipeline", Error, "A block overwrites what an earlier one reads"},
    {"region-not-covered", Error, "A block reads more than its producers write"},
    {"output-block", Error, "The call would take away results that are seen outside"},
    {"multiple-writers", Error, "Several blocks write the buffer to cache"},
    {"not-allocated", Error, "The scope of a buffer that no block allocates is changed"},
    {"already-inside", Error, "The block is already inside the loop"},
    {"consumer-outside-loop", Error, "A consumer of the block is outside the loop that it moves to"},
    {"producer-outside-loop", Error, "A producer of the block is outside the loop that it moves to"},
    {"attach-index", Error, "The index would put a block before a producer or after a consumer"},
    {"unsolvable-region", Error, "The iterations that touch a region cannot be worked out"},
    {"not-inlinable", Error, "The block does not have the form that inlining needs"},
    {"inline-predicate", Error, "Inlining loses the producer's predicate"},
    {"index-overflow", Error, "An index or extent does not fit its type"},
    {"unsupported", Error, "The CUDA back end or the simulator cannot express a construct"},
    {"misaligned-access", Error, "A simulated vector access is not aligned"},
    {"division-by-zero", Error, "A simulated kernel divides by zero"},
    {"runaway-loop", Error, "A simulated loop does not end"},
    {"file-too-large", Warning, "The file is over the size limit, and is not checked"},
    {"index-map", Error, "An index map does not fit what it is applied to, or has no inverse"},
    {"pad-value", Error, "A new layout has padding, and no usable value for it"},
    {"trivial-binding", Error, "A primitive needs each iterator to be bound to one loop, in order"},
    {"not-reindexable", Error, "A block does not access the buffer at one set of indices"},
    {"not-einsum", Error, "pad_einsum needs a block whose indices are plain iterators"},
    {"not-padding", Error, "decompose_padding needs a block that chooses between a value and a constant"},
    {"unknown-annotation", Error, "unannotate names an annotation that is not there"},
    {"ignored-annotation", Warning, "annotate gives a second value for a key, and TVM keeps the first"},
    {"invalid-alignment", Error, "storage_align has an axis or a factor that is out of range"},
    {"not-permutation", Error, "A new order does not name each iterator once"},
    {"not-factorable", Error, "rfactor cannot take this loop or this reduction"},
    {"unknown-reducer", Error, "A reduction's init and update are none of TVM's reducers"},
    {"not-mergeable", Error, "The loops given to merge do not run alike"},
    {"partition-factors", Error, "The factors of loop_partition do not divide the loop into parts"},
    {"not-epilogue", Error, "A block cannot be fused into a reduction as its epilogue"},
    {"epilogue-changes-result", Warning,
     "A fused epilogue is applied at every step of the reduction, or takes away its result"},
    {"invalid-sample", Error, "The arguments or the decision of a sampling call do not fit"},
    {"one-configuration", Hint, "A sampling call has no decision, so one of its outcomes was checked"},
    {"changes-result", Error, "An output comes out differently than without the schedule"},
    {"uninitialized-read", Error, "An output is computed from memory that nothing has written"},
    {"data-race", Error, "Threads touch the same element, and nothing orders them"},
    {"not-in-place", Error, "The block does not both read and write the buffer"},
    {"not-rollable", Error, "The buffer is not produced in overlapping windows along a loop"},
    {"not-single-element", Error, "An iteration of the block touches several elements of the buffer"},
    {"no-place-for-copy", Error, "No place for a cache's copy lies between the buffer's writers and readers"},
    {"ignored-argument", Warning, "TVM ignores an argument, and computes something else than is written"},
    {"subspace-not-divisible", Error, "The loops of a block cannot be cut into tiles of one shape"},
    {"tensorize-mismatch", Error, "A block differs from the description of a tensor intrinsic"},
    {"unknown-intrinsic", Error, "No tensor intrinsic has that name"},
    {"invalid-intrinsic", Error,
     "A tensor intrinsic's description and implementation do not fit, or its name is taken"},
    {"invalid-fragment", Error,
     "A tensor-core call has a shape, type, stride or address that the hardware does not take"},
    {"dropped-offset", Warning, "TVM's blockize loses the offset of a binding"},
    {"dropped-predicate", Warning, "TVM's blockize loses a condition of the block's predicate"},
    {"layout-overlap", Warning, "A new layout gives two elements of a buffer one place"},
    {"dropped-init", Warning, "TVM's blockize of a list of blocks loses a reduction's init"},
    {"tvm-refuses", Warning, "TVM refuses a step that is legal"},
    {"unused-suppression", Warning, "An ignore comment names a rule that has no finding on its line"},
    {"invariant-guard", Hint, "A guard is tested inside a loop that it does not depend on"},
    {"redundant-guard", Hint, "A guard always holds"},
    {"simplifiable-condition", Hint, "A condition has a shorter form"},
    {"unit-loop", Hint, "A loop runs once"},
    {"tail-guard", Hint, "A split does not divide its loop, so each iteration tests a guard"},
    {"partial-warp", Hint, "A block's threads do not fill its warps"},
    {"uncoalesced-access", Hint, "A warp touches more sectors of global memory than its data fills"},
    {"bank-conflict", Hint, "Lanes of a warp wait for one another on a bank of shared memory"},
    {"not-analyzed", Hint, "Something that Heddle cannot know or does not model stopped the check"},
    {"unproved", Hint, "A question was neither proved nor refuted"},
});

}  // namespace

std::span<const RuleInfo> catalog() { return kCatalog; }

const RuleInfo* find_rule(std::string_view name) {
  for (const RuleInfo& rule : kCatalog) {
    if (rule.name == name) return &rule;
  }
  return nullptr;
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  for (const RuleInfo& rule : kCatalog) names.emplace_back(rule.name);
  return names;
}

std::string explanation(std::string_view name) {
  const RuleInfo* rule = find_rule(name);
  return rule != nullptr ? concat("## ", name, "\n\n*", name_of(rule->severity), "*: ", rule->summary, ".\n") : "";
}

}  // namespace heddle::rules
