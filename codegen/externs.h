#pragma once

#include "analysis/lower/externs.h"
#include "analysis/lower/program.h"

/// What those of CUDA's functions do that the simulator knows.
namespace heddle::codegen {

/// Throws Fault unless the name is an identifier of C++, perhaps a qualified one.
void check_function_name(const std::string& name, Origin origin);

/// Throws Fault if the first error in NVRTC's log is about one of the program's extern calls.
void blame_extern_call(const lower::Program& program, std::string_view log);

/// The value of a function without effects, in simpler terms. None if it is unknown, or not known for such arguments.
ir::Expr value_of_extern(const lower::ExternCall& call);

/// What an atomic function leaves in the element that held `old`; likewise.
ir::Expr update_by_atomic(const lower::ExternCall& call, const ir::Expr& old);

/// Whether the call is a `__dp4a` of two vectors or words of four bytes, and a sum.
bool is_dot_of_bytes(const lower::ExternCall& call);

}  // namespace heddle::codegen
