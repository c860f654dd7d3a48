#include "analysis/te/quirks.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/te/plan.h"
#include "analysis/te/translate.h"

namespace heddle::te {
namespace {

using ir::Expr;

constexpr Releases kFirstWithTe = Releases::only(6);
constexpr Releases kLastWithTe = Releases::only(19);

/// Whether TVM writes it as a loop, and not as a launch or a constant.
bool is_for_statement(const Loop* loop) { return !loop->marks.thread && !loop->extent.is_int(1); }

bool is_launch_of(const Loop* loop, ir::ThreadLevel level) { return loop->thread() && loop->thread()->level == level; }

/// The constructors leave comparisons of floats as they are written.
Expr settled(const Expr& root) {
  return ir::rewrite(root, [](const Expr& expr) {
    const auto is_number = [](const Expr& operand) { return operand.is(ir::Op::Float); };
    if (expr.operands().size() != 2 || !llvm::all_of(expr.operands(), is_number)) return expr;
    const double a = expr[0].float_value();
    const double b = expr[1].float_value();
    if (expr.is(ir::Op::Min) || expr.is(ir::Op::Max)) return expr[(a < b) == expr.is(ir::Op::Min) ? 0 : 1];
    return ir::is_comparison(expr.op()) ? ir::binary(expr.op(), a > b ? 1 : 0, a < b ? 1 : 0) : expr;
  });
}

/// Whether a result changes if it sees the new values of the accumulators before it.
bool depends_on_store_order(const Reducer& reducer) {
  constexpr std::array<std::array<int, 2>, 3> kSamples = {{{2, 5}, {5, 2}, {3, 3}}};
  return reducer.results.size() > 1 && llvm::any_of(kSamples, [&](const std::array<int, 2>& sample) {
           ir::VarMap values;
           for (size_t i = 0; i < reducer.results.size(); ++i) {
             values[reducer.left[i]] = ir::cast(reducer.left[i].type(), sample[0]);
             values[reducer.right[i]] = ir::cast(reducer.right[i].type(), sample[1]);
           }
           const ir::VarMap before = values;
           for (size_t i = 0; i < reducer.results.size(); ++i) {
             const Expr stored = settled(ir::substitute(reducer.results[i], values));
             if (!equal(stored, settled(ir::substitute(reducer.results[i], before)))) return true;
             values[reducer.left[i]] = stored;
           }
           return false;
         });
}

class QuirkFinder {
 public:
  QuirkFinder(const Schedule& schedule, const Plan& plan, const Signature& signature)
      : schedule_(schedule), plan_(plan), signature_(signature) {}

  std::vector<Quirk> run() {
    for (const StageId id : schedule_.stages()) check_stage(schedule_[id]);
    for (const StageId id : schedule_.groups()) check_attachment(schedule_[id]);
    for (const Nest& nest : plan_.nests) {
      check_threads(nest);
      check_reduce_axes(nest);
      check_reducer(nest);
      if (nest.stage->double_buffer) check_double_buffer(nest, *nest.stage->double_buffer);
      for (const Prefetch& prefetch : nest.stage->prefetches) check_prefetch(nest, prefetch);
    }
    check_partitioned_barriers();
    check_sizes();
    return std::move(quirks_);
  }

 private:
  Quirk& add(std::string message, Origin origin, std::string help) {
    return quirks_.emplace_back(Quirk{{.rule = "tvm-refuses",
                                       .severity = Severity::Warning,
                                       .message = std::move(message),
                                       .origin = origin,
                                       .help = std::move(help)}});
  }

  void check_stage(const Stage& stage) {
    const std::string name = quote(stage.name());
    const auto change =
        llvm::find_if(stage.relations, [](const Relation& each) { return each.kind != Relation::Kind::Singleton; });
    if (stage.attachment.kind == Attachment::Kind::Inline && change != stage.relations.end()) {
      add(concat("TVM cannot inline ", name, ", whose loops are split or fused"), stage.attachment.origin,
          "leave out the calls on its loops, which inlining removes")
          .diagnostic.notes.push_back({"they are changed here", change->origin});
    }
    if (stage.lost_relation) {
      add(concat("TVM cannot lower ", name, ", since a loop that it does not factor was split or fused"),
          stage.original->origin, "call rfactor before the other axes are split or fused")
          .diagnostic.notes.push_back({"it is changed here", *stage.lost_relation});
    }
    if (stage.op->external.is_hybrid) {
      check_hybrid_threads(stage);
      check_hybrid_splits(stage);
    }
    check_attachment(stage);
  }

  void check_hybrid_threads(const Stage& stage) {
    const auto bound = llvm::find_if(stage.marks, [](const AxisMarks& marks) { return marks.thread.has_value(); });
    for (const AxisMarks& marks : stage.marks) {
      if (!marks.thread || ir::parse_thread_axis(marks.thread->thread)->level != ir::ThreadLevel::Virtual) continue;
      add("TVM cannot bind a loop of a hybrid script to a virtual thread", marks.origin, "leave it a plain loop");
    }
    if (bound == stage.marks.end() || !has_global_variables(stage.op->external.body)) return;
    add(concat("TVM cannot keep the variables of the hybrid script ", quote(stage.name()), " in a GPU's thread"),
        bound->origin, R"(hold each in a buffer, as in allocate((1,), "float32", "local"))")
        .only_in_build = true;
  }

  /// In a hybrid script a split's guard stays at its depth, also if one of its loops is then moved further in.
  void check_hybrid_splits(const Stage& stage) {
    const auto depth_of = [&](const std::vector<Axis>& loops, const Axis& root) {
      const auto is_part = [&](const Axis& loop) { return llvm::is_contained(roots_of(stage, loop), root); };
      return loops.rend() - llvm::find_if(llvm::reverse(loops), is_part);
    };
    std::vector<Axis> unmoved = stage.leaves;
    const auto first_root = [&](const Axis& loop) {
      const std::vector<Axis> roots = roots_of(stage, loop);
      return std::find_first_of(stage.op->axes.begin(), stage.op->axes.end(), roots.begin(), roots.end());
    };
    llvm::stable_sort(unmoved, [&](const Axis& a, const Axis& b) { return first_root(a) < first_root(b); });
    for (const Relation& split : stage.relations) {
      if (split.kind != Relation::Kind::Split) continue;
      if (split.parts.defined()) {
        add("TVM cannot split a loop of a hybrid script into parts", split.origin, "split it by a factor");
        continue;
      }
      const auto is_moved_in = [&](const Axis& root) { return depth_of(stage.leaves, root) > depth_of(unmoved, root); };
      if (llvm::none_of(roots_of(stage, split.whole), is_moved_in)) continue;
      add(concat("TVM leaves the guard of this split outside one of its loops, in the hybrid script ",
                 quote(stage.name())),
          split.origin, "do not move the loops of a split inside those of a later axis");
    }
  }

  void check_attachment(const Stage& stage) {
    const Attachment& place = stage.attachment;
    if (place.kind != Attachment::Kind::At || llvm::is_contained(schedule_[place.stage].leaves, place.axis)) return;
    add(concat("TVM 0.6 loses the place of ", quote(stage.name()), " once ", quote(place.axis.var.name()),
               " is split or fused"),
        place.origin, "call compute_at afterwards, with the new loop")
        .releases = kFirstWithTe;
  }

  void check_threads(const Nest& nest) {
    if (!nest.loops.empty() && !llvm::is_contained(nest.stage->leaves, nest.loops.front().axis)) {
      add(concat("TVM cannot build ", quote(nest.stage->name()), " outside ", nest.loops.front().marks.thread->thread,
                 ", whose threads each need a part of their own"),
          nest.placed, "attach it at the loop that is bound to those threads, or give it a scope that they share")
          .only_in_build = true;
    }
    const Loop* team = nullptr;
    for (const Axis& leaf : nest.stage->leaves) {
      const auto loop = llvm::find_if(nest.loops, [&](const Loop& other) { return other.axis == leaf; });
      if (loop->marks.thread && loop->marks.thread->thread.starts_with("vthread.")) {
        add(concat("TVM builds ", quote(loop->marks.thread->thread), " only in TensorIR"), loop->marks.origin,
            R"(write "vthread", and tell several apart by their names)")
            .only_in_build = true;
      }
      if (team != nullptr && !loop->reduces) {
        add(concat("TVM cannot reduce across the threads of ", quote(team->var.name()), " while the spatial loop ",
                   quote(leaf.var.name()), " is inside it"),
            team->marks.origin, "reorder the spatial loops first");
        return;
      }
      if (loop->reduces && loop->marks.thread) team = &*loop;
    }
  }

  void check_reduce_axes(const Nest& nest) {
    for (const Axis& axis : nest.op.reduce_axes()) {
      const Nest* first = reducing_.try_emplace(axis.var, &nest).first->second;
      if (first == &nest) continue;
      add(concat("TVM cannot lower ", quote(nest.stage->name()), " and ", quote(first->stage->name()),
                 ", which share the reduce axis ", quote(axis.var.name())),
          nest.op.reduction->origin, "call reduce_axis anew for each reduction")
          .diagnostic.notes.push_back({"it is made here", axis.var.origin()});
    }
  }

  void check_team_guards(const Nest& nest) {
    if (nest.scope != "global") return;
    ir::VarMap values = values_of(nest.ranges, nest.offsets);
    for (const Loop* loop : nest.all_loops()) {
      if (loop->marks.thread) values.emplace(loop->marks.thread->var, loop->var);
    }
    const Expr& asked = nest.stage->store_predicate;
    const arith::Facts facts = asked.defined() ? nest.inside.assuming(ir::substitute(asked, values)) : nest.inside;
    const auto is_lost = [&](const Expr& guard) {
      const auto reduces = [&](const Loop& loop) { return loop.reduces && ir::uses(guard, loop.var); };
      return llvm::none_of(nest.loops, reduces) && !arith::evidently(guard, facts);
    };
    const std::vector<Expr> guards = guards_of(nest);
    const auto guard = llvm::find_if(guards, is_lost);
    if (guard == guards.end()) return;
    Quirk& quirk = add(concat("TVM 0.19 stores what the threads of ", quote(nest.stage->name()),
                              " have reduced without testing that ", *guard),
                       guard->origin(), "split by a factor that divides, or add the test to set_store_predicate");
    quirk.diagnostic.rule = "out-of-bounds";
    quirk.releases = kLastWithTe;
    quirk.only_in_build = true;
    quirk.needs_symbols = ir::uses_any(*guard, ir::sizes_of(signature_.head));
  }

  /// Across threads, all accumulators change at once.
  void check_reducer(const Nest& nest) {
    if (nest.reduces_across_threads()) return check_team_guards(nest);
    if (!nest.op.reduction || nest.outer_loops < nest.loops.size()) return;
    if (!depends_on_store_order(nest.op.reduction->reducer)) return;
    add("TVM stores this reducer's results one by one, so a later one is computed from the new value of an earlier one",
        nest.op.reduction->origin,
        "list the value that the others depend on last, or build it through te.create_prim_func")
        .diagnostic.rule = "changes-result";
  }

  void check_double_buffer(const Nest& nest, Origin call) {
    const std::string name = quote(nest.stage->name());
    const auto holds_it = [&](const Nest& other) {
      return other.stage->double_buffer &&
             llvm::any_of(other.loops, [&](const Loop& loop) { return llvm::is_contained(nest.around, &loop); });
    };
    if (llvm::none_of(nest.around, is_for_statement)) {
      add(concat("TVM needs a loop around ", name, " to alternate between its two buffers"), call,
          "attach it inside a serial loop of several iterations");
    } else if (nest.stage->scope.empty()) {
      add(concat("TVM 0.19 cannot double the buffer of ", name, ", whose scope is not set"), call,
          concat("call set_scope(", quote(nest.scope), ") on the stage"))
          .releases = kLastWithTe;
    } else if (llvm::any_of(plan_.nests, holds_it)) {
      add(concat("TVM 0.19 cannot double the buffer of ", name, " inside a stage that has two as well"), call,
          "leave out one of the two calls")
          .releases = kLastWithTe;
    }
  }

  void check_prefetch(const Nest& nest, const Prefetch& prefetch) {
    const auto loop = llvm::find_if(nest.loops, [&](const Loop& other) { return other.axis == prefetch.axis; });
    if (loop == nest.loops.end()) return;
    const auto reads_it = [&](const Nest& other) {
      bool reads = false;
      for_each_read(other.op, [&](const ir::Region& region) { reads = reads || region.buffer == prefetch.tensor; });
      return reads && llvm::is_contained(other.all_loops(), &*loop);
    };
    const std::string what = concat(" cannot prefetch ", quote(prefetch.tensor->name));
    const std::string help = "leave this call out";
    if (loop->extent.is_int(1)) {
      add(concat("TVM", what, " at ", quote(loop->var.name()), ", which has one iteration"), prefetch.origin, help);
    } else if (llvm::none_of(plan_.nests, reads_it)) {
      add(concat("TVM", what, ", which is not read inside ", quote(loop->var.name())), prefetch.origin, help);
    } else if (!signature_.buffers.contains(prefetch.tensor)) {
      add(concat("TVM 0.19", what, ", which is no argument"), prefetch.origin, help).releases = kLastWithTe;
    }
  }

  /// TVM gives the full blocks of a symbolic grid a copy of each thread's work without guards, and then allows no
  /// barrier in either copy. A stage of one element for each thread may need none.
  void check_partitioned_barriers() {
    for (const Nest& nest : plan_.nests) {
      if (nest.around.empty() || (!nest.scope.starts_with("shared") && nest.scope != "warp")) continue;
      const auto is_shared_out = [&](const Loop& loop) {
        const auto launches_it = [&](const Loop* other) { return other->marks.thread == loop.marks.thread; };
        return is_launch_of(&loop, ir::ThreadLevel::Thread) && !loop.extent.is_int(1) &&
               llvm::any_of(nest.around, launches_it);
      };
      if (llvm::none_of(nest.loops, is_shared_out)) continue;
      if (llvm::none_of(nest.loops, [](const Loop& loop) { return is_for_statement(&loop); })) continue;
      for (const Loop* grid : nest.around) {
        if (!is_launch_of(grid, ir::ThreadLevel::Block) || grid->extent.as_int() || !is_guarded(*grid)) continue;
        Quirk& quirk =
            add(concat("TVM 0.19 cannot place the barrier for ", quote(nest.stage->name()),
                       " in a symbolic number of blocks, of which the last may be partial"),
                grid->marks.origin, "write the size as a multiple of the tile, or schedule this in TensorIR");
        quirk.diagnostic.notes.push_back({concat(quote(nest.stage->name()), " is placed here"), nest.placed});
        quirk.releases = kLastWithTe;
        quirk.only_in_build = quirk.needs_symbols = true;
        return;
      }
    }
  }

  /// Whether a guard holds up to some iteration of the loop, which is so unless the loop is divided in it.
  bool is_guarded(const Loop& loop) const {
    const auto divides = [&](const Expr& part) {
      return (part.is(ir::Op::FloorDiv) || part.is(ir::Op::FloorMod)) && ir::uses(part, loop.var);
    };
    return llvm::any_of(plan_.nests, [&](const Nest& nest) {
      if (!llvm::is_contained(nest.all_loops(), &loop)) return false;
      return llvm::any_of(guards_of(nest), [&](const Expr& guard) {
        return ir::uses(guard, loop.var) && !ir::contains(guard, divides);
      });
    });
  }

  /// TVM takes a size from a scalar argument or from a dimension that is nothing else. A tensor that has such a
  /// dimension gets strides, which need its other dimensions at once.
  void check_sizes() {
    std::unordered_set<ir::Var> given;
    for (const ir::Param& param : signature_.head.params) given.insert(param.var);
    const auto is_plain = [](const Expr& extent) { return extent.is(ir::Op::Var); };
    for (const ir::Param& param : signature_.head.params) {
      if (!param.buffer.defined()) continue;
      const std::vector<Expr>& shape = param.buffer->shape;
      for (const Expr& extent : shape) {
        if (is_plain(extent)) given.insert(extent.var());
      }
      if (llvm::none_of(shape, is_plain) || !signature_.buffers.contains(param.buffer)) continue;
      for (const ir::Var& size : ir::vars_of(ir::product(shape))) {
        if (given.contains(size)) continue;
        Quirk& quirk = add(concat("TVM 0.19 needs ", quote(size.name()), " for the shape of ",
                                  quote(param.buffer->name), ", before any argument has given it"),
                           signature_.head.origin, concat("add ", quote(size.name()), " to the arguments"));
        quirk.releases = kLastWithTe;
        quirk.only_in_build = quirk.needs_symbols = true;
        return;
      }
    }
  }

  const Schedule& schedule_;
  const Plan& plan_;
  const Signature& signature_;
  std::unordered_map<ir::Var, const Nest*> reducing_;  ///< The first stage that has each reduce axis.
  std::vector<Quirk> quirks_;
};

}  // namespace

std::vector<Quirk> find_quirks(const Schedule& schedule, const Plan& plan, const Signature& signature) {
  return QuirkFinder(schedule, plan, signature).run();
}

}  // namespace heddle::te
