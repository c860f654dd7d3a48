#include <array>
#include <set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/pipelines.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// In the order of the marks.
constexpr std::array kKeys = std::to_array<std::string_view>(
    {"", "<part>", "<staged copy>", "<inner pipeline>", "<double buffer>", "<double buffer scope>"});

/// The prologue is written out, once for each stage.
constexpr int64_t kMaxStage = 16;

Stmt marked(Mark mark, const Expr& value, const Stmt& stmt) {
  return Attr{std::string(kKeys[static_cast<size_t>(mark)]), value, stmt, stmt.origin()};
}

bool is_pipelined(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return loop != nullptr && (loop->annotations.contains(kStages) || loop->annotations.contains(kOrder));
}

/// Rewrites each statement of the sequence that stands in `body`, under its allocations.
Stmt map_statements(const Stmt& body, StmtRewriter rewrite) {
  if (body.kind() == StmtKind::Seq) return map_children(body, rewrite);
  if (body.kind() != StmtKind::Allocate) return rewrite(body);
  return map_children(body, [&](const Stmt& child) { return map_statements(child, rewrite); });
}

/// The same inside a block that always runs. Any other statement is rewritten as one.
Stmt map_inside_block(const Stmt& stmt, StmtRewriter rewrite) {
  const auto* block = stmt.as<Block>();
  if (block == nullptr || !predicate_of(*block).is_true()) return rewrite(stmt);
  return map_children(stmt, [&](const Stmt& child) { return map_statements(child, rewrite); });
}

size_t count_statements(const Stmt& body, Stmt (*map)(const Stmt&, StmtRewriter)) {
  size_t count = 0;
  map(body, [&](const Stmt& stmt) {
    ++count;
    return stmt;
  });
  return count;
}

/// Why the annotations do not fit a body of so many parts; empty if they do.
std::string misfit(const For& loop, size_t count) {
  const std::vector<int64_t> stages = numbers_of(loop, kStages);
  const std::vector<int64_t> order = numbers_of(loop, kOrder);
  if (stages.size() != count || order.size() != count || std::set(order.begin(), order.end()).size() != count) {
    return concat("its annotations do not give a stage and a place of its own to each of ",
                  count_of(count, "statement"));
  }
  if (llvm::any_of(stages, [](int64_t stage) { return stage < 0 || stage > kMaxStage; })) {
    return concat("a stage is not between 0 and ", kMaxStage);
  }
  return loop.kind == LoopKind::Serial || loop.kind == LoopKind::Unrolled ? "" : "it is not a serial loop";
}

/// TVM looks through a block that is the whole body, and through each block in that which has several statements.
Stmt with_parts_marked(const For& loop, size_t& count) {
  const auto mark = [&](const Stmt& part) {
    const Mark kind = is_pipelined(part) ? Mark::InnerPipeline : has_staged_copy(part) ? Mark::StagedCopy : Mark::Part;
    const size_t first = count;
    count += kind == Mark::InnerPipeline ? 3 : kind == Mark::StagedCopy ? 2 : 1;
    return marked(kind, first, part);
  };
  const auto mark_all = [&](const Stmt& stmt) {
    return count_statements(stmt, map_inside_block) > 1 ? map_inside_block(stmt, mark) : mark(stmt);
  };
  if (count_statements(loop.body, map_statements) > 1) return map_statements(loop.body, mark_all);
  return map_statements(loop.body, [&](const Stmt& only) { return map_inside_block(only, mark_all); });
}

}  // namespace

Mark pipeline_mark_of(const Stmt& stmt) {
  const auto* attr = stmt.as<Attr>();
  const auto* key = attr != nullptr ? llvm::find(kKeys, attr->key) : kKeys.end();
  return key == kKeys.end() ? Mark::None : static_cast<Mark>(key - kKeys.begin());
}

std::vector<int64_t> numbers_of(const For& loop, std::string_view key) {
  const auto found = loop.annotations.find(key);
  if (found == loop.annotations.end()) return {};
  std::vector<int64_t> numbers;
  for (const AttrValue& item : found->second.items) {
    if (!item.scalar.defined() || !item.scalar.as_int()) return {};
    numbers.push_back(*item.scalar.as_int());
  }
  return numbers;
}

bool has_staged_copy(const Stmt& stmt) {
  if (is_pipelined(stmt) || stmt.kind() == StmtKind::Allocate) return false;
  const auto asks = [](const auto& annotation) {
    return annotation.first.ends_with(".manifest_shared_memory_local_stage");
  };
  bool found = stmt.kind() == StmtKind::Block && llvm::any_of(stmt.as<Block>()->annotations, asks);
  for_each_child(stmt, [&](const Stmt& child) { found = found || has_staged_copy(child); });
  return found;
}

Diagnostic not_pipelined(const For& loop, const std::string& reason) {
  return {
      .rule = "not-analyzed",
      .severity = Severity::Hint,
      .message = concat("the loop ", quote(loop.var.name()), " runs as it is written, and not as a pipeline: ", reason),
      .origin = loop.origin};
}

Stmt mark_pipelines(const Stmt& body, Diagnostics& doubts) {
  const Stmt numbered = rewrite(body, [&](const Stmt& stmt) -> Stmt {
    if (!is_pipelined(stmt)) return stmt;
    For loop = *stmt.as<For>();
    size_t count = 0;
    const Stmt parts = with_parts_marked(loop, count);
    if (const std::string reason = misfit(loop, count); reason.empty()) {
      loop.body = parts;
    } else {
      doubts.push_back(not_pipelined(loop, reason));
      loop.annotations[std::string(kStages)] = {};
    }
    return loop;
  });
  return rewrite(numbered, [](const Stmt& stmt) {
    const auto* block = stmt.as<Block>();
    if (block == nullptr) return stmt;
    if (block->annotations.contains("double_buffer")) return marked(Mark::DoubleBuffer, 0, stmt);
    return block->annotations.contains("double_buffer_scope") ? marked(Mark::DoubleBufferScope, 0, stmt) : stmt;
  });
}

Stmt without_pipeline_marks(const Stmt& body) {
  return rewrite(body,
                 [](const Stmt& stmt) { return pipeline_mark_of(stmt) == Mark::None ? stmt : stmt.as<Attr>()->body; });
}

}  // namespace heddle::lower
