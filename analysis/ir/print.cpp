#include "analysis/ir/print.h"

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"
#include "analysis/ir/print_expr.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

/// The words that differ between releases.
struct Dialect {
  std::string_view module = "tir";
  std::string_view block = "block";
  std::string_view block_buffer = "alloc_buffer";
  std::string_view statement_buffer = "decl_buffer";
  bool has_private = false;  ///< Whether a function gets a `global_symbol` unless it is declared private.
  bool has_modes = false;    ///< Whether a function needs `s_tir=True`, and a let `T.let`.
};

Dialect dialect_of(Release release) {
  if (release < 24) return {.has_private = release >= 14};
  return {"tirx", "sblock", "sblock_alloc_buffer", "alloc_buffer", true, release >= 25};
}

std::string decorator_of(const Function& function, const Dialect& dialect) {
  std::vector<std::string_view> options;
  if (dialect.has_private && !function.attrs.contains("global_symbol")) options.emplace_back("private=True");
  if (dialect.has_modes) options.emplace_back("s_tir=True");
  return options.empty() ? "@T.prim_func" : concat("@T.prim_func(", join(options, ", "), ")");
}

bool is_plain(const For& loop) {
  return loop.kind == LoopKind::Serial && loop.annotations.empty() && loop.range.min.is_int(0);
}

bool is_block(const Stmt& stmt) { return stmt.as<Block>() != nullptr; }

/// Whether TVM's parser would put just this block around its body.
bool is_implicit_root(const Block& root) {
  if (root.label.name() != "root" || !root.iters.empty() || !root.reads.empty() || !root.writes.empty() ||
      !root.matches.empty() || !root.annotations.empty() || !predicate_of(root).is_true()) {
    return false;
  }
  if (!root.allocations.empty()) return true;
  return is_block(root.body) ? !root.body.as<Block>()->iters.empty() : contains(root.body, is_block);
}

/// Whether the buffer can be declared in the function's signature, where no variable can be.
bool fits_signature(const Buffer& buffer) {
  const auto is_literal = [](const Expr& expr) { return expr.is(Op::Int); };
  return std::all_of(buffer->shape.begin(), buffer->shape.end(), is_literal) && buffer->strides.empty() &&
         !buffer->elem_offset.defined() && buffer->offset_factor == 0;
}

class Printer {
 public:
  Printer(Release release, int depth) : dialect_(dialect_of(release)), depth_(depth) {}

  std::string fragment(const Stmt& stmt) {
    print(stmt);
    return std::move(text_);
  }

  std::string function(const Function& function) {
    std::vector<std::string> params;
    for (const Param& param : function.params) params.push_back(declare(param));
    line(decorator_of(function, dialect_));
    line("def ", python_identifier(function.name), "(", join(params, ", "), "):");
    ++depth_;
    if (!function.attrs.empty()) line("T.func_attr(", expr_.attrs(function.attrs), ")");
    const std::string head = std::exchange(text_, {});

    for (const Param& param : function.params) {
      if (!param.buffer.defined() || fits_signature(param.buffer)) continue;
      define(param.buffer, "match_buffer", expr_(param.var) + ", ");
    }
    const Block* root = function.body.as<Block>();
    if (root != nullptr && is_implicit_root(*root)) {
      for (const Buffer& buffer : root->allocations) define(buffer, dialect_.block_buffer);
      print(root->body);
    } else {
      print(function.body);
    }
    const std::string body = std::exchange(text_, {});

    for (const Var& var : names_.free_vars()) line(expr_(var), " = T.", var.type(), "()");
    return head + text_ + body;
  }

 private:
  template <class... Parts>
  void line(const Parts&... parts) {
    text_.append(4 * static_cast<size_t>(depth_), ' ').append(concat(parts...)).append("\n");
  }

  void print(const Stmt& stmt) {
    dispatch(stmt, [&](const auto& node) { print_node(node); });
  }

  /// Prints an indented suite, and frees the names defined since `mark`.
  void suite(const Stmt& body, size_t mark) {
    ++depth_;
    print(body);
    --depth_;
    names_.leave(mark);
  }
  void suite(const Stmt& body) { suite(body, names_.enter()); }

  /// The arguments that describe a buffer that has its name already.
  std::string describe(const Buffer& buffer) {
    std::string text = concat(expr_.tuple(buffer->shape), ", ", quote(to_string(buffer->type)));
    if (!buffer->strides.empty()) text += ", strides=" + expr_.tuple(buffer->strides);
    const Expr& offset = buffer->elem_offset;
    if (buffer->offset_factor != 0 && offset.is(Op::Var) && !names_.knows(offset.var())) {
      names_.alias(offset.var(), names_.of(buffer) + ".elem_offset");
    } else if (offset.defined()) {
      text += ", elem_offset=" + expr_(offset);
    }
    if (buffer->scope != "global") text += ", scope=" + quote(buffer->scope);
    if (buffer->alignment != 0) text += concat(", align=", buffer->alignment);
    if (buffer->offset_factor != 0) text += concat(", offset_factor=", buffer->offset_factor);
    if (!buffer->axis_separators.empty())
      text += concat(", axis_separators=[", join(buffer->axis_separators, ", "), "]");
    return text;
  }

  void define(const Buffer& buffer, std::string_view function, const std::string& first_argument = {}) {
    const std::string name = names_.define(buffer);
    line(name, " = T.", function, "(", first_argument, describe(buffer), ")");
  }

  std::string declare(const Param& param) {
    if (param.buffer.defined() && fits_signature(param.buffer)) {
      const std::string name = names_.define(param.buffer);
      return concat(name, ": T.Buffer(", describe(param.buffer), ")");
    }
    if (param.buffer.defined() && param.var.name() == param.buffer->name) {
      // The buffer's name matters more than its handle's.
      handles_.emplace_back(param.var.name() + "_handle", kHandle);
      names_.alias(param.var, names_.define(handles_.back()));
    } else {
      names_.define(param.var);
    }
    return concat(expr_(param.var), ": T.", param.var.type());
  }

  std::string bounds(const Var& var, const Range& range) const {
    const Expr extent = cast(var.type(), range.extent);
    return range.min.is_int(0) ? expr_(extent)
                               : expr_.list(std::array{cast(var.type(), range.min), range.min + extent});
  }

  std::string iterable(const For& loop) const {
    static constexpr std::array kFunctions = {"T.serial", "T.parallel", "T.vectorized", "T.unroll", "T.thread_binding"};
    std::string arguments = bounds(loop.var, loop.range);
    if (loop.kind == LoopKind::Thread) arguments += ", thread=" + quote(loop.thread);
    if (!loop.annotations.empty()) arguments += ", annotations=" + expr_.attrs(loop.annotations);
    const bool is_range = loop.kind == LoopKind::Serial && loop.annotations.empty();
    return concat(is_range ? "range" : kFunctions.at(static_cast<size_t>(loop.kind)), "(", arguments, ")");
  }

  void print_node(const For& outermost) {
    std::vector<const For*> nest = {&outermost};
    std::vector<Var> vars = {outermost.var};
    for (const For* next = outermost.body.as<For>(); is_plain(outermost) && next != nullptr;
         next = next->body.as<For>()) {
      if (!is_plain(*next) || uses_any(next->range.extent, vars)) break;
      nest.push_back(next);
      vars.push_back(next->var);
    }
    const auto extent = [&](const For* loop) { return bounds(loop->var, loop->range); };
    const std::string over = nest.size() == 1 ? iterable(outermost) : concat("T.grid(", join(nest, ", ", extent), ")");
    const size_t mark = names_.enter();
    line("for ", join(vars, ", ", [&](const Var& var) { return names_.define(var); }), " in ", over, ":");
    for (const For* loop : nest) loop_ranges_[loop->var] = loop->range;
    suite(nest.back()->body, mark);
  }

  /// Whether `T.axis.remap` would give this iterator.
  bool remaps(const BlockIter& iter) const {
    if (!iter.value.is(Op::Var) || (iter.kind != IterKind::Spatial && iter.kind != IterKind::Reduce)) return false;
    const auto loop = loop_ranges_.find(iter.value.var());
    return loop != loop_ranges_.end() && equal(loop->second.min, iter.domain.min) &&
           equal(loop->second.extent, iter.domain.extent);
  }

  void print_iters(std::span<const BlockIter> iters) {
    static constexpr std::array kFunctions = {"spatial", "reduce", "scan", "opaque"};
    const auto define_iter = [&](const BlockIter& iter) { return names_.define(iter.var); };
    while (!iters.empty()) {
      size_t run = 0;
      while (run < iters.size() && remaps(iters[run])) ++run;
      const std::span<const BlockIter> group = iters.first(std::max<size_t>(run, 1));
      iters = iters.subspan(group.size());
      const std::string values = join(group, ", ", [&](const BlockIter& iter) { return expr_(iter.value); });
      if (run > 1) {
        const auto letter = [](const BlockIter& iter) { return iter.kind == IterKind::Spatial ? 'S' : 'R'; };
        line(join(group, ", ", define_iter), " = T.axis.remap(\"", join(group, "", letter), "\", [", values, "])");
        continue;
      }
      const BlockIter& iter = group.front();
      std::string domain = bounds(iter.var, iter.domain);
      if (!iter.domain.min.is_int(0)) domain = concat("(", domain, ")");
      line(define_iter(iter), " = T.axis.", kFunctions.at(static_cast<size_t>(iter.kind)), "(", domain, ", ", values,
           ")");
    }
  }

  void print_node(const Block& block) {
    const auto region = [&](const Region& one) { return expr_.region(one); };
    line("with T.", dialect_.block, "(", quote(block.label.name()), "):");
    const size_t mark = names_.enter();
    ++depth_;
    print_iters(block.iters);
    if (!predicate_of(block).is_true()) line("T.where(", expr_(block.predicate), ")");
    line("T.reads(", join(block.reads, ", ", region), ")");
    line("T.writes(", join(block.writes, ", ", region), ")");
    if (!block.annotations.empty()) line("T.", dialect_.block, "_attr(", expr_.attrs(block.annotations), ")");
    for (const Buffer& buffer : block.allocations) define(buffer, dialect_.block_buffer);
    for (const Match& match : block.matches) define(match.buffer, "match_buffer", region(match.source) + ", ");
    if (block.init.defined()) {
      line("with T.init():");
      suite(block.init);
    }
    --depth_;
    suite(block.body, mark);
  }

  void print_node(const If& branch, std::string_view keyword = "if") {
    line(keyword, " ", expr_(branch.condition), ":");
    suite(branch.then_body);
    if (const If* next = branch.else_body.as<If>()) {
      print_node(*next, "elif");
    } else if (branch.else_body.defined()) {
      line("else:");
      suite(branch.else_body);
    }
  }

  void print_node(const Seq& seq) {
    if (seq.stmts.empty()) line("T.evaluate(0)");
    for (const Stmt& stmt : seq.stmts) print(stmt);
  }

  void print_node(const Let& let) {
    const std::string value = expr_(let.value);
    const std::string type = concat("T.", let.var.type());
    line(names_.define(let.var), ": ", dialect_.has_modes ? concat("T.let[", type, "]") : type, " = ", value);
    print(let.body);
  }

  void print_node(const Allocate& allocate) {
    define(allocate.buffer, dialect_.statement_buffer);
    print(allocate.body);
  }

  void print_node(const While& loop) {
    line("while ", expr_(loop.condition), ":");
    suite(loop.body);
  }

  void print_node(const Attr& scope) {
    line("with T.attr(0, ", quote(scope.key), ", ", expr_(scope.value), "):");
    suite(scope.body);
  }

  void print_node(const Store& store) { line(expr_.element(store.buffer, store.indices), " = ", expr_(store.value)); }
  void print_node(const Evaluate& evaluate) { line("T.evaluate(", expr_(evaluate.value), ")"); }
  void print_node(const Assert& check) { line("assert ", expr_(check.condition), ", ", quote(check.message)); }
  void print_node(const Barrier& barrier) { line("T.tvm_storage_sync(", quote(barrier.scope), ")"); }

  Dialect dialect_;
  int depth_;
  std::string text_;
  Names names_;
  ExprPrinter expr_{&names_};
  std::unordered_map<Var, Range> loop_ranges_;
  std::vector<Var> handles_;
};

}  // namespace

std::string script_imports(Release release) {
  return concat("from tvm.script import ir as I\nfrom tvm.script import ", dialect_of(release).module, " as T\n");
}

std::string to_script(const Module& module, Release release) {
  const auto print = [&](const Function& function) { return Printer(release, 1).function(function); };
  return "@I.ir_module\nclass Module:\n" +
         (module.functions.empty() ? "    pass\n" : join(module.functions, "\n", print));
}

std::string to_script(const Function& function, Release release) { return Printer(release, 0).function(function); }

std::string to_script(const Stmt& stmt, Release release) {
  return stmt.defined() ? Printer(release, 0).fragment(stmt) : "";
}

}  // namespace heddle::ir
