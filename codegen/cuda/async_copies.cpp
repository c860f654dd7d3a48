#include "codegen/cuda/async_copies.h"

#include "analysis/base/text.h"
#include "analysis/lower/async_copies.h"

namespace heddle::codegen::cuda {
namespace {

/// A function that is an `asm` statement from sm_80 on, and has the body `before` on older architectures.
std::string function(const std::string& signature, const std::string& assembly, const std::string& before = {}) {
  const std::string head = concat("static __device__ __forceinline__ void ", signature, " {");
  return concat("#if __CUDA_ARCH__ >= 800\n", head, "\n  asm volatile(", assembly, ");\n}\n#else\n", head,
                before.empty() ? "" : concat(' ', before, ' '), "}\n#endif\n");
}

/// Only a copy of 16 bytes can go past the first level of cache.
std::string copy_function(const std::string& name, ir::Type type, bool may_fill, Syntax& syntax) {
  const int bytes = type.bytes();
  const std::string element = syntax.type(type.element());
  const std::string whole = syntax.type(type);
  const std::string instruction = concat("cp.async.", bytes == 16 ? "cg" : "ca", ".shared.global.L2::128B [%0], [%1], ",
                                         bytes, may_fill ? ", %2;" : ";");
  const std::string inputs = concat(R"("r"((unsigned)__cvta_generic_to_shared(to)), "l"(from))",
                                    may_fill ? concat(", \"r\"(reads ? ", bytes, " : 0)") : "");
  return function(concat(name, '(', element, "* to, const ", element, "* from", may_fill ? ", bool reads)" : ")"),
                  concat('"', instruction, "\"\n      :\n      : ", inputs, "\n      : \"memory\""),
                  concat("using Whole = ", whole, "; *(Whole*)to = ",
                         may_fill ? "reads ? *(const Whole*)from : Whole{};" : "*(const Whole*)from;"));
}

const ir::Expr& first_lane(const ir::Expr& index) { return index.is(ir::Op::Ramp) ? index[0] : index; }

std::optional<std::string> copy_text(const ir::Store& store, Syntax& syntax, ExprWriter& exprs) {
  const std::optional<lower::Copy> copy = lower::as_async_copy(store);
  if (!copy) return std::nullopt;
  const bool may_fill = copy->condition.defined();
  const int bytes = copy->source.type().bytes();
  const std::string name = concat("heddle_async_copy", bytes, may_fill ? "_or_zero" : "");
  syntax.define(copy_function(name, copy->source.type(), may_fill, syntax));

  const std::string to = exprs.element(store.buffer, exprs.scalar(first_lane(store.indices[0])));
  Code index = exprs.scalar(first_lane(copy->source[0]));
  std::string reads;
  if (may_fill) {
    // The address is one of the buffer's also where nothing is read.
    const Code condition = exprs.scalar(copy->condition);
    index = Syntax::conditional(condition, index, {"0"});
    reads = ", " + condition.text;
  }
  return concat(name, "(&", to, ", &", exprs.element(copy->source.buffer(), index), reads, ");");
}

}  // namespace

std::optional<std::string> async_text(const ir::Stmt& stmt, bool may_be_late, Syntax& syntax, ExprWriter& exprs) {
  if (may_be_late && stmt.kind() == ir::StmtKind::Store) return copy_text(*stmt.as<ir::Store>(), syntax, exprs);
  if (lower::is_commit(stmt)) {
    syntax.define(function("heddle_async_commit()", R"("cp.async.commit_group;" ::: "memory")"));
    return "heddle_async_commit();";
  }
  const std::optional<int64_t> pending = lower::as_wait(stmt);
  if (!pending) return std::nullopt;
  const std::string call = concat("heddle_async_wait", *pending, "()");
  syntax.define(function(call, concat("\"cp.async.wait_group ", *pending, R"(;" ::: "memory")")));
  return call + ';';
}

}  // namespace heddle::codegen::cuda
