#include "analysis/ide/nest.h"

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ide/markdown.h"
#include "analysis/ir/dispatch.h"
#include "analysis/ir/print.h"
#include "analysis/ir/print_expr.h"
#include "analysis/ir/visit.h"

namespace heddle::ide {
namespace {

constexpr size_t kIndent = 2;
constexpr size_t kLongestLine = 400;

std::string bounds_of(const ir::Range& range) {
  return range.min.is_int(0) ? to_string(range.extent) : concat(range.min, ", ", range.min, " + ", range.extent);
}

class Printer {
 public:
  Printer(std::span<const ir::Label> wanted, Bindings bindings) : wanted_(wanted), bindings_(bindings) {}

  Lines lines;

  void function(const ir::Function& function, bool with_name) {
    const auto* root = function.body.as<ir::Block>();
    const bool is_implied = root != nullptr && root->iters.empty() && root->annotations.empty() && !is_wanted(*root);
    const ir::Stmt& body = is_implied ? root->body : function.body;
    if (!with_name) return print(body);
    suite(concat("def ", function.name, ":"), body);
  }

 private:
  void line(std::string_view text) { lines.push_back({indent_, one_line(text, kLongestLine)}); }

  void suite(std::string_view head, const ir::Stmt& body) {
    line(head);
    indent_ += kIndent;
    print(body);
    indent_ -= kIndent;
  }

  bool is_wanted(const ir::Block& block) const { return llvm::is_contained(wanted_, block.label); }

  void print(const ir::Stmt& stmt) {
    const auto is_goal = [&](const ir::Stmt& inner) {
      return inner.as<ir::Block>() != nullptr && is_wanted(*inner.as<ir::Block>());
    };
    if (!stmt.defined() || (!wanted_.empty() && !ir::contains(stmt, is_goal))) return;
    ir::dispatch(stmt, [&](const auto& node) { print_node(node); });
  }

  std::string comment(const ir::Attrs& annotations) const {
    return annotations.empty() ? "" : "  # " + expr_.attrs(annotations);
  }

  void print_node(const ir::For& loop) {
    static constexpr std::array kKinds = {"range", "parallel", "vectorized", "unrolled"};
    const std::string kind =
        loop.kind == ir::LoopKind::Thread ? loop.thread : kKinds.at(static_cast<size_t>(loop.kind));
    const size_t head = lines.size();
    suite(concat("for ", loop.var, " in ", kind, "(", bounds_of(loop.range), "):", comment(loop.annotations)),
          loop.body);
    lines[head].loop = loop.var;
  }

  void print_node(const ir::Block& block) {
    const size_t outside = indent_;
    if (!predicate_of(block).is_true()) {
      line(concat("if ", block.predicate, ":"));
      indent_ += kIndent;
    }
    const size_t head = lines.size();
    line(concat("block ", quote(block.label.name()), ":"));
    indent_ += kIndent;
    inside(block);
    indent_ = outside;
    if (bindings_ == Bindings::Shown && !block.iters.empty()) {
      const auto binding = [](const ir::BlockIter& iter) { return concat(iter.var, " = ", iter.value); };
      lines[head].text += one_line("  # " + join(block.iters, ", ", binding), kLongestLine);
    } else if (lines.size() == head + 2) {
      lines[head].text += " " + lines.back().text;
      lines.pop_back();
    }
    lines[head].text += one_line(comment(block.annotations), kLongestLine);
  }

  void inside(const ir::Block& block) {
    static constexpr std::array kKinds = {"spatial", "reduce", "scan", "opaque"};
    const std::span<const ir::Label> wanted = wanted_;
    if (!wanted.empty()) {
      for (const ir::BlockIter& iter : block.iters) {
        line(concat(iter.var, " = ", iter.value, "  # ", kKinds.at(static_cast<size_t>(iter.kind)), "(",
                    bounds_of(iter.domain), ")"));
      }
    }
    if (is_wanted(block)) wanted_ = {};
    if (block.description != nullptr) {
      line(concat("intrinsic ", quote(block.description->intrinsic)));
    } else {
      if (const auto* start = block.init.as<ir::Store>(); start != nullptr && wanted_.empty()) {
        line("init: " + text_of(*start));
      } else if (block.init.defined() && wanted_.empty()) {
        suite("init:", block.init);
      }
      print(block.body);
    }
    wanted_ = wanted;
  }

  std::string text_of(const ir::Store& store) const {
    return concat(expr_.element(store.buffer, store.indices), " = ", store.value);
  }

  void print_node(const ir::If& branch) {
    suite(concat("if ", branch.condition, ":"), branch.then_body);
    if (branch.else_body.defined()) suite("else:", branch.else_body);
  }

  void print_node(const ir::Seq& seq) {
    for (const ir::Stmt& stmt : seq.stmts) print(stmt);
  }

  void print_node(const ir::Let& let) {
    line(concat(let.var, " = ", let.value));
    print(let.body);
  }

  void print_node(const ir::Allocate& allocate) { print(allocate.body); }
  void print_node(const ir::While& loop) { suite(concat("while ", loop.condition, ":"), loop.body); }
  void print_node(const ir::Attr& scope) {
    suite(concat("with attr(", quote(scope.key), ", ", scope.value, "):"), scope.body);
  }
  void print_node(const ir::Store& store) { line(text_of(store)); }
  void print_node(const ir::Evaluate& evaluate) { line(to_string(evaluate.value)); }
  void print_node(const ir::Assert& check) { line(concat("assert ", check.condition)); }
  void print_node(const ir::Barrier& barrier) { line(concat("sync(", quote(barrier.scope), ")")); }

  std::span<const ir::Label> wanted_;  ///< Empty to print everything.
  Bindings bindings_;
  size_t indent_ = 0;
  ir::ExprPrinter expr_{nullptr};
};

}  // namespace

Lines nest_of(const ir::Module& module, Bindings bindings) {
  Printer printer({}, bindings);
  for (const ir::Function& function : module.functions) printer.function(function, module.functions.size() > 1);
  return std::move(printer.lines);
}

Lines nest_of(const ir::Function& function, std::span<const ir::Label> blocks) {
  Printer printer(blocks, Bindings::Hidden);
  printer.function(function, false);
  return std::move(printer.lines);
}

Lines script_of(const ir::Module& module, Release release) {
  const std::string script =
      module.functions.size() == 1 ? ir::to_script(module.functions[0], release) : ir::to_script(module, release);
  std::string_view text = script;
  Lines lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    const size_t indent = std::min(line.size(), line.find_first_not_of(' '));
    lines.push_back({indent, std::string(line.substr(indent))});
  }
  return lines;
}

std::vector<std::string> texts_of(const Lines& lines) {
  std::vector<std::string> texts;
  for (const Line& line : lines) texts.push_back(std::string(line.indent, ' ') + line.text);
  return texts;
}

}  // namespace heddle::ide
