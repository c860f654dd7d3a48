#pragma once

#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/ir/function.h"
#include "analysis/te/quirks.h"
#include "analysis/te/schedule.h"

/// From a TE schedule to a function of the IR, with a block for each stage.
namespace heddle::te {

/// An item of the list that `tvm.lower` takes. A buffer is one that `binds` gives a tensor.
using Parameter = std::variant<Tensor, ir::Var, ir::Buffer>;
using Binds = std::vector<std::pair<Tensor, ir::Buffer>>;

/// What the functions of all states of a schedule share.
struct Signature {
  ir::Function head;        ///< Has no body.
  ir::BufferMap buffers;    ///< From a tensor's buffer to the parameter's.
  bool is_guessed = false;  ///< Whether the script gives no arguments.
};

/// Throws Refusal for a parameter that is listed twice, and for a bound buffer that does not fit its tensor.
Signature make_signature(std::string name, std::span<const Parameter> parameters, const Binds& binds, Origin origin);

ir::Param parameter_for(const ir::Buffer& buffer);
/// Makes a parameter of each variable that the function uses and nothing defines.
void add_free_scalars(ir::Function& function);

/// For a schedule that is never lowered: its placeholders and its outputs.
std::vector<Parameter> default_parameters(const Schedule& schedule);
Signature guessed_signature(const Schedule& schedule);

struct Translation {
  ir::Function function;  ///< A scalar that it uses and the signature lacks is a further parameter.
  /// Why `tvm.lower` would raise: those of `infer_bounds`, a mismatch with a tensor intrinsic, a placeholder that is
  /// no parameter. The function then goes without the request, so that every state of a schedule has one.
  Diagnostics errors;
  Diagnostics build_errors;  ///< Why only `tvm.build` would.
  std::vector<Quirk> quirks;
};

/// Throws only LimitExceeded and ir::TypeError.
Translation translate(const Schedule& schedule, const Signature& signature);

}  // namespace heddle::te
