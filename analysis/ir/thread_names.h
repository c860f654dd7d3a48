#pragma once

#include <array>
#include <string_view>

/// The names to suggest. See thread.h for all that are accepted.
namespace heddle::ir {

inline constexpr auto kThreadAxes =
    std::to_array<std::string_view>({"blockIdx.x", "blockIdx.y", "blockIdx.z", "threadIdx.x", "threadIdx.y",
                                     "threadIdx.z", "vthread.x", "vthread.y", "vthread.z"});

inline constexpr auto kUsualScopes = std::to_array<std::string_view>(
    {"global", "shared", "shared.dyn", "warp", "local", "wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"});

}  // namespace heddle::ir
