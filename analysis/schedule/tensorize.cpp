#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/access/regions.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/description.h"
#include "analysis/schedule/tiles.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

/// In bytes, of a buffer that names none. It was 128 up to TVM 0.9.
int alignment_of(const ir::Buffer& buffer, Release release) {
  if (buffer->alignment != 0) return buffer->alignment;
  return release <= 9 ? 128 : 64;
}

/// Puts an intrinsic's implementation into a block that matches its description.
class Implementer {
 public:
  Implementer(Call& call, const TensorIntrinsic& intrinsic, const BlockSite& block, const ir::Function& function)
      : call_(call), intrinsic_(intrinsic), block_(block), function_(function) {}

  ir::Block run() {
    const ir::Stmt& code = intrinsic_.implementation.body;
    if (code.as<ir::Block>() == nullptr || intrinsic_.description.body.as<ir::Block>() == nullptr) {
      invalid("has no root block", "put its description and its implementation each into a block");
    }
    const arith::Facts declared = with_domains(ranges_at(function_, block_.path()), *block_);
    const std::vector<Operand> operands = match_description(call_, *block_, intrinsic_, declared);

    ir::Block result = *block_;
    result.matches.clear();
    for (size_t i = 0; i < intrinsic_.implementation.params.size(); ++i) result.matches.push_back(bind(i, operands));
    const ir::Stmt copy = ir::duplicate(adapted(code));
    const ir::Block& root = *copy.as<ir::Block>();
    result.matches.insert(result.matches.end(), root.matches.begin(), root.matches.end());
    result.allocations = root.allocations;
    result.annotations.insert(root.annotations.begin(), root.annotations.end());
    result.body = root.body;
    result.description = description();
    return result;
  }

 private:
  std::shared_ptr<const ir::Description> description() const {
    ir::Description result{
        .intrinsic = intrinsic_.name, .body = intrinsic_.description.body, .built_in = intrinsic_.built_in};
    for (const ir::Param& param : intrinsic_.description.params) result.buffers.push_back(param.buffer);
    return std::make_shared<const ir::Description>(std::move(result));
  }

  [[noreturn]] void invalid(std::string_view what, std::string help) const {
    call_.refuse({.rule = "invalid-intrinsic",
                  .message = concat("the intrinsic ", quote(intrinsic_.name), " ", what),
                  .help = std::move(help),
                  .notes = {{"its implementation is here", intrinsic_.implementation.origin}},
                  .raises = Refusal::Raises::InternalError});
  }

  Fault fault(const ir::Match& match, std::string_view property, std::string ours, std::string theirs,
              std::string help) const {
    Fault result = mismatch(*block_, intrinsic_,
                            {concat("the ", property, " of ", match.source), std::move(ours), std::move(theirs),
                             match.source.buffer->origin, match.buffer->origin, std::move(help)});
    result.raises = Refusal::Raises::InternalError;
    return result;
  }

  /// The implementation's parameter at `position`, as a view of its tile.
  ir::Match bind(size_t position, const std::vector<Operand>& operands) {
    const ir::Buffer& buffer = intrinsic_.implementation.params[position].buffer;
    const ir::Buffer& described = intrinsic_.description.params[position].buffer;
    const auto operand =
        std::find_if(operands.begin(), operands.end(), [&](const Operand& o) { return o.described == described; });
    if (!buffer.defined() || operand == operands.end()) {
      invalid(concat("has a parameter ", quote(intrinsic_.description.params[position].var.name()),
                     " that is not a buffer which its description uses"),
              "remove the parameter from both functions");
    }
    const ir::Block& root = *intrinsic_.implementation.body.as<ir::Block>();
    if (access::find_region(root.reads, buffer) == nullptr && access::find_region(root.writes, buffer) == nullptr) {
      invalid(concat("does not declare ", named(buffer), " in its implementation"),
              "give the implementation's root block the description's T.reads and T.writes");
    }
    const ir::Match match{buffer, operand->tile};
    check_view(match);
    if (ir::is_parameter(function_, match.source.buffer)) check_placement(match);
    return {renew(buffer, match.source), match.source};
  }

  /// What TVM demands of a match as it is made.
  void check_view(const ir::Match& match) {
    const ir::Buffer& view = match.buffer;
    const ir::Buffer& source = match.source.buffer;
    const std::string agree = "declare the buffer alike in the description and in the implementation";
    if (view->type != source->type) call_.refuse(fault(match, "type", concat(source->type), concat(view->type), agree));
    if (view->scope != source->scope)
      call_.refuse(fault(match, "scope", quote(source->scope), quote(view->scope), agree));

    std::vector<Expr> extents;
    for (const ir::Range& range : match.source.ranges) extents.push_back(range.extent);
    const auto fits = [](const Expr& size, const Expr& extent) {
      return size.is(ir::Op::Var) || arith::evidently_equal(size, extent);
    };
    if (view->shape.size() > extents.size() ||
        !std::equal(view->shape.rbegin(), view->shape.rend(), extents.rbegin(), fits)) {
      call_.refuse(fault(match, "shape", join(extents, " x "), join(view->shape, " x "), agree));
    }

    const auto is_aligned = [&](Release release) {
      return alignment_of(source, release) % alignment_of(view, release) == 0;
    };
    const Release newest = call_.releases().newest();
    if (is_aligned(newest)) return;
    const std::string given = concat(alignment_of(source, newest), " bytes");
    const std::string wanted = concat(alignment_of(view, newest), " bytes");
    const std::string help = concat("declare ", named(view), " with align=", alignment_of(source, newest));
    if (!is_aligned(call_.releases().oldest())) call_.refuse(fault(match, "alignment", given, wanted, help));
    call_.tvm_refuses(concat("from 0.10 on ", named(source), " is aligned to ", given, ", not to ", wanted), help);
  }

  /// What TVM demands of a match when it builds. Only a parameter's strides are known by now, since other buffers
  /// shrink when they are placed.
  void check_placement(const ir::Match& match) {
    const ir::Buffer& view = match.buffer;
    const ir::Buffer& source = match.source.buffer;
    std::vector<Expr> strides = source->strides;
    for (size_t i = strides.size(); i < source->shape.size(); ++i) {
      strides.push_back(ir::product(std::span(source->shape).subspan(i + 1)));
    }
    const arith::Facts facts =
        access::facts_inside(block_.path().back(), block_->body, access::facts_at(function_, block_.path()));
    const auto require = [&](const Expr& claim, Fault otherwise) {
      auto witness = call_.counterexample(claim, facts, concat(match.source, " lies as ", named(view), " is declared"));
      if (!witness) return;
      otherwise.witness = std::move(*witness);
      call_.report(Severity::Error, std::move(otherwise));
    };

    const std::span<const Expr> last = std::span(strides).last(view->strides.size());
    for (size_t i = 0; i < last.size(); ++i) {
      if (!view->strides[i].as_int()) continue;
      require(ir::eq(last[i], view->strides[i]), fault(match, "strides", join(last, ", "), join(view->strides, ", "),
                                                       "declare the strides as variables, such as T.int32()"));
    }
    if (source->elem_offset.defined()) return;
    Expr offset = 0;
    for (size_t i = 0; i < strides.size(); ++i) offset = offset + match.source.ranges[i].min * strides[i];
    const std::string start = to_string(arith::simplify(offset));
    if (!view->elem_offset.defined()) {
      require(ir::eq(offset, 0),
              fault(match, "offset", start, "0", concat("declare ", named(view), " with offset_factor=1")));
    } else if (view->offset_factor > 1) {
      require(ir::eq(ir::floor_mod(offset, view->offset_factor), 0),
              fault(match, "offset", start, concat("a multiple of ", view->offset_factor),
                    concat("pad the rows of ", named(source), ", or stage it in a cache")));
    }
  }

  /// A copy of the buffer for this use alone, with variables of its own, in the type of the tile's indices.
  ir::Buffer renew(const ir::Buffer& buffer, const ir::Region& tile) {
    const ir::Type type = tile.ranges.empty() ? ir::kInt32 : tile.ranges.back().min.type();
    const auto renewed = [&](Expr& expr) {
      if (expr.is(ir::Op::Var)) vars_.try_emplace(expr.var(), ir::Var(expr.name(), type, expr.origin()));
      if (expr.defined()) expr = ir::cast(type, retyped(expr));
    };
    ir::BufferInfo info = *buffer;
    std::for_each(info.shape.begin(), info.shape.end(), renewed);
    std::for_each(info.strides.begin(), info.strides.end(), renewed);
    renewed(info.elem_offset);
    return buffers_[buffer] = ir::Buffer(std::move(info));
  }

  Expr retyped(const Expr& expr) const {
    return ir::rewrite(expr, [&](const Expr& part) {
      const auto found = part.is(ir::Op::Var) ? vars_.find(part.var()) : vars_.end();
      return found == vars_.end() ? part : found->second;
    });
  }

  /// The code over the renewed buffers. The arguments of calls follow the new type; all else keeps its own.
  ir::Stmt adapted(const ir::Stmt& code) const {
    const ir::Stmt calls = ir::rewrite(code, [&](const ir::Stmt& stmt) -> ir::Stmt {
      // A built-in intrinsic has no place in the script but this call.
      if (const auto* store = stmt.as<ir::Store>()) {
        return ir::Store{store->buffer, store->indices, store->value, store->origin.or_else(call_.origin())};
      }
      const auto* evaluate = stmt.as<ir::Evaluate>();
      if (evaluate == nullptr) return stmt;
      return ir::Evaluate{retyped(evaluate->value), evaluate->origin.or_else(call_.origin())};
    });
    return ir::replace_buffers(ir::substitute(calls, vars_), buffers_);
  }

  Call& call_;
  const TensorIntrinsic& intrinsic_;
  const BlockSite& block_;
  const ir::Function& function_;
  ir::VarMap vars_;
  ir::BufferMap buffers_;
};

void implement(Call& call, const BlockSite& block, const TensorIntrinsic& intrinsic) {
  ir::Function function = call.function();
  function.body = block.path().front();
  call.commit(ir::replace_at(block.path(), Implementer(call, intrinsic, block, function).run()));
}

}  // namespace

void tensorize(Schedule& schedule, Origin origin, const BlockHandle& handle, const TensorIntrinsic& intrinsic) {
  Call call(schedule, "tensorize", origin, handle.function);
  implement(call, call.locate(handle), intrinsic);
}

void tensorize(Schedule& schedule, Origin origin, const LoopHandle& handle, const TensorIntrinsic& intrinsic,
               bool preserve_unit_iters) {
  Call call(schedule, "tensorize", origin, handle.function);
  const LoopSite loop = call.locate(handle);
  const ir::Block tile = tile_block(call, loop, preserve_unit_iters);
  implement(call, BlockSite(ir::find_block(ir::replace_at(loop.path(), tile), tile.label)), intrinsic);
}

}  // namespace heddle::schedule
