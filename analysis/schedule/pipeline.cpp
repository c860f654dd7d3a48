#include "analysis/schedule/pipeline.h"

#include <algorithm>

#include "analysis/access/regions.h"
#include "analysis/arith/iter_map.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/buffers.h"
#include "analysis/schedule/footprint.h"

namespace heddle::schedule {
namespace {

Scope as_surveyed(const Call& call, const Scope& scope) {
  ir::Path path = ir::find_block(call.after(call.steps_surveyed()).body, scope.root()->label);
  return path.empty() ? scope : Scope(BlockSite(std::move(path)));
}

arith::Facts facts_when_run(const Call& call, const BlockSite& block) {
  return ranges_at(call.function(), block.path()).assuming(ir::predicate_of(*block));
}

/// Conditions on an element, for what a writer has written by the time that a reader runs.
struct Written {
  ir::Expr in_box;
  ir::Expr in_pattern;  ///< None unless the writer leaves gaps in its box, and then TVM counts none of the box.
};

/// If the writer's elements are a pattern with gaps, the condition that `element` is on it, or true if that is unclear.
ir::Expr on_pattern(const Call& call, const BlockSite& writer, const ir::Buffer& buffer, size_t depth,
                    std::span<const ir::Expr> element) {
  arith::Facts facts = ranges_at(call.function(), writer.path());
  std::vector<ir::Var> running;
  for (const LoopSite& loop : loops_around(writer)) {
    if (loop.depth() >= depth) running.push_back(loop->var);
  }
  std::vector<ir::Expr> indices;
  const ir::Region region = ir::substitute(*access::find_region(writer->writes, buffer), ir::bindings_of(*writer));
  for (const ir::Range& range : region.ranges) {
    indices.push_back(range.min);
    if (range.extent.is_int(1)) continue;
    running.emplace_back("offset", range.extent.type());
    facts = facts.with_range(running.back(), ir::range_to(range.extent));
    indices.back() = range.min + running.back();
  }
  if (std::all_of(indices.begin(), indices.end(), [](const ir::Expr& index) { return index.is(ir::Op::Var); }))
    return {};

  const auto map = arith::IterMap::detect(indices, running, ir::predicate_of(*writer), facts);
  if (!map || map->is_onto(call.prover()) != arith::Truth::Refuted) return {};
  ir::Expr reached = ir::bool_literal(true);
  if (!map->inverse_is_exact(call.prover())) return reached;
  const ir::VarMap iteration = map->inverse(element);
  for (size_t i = 0; i < indices.size(); ++i) {
    reached = ir::logical_and(reached, ir::eq(ir::substitute(indices[i], iteration), element[i]));
  }
  return reached;
}

Written written_before(const Call& call, const BlockSite& writer, const BlockSite& reader, const ir::Buffer& buffer,
                       std::span<const ir::Expr> element) {
  const size_t depth = common_depth(writer.path(), reader.path());
  const ir::Region box = footprint(writer, writer->writes, buffer, depth, facts_when_run(call, writer));
  ir::Expr inside = ir::bool_literal(true);
  for (size_t i = 0; i < element.size(); ++i) inside = ir::logical_and(inside, ir::in_range(element[i], box.ranges[i]));
  return {inside, on_pattern(call, writer, buffer, depth, element)};
}

void require_covered(Call& call, const Scope& scope, const BlockSite& reader, const ir::Region& read) {
  const ir::Buffer& buffer = read.buffer;
  const std::vector<BlockSite> writers = scope.earlier_writers(*reader, buffer);
  if (writers.empty()) return;

  // Any element of the region that is inside the buffer: a guard in the body may keep the block from the others.
  arith::Facts facts = facts_when_run(call, reader);
  std::vector<ir::Expr> element;
  const ir::Region bound = ir::substitute(read, ir::bindings_of(*reader));
  for (const ir::Range& range : bound.ranges) {
    const ir::Range whole = ir::range_to(buffer->shape[element.size()]);
    ir::Expr index = range.min;
    if (!range.extent.is_int(1) || !ir::is_pure(index)) {
      const ir::Var any(concat("index", element.size()), whole.extent.type());
      const bool is_known = ir::is_pure(range.min) && ir::is_pure(range.extent);
      facts = facts.with_range(any, whole).assuming(is_known ? ir::in_range(any, range) : ir::bool_literal(true));
      index = any;
    }
    facts = facts.assuming(ir::in_range(index, whole));
    element.push_back(index);
  }

  ir::Expr written = ir::bool_literal(false);
  ir::Expr in_full_box = written;
  std::vector<BlockSite> sparse;
  for (const BlockSite& writer : writers) {
    const auto [in_box, in_pattern] = written_before(call, writer, reader, buffer, element);
    written = ir::logical_or(written, in_pattern.defined() ? ir::logical_and(in_box, in_pattern) : in_box);
    if (in_pattern.defined()) {
      sparse.push_back(writer);
    } else {
      in_full_box = ir::logical_or(in_full_box, in_box);
    }
  }
  const auto witness =
      call.counterexample(written, facts, concat(named(*reader), " reads only written elements of ", named(buffer)));
  if (!witness) {
    if (sparse.empty() || !call.prover().prove(in_full_box, facts).refuted()) return;
    call.tvm_refuses(concat("it cannot tell that ", named(*reader), " reads only written elements of ", named(buffer),
                            ", since there are gaps between those written by ", named(sparse)),
                     concat("write a whole box of ", named(buffer), " in one block"));
    return;
  }
  call.refuse(
      {.rule = "region-not-covered",
       .message = concat(call.primitive(), " needs every read to be covered, but ", named(*reader),
                         " reads elements of ", named(buffer), " beyond those written by ", named(writers)),
       .help = concat("write all of ", named(buffer), " that is read, or declare a smaller region with T.reads"),
       .notes = {{concat(named(*reader), " reads ", read), reader->origin}},
       .witness = *witness});
}

void require_not_overwritten(const Call& call, const Scope& scope, const BlockSite& reader, const ir::Buffer& buffer) {
  const std::vector<BlockSite> writers = scope.writers(buffer);
  const size_t so_far = scope.earlier_writers(*reader, buffer).size() + (writes(*reader, buffer) ? 1 : 0);
  if (writers.size() == so_far) return;
  const BlockSite& later = writers[so_far];
  call.refuse({.rule = "not-stage-pipeline",
               .message = concat(call.primitive(), " needs data to flow one way, but ", named(*later), " overwrites ",
                                 named(buffer), " after ", named(*reader), " reads it"),
               .help = concat("let ", named(*later), " write a buffer of its own"),
               .notes = {{concat(named(*reader), " reads it here"), reader->origin},
                         {concat(named(*later), " writes it here"), later->origin}}});
}

void require_surveyed_pipeline(Call& call, const Scope& scope) {
  const ir::Stmt& body = call.after(call.steps_surveyed()).body;
  std::vector<Recollection::Pipeline>& known = call.recollection().pipelines;
  const auto is_it = [&](const auto& one) { return one.function_body.same(body) && one.root == scope.root()->label; };
  if (std::any_of(known.begin(), known.end(), is_it)) return;

  const Scope surveyed = as_surveyed(call, scope);
  for (const BlockSite& reader : surveyed.blocks()) {
    for (const ir::Region& read : reader->reads) {
      require_not_overwritten(call, surveyed, reader, read.buffer);
      require_covered(call, surveyed, reader, read);
    }
  }
  // A call keeps only TVM's first reason to refuse, so an earlier finding may have hidden one.
  if (!call.has_findings() && surveyed.root().path().front().same(body)) known.push_back({body, scope.root()->label});
}

/// TVM counts a reader as covered only by writers under the loops that it shares with the last of them. It looks at
/// that again when decompose_padding adds a writer.
void check_lifted_padding(Call& call, const Scope& scope) {
  for (size_t i = call.steps_surveyed(), end = call.steps_until_last("decompose_padding"); i < end; ++i) {
    if (call.step(i).primitive != "decompose_padding") continue;
    ir::Path root = ir::find_block(call.step(i).after->body, scope.root()->label);
    if (root.empty()) continue;
    const Scope then{BlockSite(std::move(root))};
    for (const BlockSite& fill : then.blocks()) {
      if (!ir::find_block(call.after(i).body, fill->label).empty()) continue;
      const std::vector<BlockSite> later = then.consumers(*fill);  // The first writes the inside.
      for (size_t reader = 1; reader < later.size(); ++reader) {
        const std::vector<LoopSite> loops = loops_around(later[0]);
        const auto excludes_fill = [&](const LoopSite& loop) { return loop.holds(later[reader]) && !loop.holds(fill); };
        if (std::none_of(loops.begin(), loops.end(), excludes_fill)) continue;
        return call.tvm_refuses(
            concat("it cannot tell that ", named(*later[reader]), " reads only written elements, since ", named(*fill),
                   " is outside the loops that it shares with ", named(*later[0])),
            concat("call ", call.primitive(), " before decompose_padding"));
      }
    }
  }
}

}  // namespace

void require_region_cover(Call& call, const Scope& scope, const ir::Buffer& buffer) {
  const Scope surveyed = as_surveyed(call, scope);
  for (const BlockSite& reader : surveyed.readers(buffer)) {
    for (const ir::Region& read : reader->reads) require_covered(call, surveyed, reader, read);
  }
}

void require_stage_pipeline(Call& call, const Scope& scope) {
  if (call.has_called("rolling_buffer")) {
    for (const BlockSite& reader : scope.blocks()) require_not_rolled(call, *reader);
  }
  require_surveyed_pipeline(call, scope);
  check_lifted_padding(call, scope);
}

}  // namespace heddle::schedule
