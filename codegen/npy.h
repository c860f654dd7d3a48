#pragma once

#include <string>
#include <string_view>

#include "codegen/array.h"

/// NumPy's `.npy` format.
namespace heddle::codegen {

/// Reads versions 1 to 3, in either byte order and either order of dimensions. Throws InputError for anything else; the
/// message does not name the file.
Array decode_npy(std::string_view bytes);

/// NumPy has no bfloat16, so such an array is written as float32, which holds each value exactly.
std::string encode_npy(const Array& array);

}  // namespace heddle::codegen
