#include "analysis/script/tvm/builder.h"

#include "analysis/access/regions.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"

namespace heddle::tvm {
namespace {

/// Every pass may recurse over statements, so their depth is bounded here.
constexpr size_t kMaxFrames = 256;
constexpr uint64_t kStepsPerStatement = 50;

}  // namespace

Builder::Builder(Run& run, std::string name, Origin origin)
    : function{.name = std::move(name), .origin = origin},
      run_(run),
      outer_(std::exchange(run.builder, this)),
      guess_(run.vm.guess().id),
      frames_(1),
      blocks_{Draft{.block = {.label = ir::Label("root"), .origin = origin}, .depth = 1}} {}

Builder::~Builder() { run_.builder = outer_; }

Builder& Builder::of(Interpreter& vm, std::string_view what) {
  Builder* builder = Run::of(vm).builder;
  if (builder == nullptr) unmodelled(vm, concat("T.", what, " outside a TVMScript function"));
  builder->check_certain();
  return *builder;
}

void Builder::check_certain() {
  if (const python::Guess guess = run_.vm.guess(); guess.id != guess_ && guess.cause != nullptr) give_up(*guess.cause);
}

void Builder::emit(ir::Stmt stmt) {
  run_.vm.count_steps(kStepsPerStatement);
  frames_.back().stmts.push_back(std::move(stmt));
}

void Builder::open(Wrap wrap) {
  if (frames_.size() > kMaxFrames) throw LimitExceeded(concat("statements nested more than ", kMaxFrames, " deep"));
  frames_.push_back({.wrap = std::move(wrap)});
}

void Builder::open_loop(ir::For loop) {
  const ir::Var var = loop.var;
  const ir::Range range = loop.range;
  open([loop = std::move(loop)](ir::Stmt body) mutable -> ir::Stmt {
    loop.body = std::move(body);
    return std::move(loop);
  });
  frames_.back().loop = var;
  frames_.back().range = range;
}

void Builder::open_block(std::string name, Origin origin) {
  if (!name.empty()) name += block_suffix;
  open([this](ir::Stmt body) { return close_block(std::move(body)); });
  blocks_.push_back({.block = {.label = ir::Label(std::move(name)), .origin = origin}, .depth = depth()});
  has_blocks_ = true;
}

void Builder::open_let(const ir::Var& var, const ir::Expr& value, Origin origin) {
  open([=](ir::Stmt body) -> ir::Stmt {
    return ir::Let{.var = var, .value = value, .body = std::move(body), .origin = origin};
  });
}

ir::Stmt Builder::close_block(ir::Stmt body) {
  last_closed_ = std::move(blocks_.back());
  blocks_.pop_back();
  last_closed_.block.body = std::move(body);
  ir::Block block = last_closed_.block;
  if (last_closed_.declares_reads && last_closed_.declares_writes) return block;
  const bool reads_accumulators = block.init.defined() && !run_.releases.newest_is_since(9);
  access::Regions inferred = access::infer_regions(
      block, reads_accumulators ? access::Accumulators::AlsoRead : access::Accumulators::WrittenOnly);
  if (!last_closed_.declares_reads) block.reads = std::move(inferred.reads);
  if (!last_closed_.declares_writes) block.writes = std::move(inferred.writes);
  return block;
}

void Builder::close_to(size_t depth) {
  while (frames_.size() > depth) {
    Frame frame = std::move(frames_.back());
    frames_.pop_back();
    emit(frame.wrap(ir::sequence(frame.stmts)));
  }
}

ir::Stmt Builder::detached(llvm::function_ref<void()> read) {
  const auto result = std::make_shared<ir::Stmt>();
  const size_t outer = depth();
  open([result](ir::Stmt stmt) { return std::exchange(*result, std::move(stmt)); });
  read();
  close_to(outer);
  return *result;
}

Builder::Draft& Builder::block_for(std::string_view what) {
  const auto is_loop = [](const Frame& frame) { return frame.loop.defined(); };
  Draft& draft = blocks_.back();
  if (blocks_.size() == 1) {
    mistake(run_.vm, "invalid-tvmscript", concat("T.", what, " stands outside any block"), {},
            "move it to the top of the block that it is meant for");
  }
  if (std::any_of(frames_.begin() + static_cast<ptrdiff_t>(draft.depth), frames_.end(), is_loop)) {
    mistake(run_.vm, "invalid-tvmscript",
            concat("T.", what, " stands inside a loop, not at the top of block ", quote(draft.block.label.name())));
  }
  return draft;
}

const ir::Range* Builder::range_of(const ir::Var& var) const {
  for (const Frame& frame : frames_) {
    if (frame.loop == var) return &frame.range;
  }
  return nullptr;
}

void Builder::give_up(Unknown& cause) {
  if (gave_up_ == nullptr) gave_up_ = &cause;
}

void Builder::check() const {
  if (gave_up_ != nullptr) throw Unmodelled(gave_up_);
}

ir::Function Builder::finish() {
  check();
  close_to(1);
  ir::Block& root = blocks_.front().block;
  root.body = ir::sequence(frames_.front().stmts);
  const auto* only = root.body.as<ir::Block>();
  if (only != nullptr && only->iters.empty() && root.allocations.empty() && root.annotations.empty()) {
    function.body = last_closed_.block;  // A root that is written out. TVM infers no regions for it.
  } else {
    function.body = has_blocks_ || !root.allocations.empty() || !root.annotations.empty() ? root : root.body;
  }
  require_bound(run_, function);
  return std::move(function);
}

Value FrameValue::open(Interpreter& vm) {
  Builder& builder = Builder::of(vm, "block");
  if (opened_in_ != nullptr) unmodelled(vm, "a frame that is entered twice");
  opened_in_ = &builder;
  depth_ = builder.depth();
  open_(builder);
  return bound_;
}

std::optional<Value> FrameValue::enter(Interpreter& vm) {
  return attempt(vm, [&] { return open(vm); });
}

python::Truth FrameValue::exit(Interpreter& vm, const python::Exception*) {
  if (opened_in_ != nullptr && opened_in_ == Run::of(vm).builder) {
    attempt(vm, [&] {
      opened_in_->close_to(depth_);
      return Value();
    });
  }
  return false;
}

}  // namespace heddle::tvm
