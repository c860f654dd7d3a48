#pragma once

#include <functional>

#include "analysis/script/python/flow.h"

/// Loops. Once it is unknown how often a body runs, it is run as a guess until that makes nothing more unknown.
namespace heddle::python {

Completion run_for(Interpreter& vm, Value iterable, const std::function<Completion(Value)>& body,
                   const Action& orelse = nullptr);
Completion run_while(Interpreter& vm, const std::function<Truth()>& test, const Action& body, const Action& orelse);

}  // namespace heddle::python
