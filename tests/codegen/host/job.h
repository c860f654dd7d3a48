// The main function of a program of kernels. It runs one job, with each buffer in an allocation of exactly its size.
//
// On stdin: the number of values, and for each its bytes, how far past a multiple of 256 it starts, and whether it is a
// buffer; then for each launch its function, its shape, its bytes of dynamic shared memory, and its parameters' number
// and positions. The contents of a value are in the file that is named after its position, and go back there.
#pragma once

#include <dlfcn.h>

#include "device.h"

// NOLINTBEGIN(readability-identifier-naming, misc-definitions-in-headers): The names are AddressSanitizer's.
extern "C" void __asan_poison_memory_region(const volatile void* start, size_t size);
extern "C" void __asan_unpoison_memory_region(const volatile void* start, size_t size);
extern "C" const char* __asan_default_options() { return "detect_leaks=0:detect_stack_use_after_return=0"; }
// NOLINTEND(readability-identifier-naming, misc-definitions-in-headers)

inline size_t heddle_number() {
  size_t number = 0;
  if (scanf("%zu", &number) != 1) heddle_fail("the job is cut short");
  return number;
}

inline void heddle_transfer(size_t position, void* memory, size_t bytes, bool reads) {
  char name[32];
  snprintf(name, sizeof name, "%zu", position);
  FILE* file = fopen(name, reads ? "rb" : "wb");
  if (file == nullptr || (reads ? fread(memory, 1, bytes, file) : fwrite(memory, 1, bytes, file)) != bytes) {
    heddle_fail("a value's file is missing or short");
  }
  fclose(file);
}

int main() {  // NOLINT(misc-definitions-in-headers): each program includes this once
  struct Value {
    size_t bytes;
    bool is_buffer;
    void* memory;
  };
  const size_t count = heddle_number();
  auto* const values = new Value[count];
  for (size_t i = 0; i < count; ++i) {
    const size_t bytes = heddle_number();
    const size_t offset = heddle_number();
    void* memory = nullptr;
    if (posix_memalign(&memory, 256, offset + bytes) != 0) heddle_fail("out of memory");
    values[i] = {bytes, heddle_number() != 0, static_cast<char*>(memory) + offset};
    heddle_transfer(i, values[i].memory, values[i].bytes, true);
  }
  for (char name[256]; scanf("%255s", name) == 1;) {
    unsigned shape[6];
    for (unsigned& extent : shape) extent = heddle_number();
    __asan_poison_memory_region(heddle_shared, sizeof heddle_shared);
    __asan_unpoison_memory_region(heddle_shared, heddle_number());
    const size_t parameters = heddle_number();
    auto** const arguments = new void*[parameters];
    for (size_t i = 0; i < parameters; ++i) {
      Value& value = values[heddle_number()];
      arguments[i] = value.is_buffer ? &value.memory : value.memory;
    }
    reinterpret_cast<void (*)(const unsigned*, void**)>(dlsym(RTLD_DEFAULT, name))(shape, arguments);
  }
  for (size_t i = 0; i < count; ++i) heddle_transfer(i, values[i].memory, values[i].bytes, false);
}
