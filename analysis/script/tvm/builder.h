#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/script/tvm/invocation.h"

namespace heddle::tvm {

/// Puts together the TVMScript function that is being read. It is the run's builder for as long as it lives.
class Builder {
 public:
  /// Makes a statement around a body.
  using Wrap = std::function<ir::Stmt(ir::Stmt)>;

  /// A block that is still open.
  struct Draft {
    ir::Block block;
    bool declares_reads = false;
    bool declares_writes = false;
    size_t depth = 0;  ///< Of the frame that holds its body.
  };

  Builder(Run& run, std::string name, Origin origin);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  /// The run's builder. Outside a function, the call `what` is not modelled.
  static Builder& of(Interpreter& vm, std::string_view what);

  void emit(ir::Stmt stmt);
  /// What is emitted from here until the frame is closed becomes the body for `wrap`.
  void open(Wrap wrap);
  void open_loop(ir::For loop);
  void open_block(std::string name, Origin origin);
  void open_let(const ir::Var& var, const ir::Expr& value, Origin origin);
  size_t depth() const { return frames_.size(); }
  /// Closes the frames above that depth, innermost first.
  void close_to(size_t depth);
  /// What `read` emits, as one statement that is not emitted itself.
  ir::Stmt detached(llvm::function_ref<void()> read);

  /// The innermost block, which may be the implicit root.
  Draft& nearest_block() { return blocks_.back(); }
  /// The block at whose top the call `what` stands; a mistake if it does not.
  Draft& block_for(std::string_view what);
  /// Null unless `var` is the variable of an open loop.
  const ir::Range* range_of(const ir::Var& var) const;

  /// The function cannot be modelled. The first cause counts.
  void give_up(Unknown& cause);
  /// Throws Unmodelled after `give_up`.
  void check() const;
  bool has_blocks() const { return has_blocks_; }
  /// Closes all frames, and adds the root block where one is implied.
  ir::Function finish();

  /// Reads the statements of a macro in a scope, with a suffix for the names of its blocks. The last is the call.
  std::function<void(const syntax::FunctionDef&, python::Scope&, std::string, Origin)> expand;
  python::Scope* scope = nullptr;  ///< That of the statement at hand.
  std::string block_suffix;

  ir::Function function;
  std::map<std::string, ir::Var, std::less<>> quoted_sizes;  ///< The sizes written as strings in shapes.
  std::unordered_map<ir::Var, std::string> threads;          ///< The tag of each `T.env_thread`.

 private:
  struct Frame {
    Wrap wrap;
    std::vector<ir::Stmt> stmts;
    ir::Var loop;
    ir::Range range;
  };

  void check_certain();
  ir::Stmt close_block(ir::Stmt body);

  Run& run_;
  Builder* outer_;
  uint64_t guess_;
  std::vector<Frame> frames_;
  std::vector<Draft> blocks_;
  Draft last_closed_;  ///< As it was written, without inferred regions.
  bool has_blocks_ = false;
  Unknown* gave_up_ = nullptr;
};

/// What `for` and `with` take in TVMScript. As a statement of its own, it stays open to the end of the body.
class FrameValue final : public python::Object {
 public:
  enum class Kind : uint8_t { Loops, Scope };
  using Open = std::function<void(Builder&)>;

  FrameValue(Kind kind, Open open, Value bound = {}) : kind_(kind), open_(std::move(open)), bound_(bound) {}

  Kind kind() const { return kind_; }
  /// Gives what `for ... in` or `with ... as` binds.
  Value open(Interpreter& vm);

  std::string type_name() const override { return "frame"; }
  std::optional<Value> enter(Interpreter& vm) override;
  python::Truth exit(Interpreter& vm, const python::Exception* raised) override;

 private:
  Kind kind_;
  Open open_;
  Value bound_;
  Builder* opened_in_ = nullptr;
  size_t depth_ = 0;
};

/// Throws Unmodelled if the function uses a variable or a buffer where nothing defines it.
void require_bound(Run& run, const ir::Function& function);

}  // namespace heddle::tvm
