#include "analysis/schedule/pipeline.h"

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/footprint.h"

namespace heddle::schedule {
namespace {

Scope as_first_seen(const Call& call, const Scope& scope) {
  ir::Path path = ir::find_block(call.initial().body, scope.root()->label);
  return path.empty() ? scope : Scope(BlockSite(std::move(path)));
}

arith::Facts facts_when_run(const Call& call, const BlockSite& block) {
  return ranges_at(call.function(), block.path()).assuming(ir::predicate_of(*block));
}

/// The condition that `element` is among what the writer has written by the time that the reader runs.
ir::Expr written_before(const Call& call, const BlockSite& writer, const BlockSite& reader, const ir::Buffer& buffer,
                        std::span<const ir::Expr> element) {
  const size_t depth = common_depth(writer.path(), reader.path());
  const ir::Region box = footprint(writer, writer->writes, buffer, depth, facts_when_run(call, writer));
  ir::Expr inside = ir::bool_literal(true);
  for (size_t i = 0; i < element.size(); ++i) inside = ir::logical_and(inside, ir::in_range(element[i], box.ranges[i]));
  return inside;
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
  for (const BlockSite& writer : writers) {
    written = ir::logical_or(written, written_before(call, writer, reader, buffer, element));
  }
  const auto witness =
      call.counterexample(written, facts, concat(named(*reader), " reads only written elements of ", named(buffer)));
  if (!witness) return;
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

}  // namespace

void require_region_cover(Call& call, const Scope& scope, const ir::Buffer& buffer) {
  const Scope first = as_first_seen(call, scope);
  for (const BlockSite& reader : first.readers(buffer)) {
    for (const ir::Region& read : reader->reads) require_covered(call, first, reader, read);
  }
}

void require_stage_pipeline(Call& call, const Scope& scope) {
  const Scope first = as_first_seen(call, scope);
  for (const BlockSite& reader : first.blocks()) {
    for (const ir::Region& read : reader->reads) {
      require_not_overwritten(call, first, reader, read.buffer);
      require_covered(call, first, reader, read);
    }
  }
}

}  // namespace heddle::schedule
