#include "analysis/rules/catalog.h"

#include <array>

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
    {"divergent-barrier", Error, "Only some threads of a block reach a barrier"},
    {"vectorize-symbolic", Error, "The extent of a vectorized loop is not a constant"},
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
    {"tvm-refuses", Warning, "TVM refuses a step that is legal"},
    {"not-analyzed", Hint, "Something that Heddle cannot know or does not model stopped the check"},
    {"unproved", Hint, "A question was neither proved nor refuted"},
});

}  // namespace

std::span<const RuleInfo> catalog() { return kCatalog; }

}  // namespace heddle::rules
