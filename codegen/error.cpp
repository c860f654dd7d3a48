#include "codegen/error.h"

#include "analysis/base/limit.h"
#include "analysis/ir/expr.h"

namespace heddle::codegen {

std::optional<Diagnostic> catch_fault(Origin fallback, llvm::function_ref<void()> work) {
  Diagnostic diagnostic{.rule = std::string(kUnsupported)};
  try {
    work();
    return std::nullopt;
  } catch (const Fault& fault) {
    diagnostic = fault.diagnostic();
  } catch (const ir::TypeError& error) {
    diagnostic.message = error.what();
  } catch (const LimitExceeded& error) {
    diagnostic.message = error.what();
  }
  diagnostic.origin = diagnostic.origin.or_else(fallback);
  return diagnostic;
}

}  // namespace heddle::codegen
