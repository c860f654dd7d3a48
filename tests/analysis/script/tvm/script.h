#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "analysis/script/tvm/replay.h"

namespace heddle::tvm {

inline constexpr std::string_view kImports = "import pytest\nimport tvm\nfrom tvm.script import tir as T\n";

/// Defines `scale`, with the blocks "double" and "shift" under two loops each.
inline constexpr std::string_view kScale = R"(
@T.prim_func
def scale(X: T.Buffer((8, 12), "float32"), Z: T.Buffer((8, 12), "float32")):
    Y = T.alloc_buffer((8, 12), "float32")
    for row, col in T.grid(8, 12):
        with T.block("double"):
            r, c = T.axis.remap("SS", [row, col])
            Y[r, c] = X[r, c] * 2.0
    for row, col in T.grid(8, 12):
        with T.block("shift"):
            r, c = T.axis.remap("SS", [row, col])
            Z[r, c] = Y[r, c] + 1.0
)";

/// Replays a script, and fails the test unless its diagnostics are exactly those that its comments announce, each as
/// `# expect: RULE` and then any part of its message or help.
Replay check(const std::string& text, std::optional<Release> release = {});
/// The same after `kImports` and `kScale`.
Replay check_schedule(std::string_view text, std::optional<Release> release = {});

/// "<module> complete", one for each entry.
std::vector<std::string> statuses(const Replay& replay);

}  // namespace heddle::tvm
