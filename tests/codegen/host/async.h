// Stands in for cp.async at its worst: a copy spoils its bytes when it starts, and lands only at the wait for its
// group.
#pragma once

#include <deque>
#include <vector>

#include <stdint.h>
#include <string.h>

#include "device.h"

// NOLINTNEXTLINE(readability-identifier-naming): The name is CUDA's.
#define __CUDA_ARCH__ 800

struct HeddleCopy {
  void* to;
  const void* from;  // Null for zeros.
  size_t bytes;
};

// Of one thread.
struct HeddleCopies {
  std::vector<HeddleCopy> started;
  std::deque<std::vector<HeddleCopy>> groups;
};

inline HeddleCopies& heddle_copies() {
  static std::vector<HeddleCopies> all(1024);
  return all[heddle_thread];
}

inline void heddle_start_copy(void* to, const void* from, size_t bytes, bool reads) {
  if ((uintptr_t)to % bytes != 0 || (uintptr_t)from % bytes != 0) __builtin_trap();
  memset(to, 0xff, bytes);
  heddle_copies().started.push_back({to, reads ? from : nullptr, bytes});
}

inline void heddle_async_commit() { heddle_copies().groups.emplace_back().swap(heddle_copies().started); }

inline void heddle_wait(size_t pending) {
  for (auto& groups = heddle_copies().groups; groups.size() > pending; groups.pop_front()) {
    for (const HeddleCopy& copy : groups.front()) {
      copy.from != nullptr ? memcpy(copy.to, copy.from, copy.bytes) : memset(copy.to, 0, copy.bytes);
    }
  }
}

#define HEDDLE_COPIES(bytes)                                                                                     \
  inline void heddle_async_copy##bytes(void* to, const void* from) { heddle_start_copy(to, from, bytes, true); } \
  inline void heddle_async_copy##bytes##_or_zero(void* to, const void* from, bool reads) {                       \
    heddle_start_copy(to, from, bytes, reads);                                                                   \
  }
HEDDLE_COPIES(4)
HEDDLE_COPIES(8)
HEDDLE_COPIES(16)

#define HEDDLE_WAIT(pending) \
  inline void heddle_async_wait##pending() { heddle_wait(pending); }
// clang-format off
HEDDLE_WAIT(0) HEDDLE_WAIT(1) HEDDLE_WAIT(2) HEDDLE_WAIT(3) HEDDLE_WAIT(4) HEDDLE_WAIT(5) HEDDLE_WAIT(6) HEDDLE_WAIT(7)
HEDDLE_WAIT(8) HEDDLE_WAIT(9) HEDDLE_WAIT(10) HEDDLE_WAIT(11) HEDDLE_WAIT(12) HEDDLE_WAIT(13) HEDDLE_WAIT(14)
    // clang-format on
