#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "codegen/gpu/api.h"

namespace heddle::codegen::gpu {

/// The GPU cannot be used, or a call of its driver failed. `what()` is one line for the user.
class DeviceError : public std::runtime_error {
 public:
  explicit DeviceError(const std::string& message, int result = 0) : std::runtime_error(message), result_(result) {}

  /// The CUresult, if the driver gave one.
  int result() const { return result_; }

 private:
  int result_;
};

/// Something of the driver's, which is given back when this goes.
template <class Value>
class Owned {
 public:
  Owned(Value value, std::function<void(Value)> release) : value_(value), release_(std::move(release)) {}
  Owned(Owned&& other) noexcept : value_(other.value_), release_(std::exchange(other.release_, nullptr)) {}
  ~Owned() {
    if (release_) release_(value_);
  }

  Value get() const { return value_; }

 private:
  Value value_;
  std::function<void(Value)> release_;
};

/// NVIDIA's driver, loaded as a shared library. It stays loaded for the rest of the process.
class Driver {
 public:
  /// Throws DeviceError if there is none.
  Driver();

  /// Throws DeviceError, with the function's name and the driver's message, unless the call succeeds.
  template <class... Parameters>
  void call(Call<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    if (const int result = attempt(function, arguments...); result != 0) fail(function.symbol, result);
  }

  /// Takes charge of `value`. A failure to release it is ignored: after a kernel's fault, every call fails.
  template <class Value>
  Owned<Value> own(Value value, Call<Value> release) const {
    return {value, [driver = *this, release](Value owned) { driver.attempt(release, owned); }};
  }

  /// What `create` leaves in its first parameter.
  template <class Value, class... Parameters>
  Owned<Value> make(Call<Value*, Parameters...> create, Call<Value> release,
                    std::type_identity_t<Parameters>... arguments) const {
    Value value{};
    call(create, &value, arguments...);
    return own(value, release);
  }

 private:
  static constexpr int kMissing = -1;

  template <class... Parameters>
  int attempt(Call<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    void* address = find(function.symbol);
    return address != nullptr ? reinterpret_cast<int (*)(Parameters...)>(address)(arguments...) : kMissing;
  }

  void* find(const char* symbol) const;
  [[noreturn]] void fail(const char* symbol, int result) const;

  void* library_;
};

}  // namespace heddle::codegen::gpu
