// The threads of a block, as fibers. Each runs as far as it can before the next one starts, which is the order that a
// missing barrier suffers most from; every other block starts with its last thread.
#pragma once

#include <array>
#include <utility>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

// NOLINTBEGIN(readability-identifier-naming): The names are CUDA's.
struct Index {
  unsigned x, y, z;
};
inline Index threadIdx, blockIdx, blockDim, gridDim;
inline unsigned heddle_thread;  // Its number in the block.
inline int heddle_lane() { return static_cast<int>(heddle_thread % 32); }

[[noreturn]] inline void heddle_fail(const char* what) {
  fprintf(stderr, "thread %u of block (%u, %u, %u): %s\n", heddle_thread, blockIdx.x, blockIdx.y, blockIdx.z, what);
  abort();
}
inline void __trap() { heddle_fail("trap"); }

struct Fiber {
  static constexpr size_t kStack = 1 << 20;
  enum State { Ready, AtBarrier, InWarp, Done };

  ucontext_t context;
  void* stack;
  State state;
  unsigned mask;      // In a warp: whom it waits for,
  const void* value;  // what it brings,
  void* values;       // and where it takes those of all.
};
inline Fiber heddle_fibers[1024];
inline ucontext_t heddle_scheduler;
inline unsigned heddle_threads;

// Not swapcontext, for which AddressSanitizer forgets the bounds of the stack's arrays.
inline void heddle_switch(ucontext_t* from, const ucontext_t* to) {
  volatile bool is_back = false;
  getcontext(from);
  if (is_back) return;
  is_back = true;
  setcontext(to);
}

inline void heddle_yield(Fiber::State state) {
  heddle_fibers[heddle_thread].state = state;
  heddle_switch(&heddle_fibers[heddle_thread].context, &heddle_scheduler);
}

inline void __syncthreads() { heddle_yield(Fiber::AtBarrier); }

// The lanes of the mask that the block has.
inline unsigned heddle_existing(unsigned mask) {
  const unsigned lanes = heddle_threads - heddle_thread / 32 * 32;
  return lanes < 32 ? mask & ((1U << lanes) - 1) : mask;
}

inline void heddle_meet(unsigned mask, const void* value, void* values, size_t size) {
  if ((mask >> heddle_lane() & 1) == 0) heddle_fail("it is not in its own mask");
  Fiber* const warp = heddle_fibers + heddle_thread / 32 * 32;
  Fiber& self = warp[heddle_lane()];
  self.mask = mask;
  self.value = value;
  self.values = values;
  self.state = Fiber::InWarp;
  for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
    const Fiber& other = warp[__builtin_ctz(rest)];
    if (other.state != Fiber::InWarp || other.mask != mask) return heddle_yield(Fiber::InWarp);
  }
  for (int lane = 0; lane < 32; ++lane) {
    if ((mask >> lane & 1) != 0) memcpy(static_cast<char*>(values) + lane * size, warp[lane].value, size);
  }
  for (int lane = 0; lane < 32; ++lane) {
    if ((mask >> lane & 1) == 0) continue;
    memmove(warp[lane].values, values, 32 * size);
    warp[lane].state = Fiber::Ready;
  }
}

// Waits for all the lanes of the mask, and gives each the values of all.
template <class T>
std::array<T, 32> heddle_gather(unsigned mask, const T& value) {
  std::array<T, 32> values{};
  heddle_meet(heddle_existing(mask), &value, values.data(), sizeof(T));
  return values;
}

inline void __syncwarp(unsigned mask = ~0U) { heddle_gather(mask, 0); }

// A source that lies outside the caller's `width` lanes stands for the caller.
template <class T>
T heddle_shuffle(unsigned mask, T value, int source, int width) {
  if (source < 0 || source / width != heddle_lane() / width) source = heddle_lane();
  if ((heddle_existing(mask) >> source & 1) == 0) heddle_fail("it reads from a lane that is not there");
  return heddle_gather(mask, value)[source];
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  return heddle_shuffle(mask, value, heddle_lane() / width * width + (lane & (width - 1)), width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, int delta, int width = 32) {
  return heddle_shuffle(mask, value, heddle_lane() - delta, width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int delta, int width = 32) {
  return heddle_shuffle(mask, value, heddle_lane() + delta, width);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int source = heddle_lane() ^ bits;
  return heddle_shuffle(mask, value, source, source < heddle_lane() ? 32 : width);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = 0;
  for (const unsigned bit : heddle_gather(mask, static_cast<unsigned>(vote) << heddle_lane())) votes |= bit;
  return votes;
}

inline Index heddle_index(unsigned n, Index size) { return {n % size.x, n / size.x % size.y, n / size.x / size.y}; }

inline void heddle_run_block(void (*thread)(), bool backwards) {
  for (unsigned i = 0; i < heddle_threads; ++i) {
    Fiber& fiber = heddle_fibers[i];
    if (fiber.stack == nullptr) {
      fiber.stack =
          mmap(nullptr, Fiber::kStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    }
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack, 0, Fiber::kStack};
    fiber.state = Fiber::Ready;
    makecontext(&fiber.context, thread, 0);
  }
  for (;;) {
    unsigned counts[4] = {};
    for (unsigned i = 0; i < heddle_threads; ++i) {
      heddle_thread = backwards ? heddle_threads - 1 - i : i;
      Fiber& fiber = heddle_fibers[heddle_thread];
      ++counts[fiber.state];
      if (fiber.state != Fiber::Ready) continue;
      threadIdx = heddle_index(heddle_thread, blockDim);
      heddle_switch(&heddle_scheduler, &fiber.context);
    }
    if (counts[Fiber::Done] == heddle_threads) return;
    if (counts[Fiber::Ready] > 0) continue;
    if (counts[Fiber::AtBarrier] < heddle_threads) heddle_fail("the block waits for threads that do not come");
    for (unsigned i = 0; i < heddle_threads; ++i) heddle_fibers[i].state = Fiber::Ready;
  }
}

template <class... Parameters, size_t... I>
void heddle_call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<I...>) {
  kernel(*static_cast<Parameters*>(arguments[I])...);
}

// `shape` is the grid and then the block; `arguments` is as for cuLaunchKernel.
template <class... Parameters>
void heddle_launch(void (*kernel)(Parameters...), const unsigned* shape, void** arguments) {
  static std::pair<void (*)(Parameters...), void**> call;
  call = {kernel, arguments};
  const auto thread = [] {
    heddle_call(call.first, call.second, std::index_sequence_for<Parameters...>());
    heddle_fibers[heddle_thread].state = Fiber::Done;
    setcontext(&heddle_scheduler);
  };
  gridDim = {shape[0], shape[1], shape[2]};
  blockDim = {shape[3], shape[4], shape[5]};
  heddle_threads = shape[3] * shape[4] * shape[5];
  if (heddle_threads > std::size(heddle_fibers)) heddle_fail("the block is too large");
  for (unsigned block = 0; block < shape[0] * shape[1] * shape[2]; ++block) {
    blockIdx = heddle_index(block, gridDim);
    heddle_run_block(thread, block % 2 == 1);
  }
}
// NOLINTEND(readability-identifier-naming)
