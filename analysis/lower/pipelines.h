#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/lower/sharing.h"

/// Software pipelines and double buffers. A loop's body is a list of *parts*, each with a stage. In trip `t` of the
/// pipeline, a part of stage `s` does its work of iteration `t - s`.
///
/// The proofs see the loop as it is written. So a pipeline is made only if it keeps the order of every two accesses
/// that conflict; any other loop runs as it is written, and `doubts` gets a hint that says why.
namespace heddle::lower {

inline constexpr std::string_view kStages = "software_pipeline_stage";
inline constexpr std::string_view kOrder = "software_pipeline_order";
inline constexpr std::string_view kAsyncStages = "software_pipeline_async_stages";

// The passes.

/// Marks the parts as TVM numbers them, and the blocks that fill double buffers, so that both are known when the blocks
/// are gone.
ir::Stmt mark_pipelines(const ir::Stmt& body, Diagnostics& doubts);
ir::Stmt without_pipeline_marks(const ir::Stmt& body);

/// Turns each pipelined loop of a simplified kernel into a prologue, a steady state and an epilogue.
ir::Stmt pipeline_loops(const ir::Stmt& nest, const arith::Facts& facts, arith::Prover& prover, Diagnostics& doubts);

// What they share.

enum class Mark : uint8_t {
  None,
  /// For these three, the value of the Attr is the number of the first part.
  Part,
  StagedCopy,         ///< Two parts: into registers, and from there into shared memory.
  InnerPipeline,      ///< Three parts: its prologue, its steady state and its epilogue.
  DoubleBuffer,       ///< TE's, which TVM always doubles.
  DoubleBufferScope,  ///< TensorIR's, which TVM doubles only in a pipeline.
};

Mark pipeline_mark_of(const ir::Stmt& stmt);

/// Empty unless the loop has a list of numbers under that key.
std::vector<int64_t> numbers_of(const ir::For& loop, std::string_view key);

/// Whether a block of the statement asks to copy through registers, which makes two parts of it.
bool has_staged_copy(const ir::Stmt& stmt);

/// The hint for a loop that runs as it is written.
Diagnostic not_pipelined(const ir::For& loop, const std::string& reason);

struct Part {
  ir::Stmt body;
  int64_t stage = 0;
  int64_t order = 0;  ///< Its place in a trip.
  bool may_be_async = false;
};

/// A loop's body, taken apart.
struct Parts {
  std::vector<Part> parts;          ///< In the order of the text.
  std::vector<ir::Buffer> buffers;  ///< Those that live for one iteration.
  std::vector<ir::Buffer> doubled;  ///< Those that are to have two versions at least.
};

/// One statement of a trip, over the loop's own variable.
struct Step {
  ir::Stmt stmt;
  int64_t stage = 0;
  bool is_work = true;  ///< Commits and waits are not. They are made in every thread, and past the last iteration too.
};

struct Pipeline {
  std::string obstacle;  ///< If not empty, why there is none.
  std::vector<Step> steps;
  std::vector<ir::Buffer> buffers;  ///< With their versions in a new first dimension.
  int64_t depth = 0;                ///< The last stage.
  int64_t period = 1;               ///< After so many trips, each buffer in registers is at the same version again.
};

/// Checks the order, gives the buffers their versions, and places the commits and waits. `inside` holds in the body.
Pipeline plan_pipeline(const ir::For& loop, const Parts& parts, const ir::Stmt& nest, const arith::Facts& inside,
                       arith::Prover& prover);

}  // namespace heddle::lower
