#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "analysis/ir/type.h"

/// Single values of the element types, in registers and in memory.
namespace heddle::codegen {

/// An integer or bool, extended to 64 bits as its type says; or a value of any floating-point type, exactly.
union Scalar {
  int64_t integer;
  double real;
  uint8_t* pointer;
};

/// Whether the elements are bool, integers of 8 to 64 bits, float16, bfloat16, float32 or float64.
bool is_supported(ir::Type type);

/// The low bits of `value`, as the integer type reads them. For bool, whether it is not 0.
int64_t wrap(int64_t value, ir::Type type);
/// The nearest value of a floating-point type, ties to even.
double round_to(double value, ir::Type type);
/// The distance between the values of a floating-point type near `value`, which is finite.
double spacing(double value, ir::Type type);
/// A cast. From floating point to an integer it saturates at 32 or 64 bits, as the GPU does.
Scalar convert(Scalar value, ir::Type from, ir::Type to);

Scalar read_element(const uint8_t* memory, int64_t index, ir::Type type);
/// `value` is one that the type holds.
void write_element(uint8_t* memory, int64_t index, ir::Type type, Scalar value);

/// Fills memory with what stands for "never written": a particular NaN, or an integer far from the usual ones.
void poison(std::span<uint8_t> memory, ir::Type type);
/// Whether `value` is that NaN. Arithmetic hands it on.
bool is_poison(double value);

/// The shortest text that tells the value from its neighbours.
std::string to_string(Scalar value, ir::Type type);

}  // namespace heddle::codegen
