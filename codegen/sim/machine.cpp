#include "codegen/sim/machine.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include <llvm/ADT/STLExtras.h>

#include "codegen/error.h"
#include "codegen/sim/shadow.h"

namespace heddle::codegen::sim {
namespace {

constexpr int64_t kOperationsBetweenReports = int64_t{1} << 23;

double neighbour(double value, ir::Type type, bool upwards) {
  if (!std::isfinite(value) || value == 0) return value;
  if (type == ir::kFloat32) {
    return std::bit_cast<float>(std::bit_cast<int32_t>(static_cast<float>(value)) + (upwards ? 1 : -1));
  }
  return round_to(value + (upwards ? 1 : -1) * spacing(value, type), type);
}

template <class Word>
Word read_word(const uint8_t* memory, int64_t index) {
  Word word = 0;
  std::memcpy(&word, memory + index * sizeof word, sizeof word);
  return word;
}

void write_float(uint8_t* memory, int64_t index, float value) {
  std::memcpy(memory + index * sizeof value, &value, sizeof value);
}

uint64_t index_of(const Scalar* r, const Instruction& access) {
  return static_cast<uint64_t>(r[access.a].integer) + static_cast<uint64_t>(r[access.b].integer);
}

/// The value of each bit pattern of float16 or bfloat16.
const float* values_of(ir::Type type) {
  const auto tabulate = [](ir::Type narrow) {
    std::vector<float> values(size_t{1} << 16);
    for (uint32_t bits = 0; bits < values.size(); ++bits) {
      values[bits] = static_cast<float>(read_element(reinterpret_cast<const uint8_t*>(&bits), 0, narrow).real);
    }
    return values;
  };
  static const std::array kTables{tabulate(ir::kFloat16), tabulate(ir::kBFloat16)};
  return kTables[type == ir::kFloat16 ? 0 : 1].data();
}

/// A factor of an Accumulate. A Move has no use for the index.
inline float factor_at(const Scalar* r, const Instruction& factor, int64_t index) {
  if (factor.opcode == Opcode::LoadFloat32) [[likely]]
    return read_word<float>(r[factor.c].pointer, index);
  if (factor.opcode == Opcode::Move) return static_cast<float>(r[factor.a].real);
  return values_of(factor.type)[read_word<uint16_t>(r[factor.c].pointer, index)];
}

/// Runs what is left of a Sweep's loop, unless that would fault or is long. Then it is for single steps.
bool sweep(const Scalar* r, const Instruction* parts, Meter& meter) {
  constexpr uint64_t kMaxTrips = uint64_t{1} << 20;
  const Instruction& loop = parts[3];
  const uint64_t trips = static_cast<uint64_t>(r[loop.a].integer) - static_cast<uint64_t>(r[loop.to].integer);
  const auto stays_inside = [&](const Instruction& part) {
    const uint64_t first = index_of(r, part);
    const auto count = static_cast<uint64_t>(part.count);
    return part.opcode == Opcode::Move || (first < count && first + (trips - 1) * part.distance < count);
  };
  if (trips > kMaxTrips || !stays_inside(parts[0]) || !stays_inside(parts[1]) || !stays_inside(parts[2])) return false;
  if (!meter.spend(static_cast<int64_t>(trips) * loop.count)) return false;
  uint8_t* const sums = r[parts[0].c].pointer;
  const auto run = [&](const auto& product) {
    auto sum = static_cast<int64_t>(index_of(r, parts[0]));
    auto x = static_cast<int64_t>(index_of(r, parts[1]));
    auto y = static_cast<int64_t>(index_of(r, parts[2]));
    const std::array<int64_t, 3> strides{parts[0].distance, parts[1].distance, parts[2].distance};
    for (uint64_t trip = 0; trip < trips; ++trip, sum += strides[0], x += strides[1], y += strides[2]) {
      const float term = product(x, y);
      write_float(sums, sum, read_word<float>(sums, sum) + term);
    }
  };
  if (parts[1].opcode == Opcode::LoadFloat32 && parts[2].opcode == Opcode::LoadFloat32) {
    run([xs = r[parts[1].c].pointer, ys = r[parts[2].c].pointer](int64_t x, int64_t y) {
      return read_word<float>(xs, x) * read_word<float>(ys, y);
    });
  } else if (parts[1].opcode == Opcode::Load && parts[2].opcode == Opcode::Load && parts[1].type == parts[2].type) {
    run([xs = r[parts[1].c].pointer, ys = r[parts[2].c].pointer, values = values_of(parts[1].type)](
            int64_t x, int64_t y) { return values[read_word<uint16_t>(xs, x)] * values[read_word<uint16_t>(ys, y)]; });
  } else {
    run([&](int64_t x, int64_t y) { return factor_at(r, parts[1], x) * factor_at(r, parts[2], y); });
  }
  return true;
}

}  // namespace

Meter::Meter(double limit, std::function<void(double)> report, uint64_t seed)
    : limit_(limit), report_(std::move(report)), chance_(seed) {}

bool Meter::settle() {
  const double spent = granted_ - static_cast<double>(credit_);
  if (spent > limit_) return false;
  if (report_ && granted_ > 0) report_(spent);
  credit_ = static_cast<int64_t>(std::min<double>(kOperationsBetweenReports, limit_ - spent));
  granted_ = spent + static_cast<double>(credit_);
  return true;
}

Thread::Thread(const Code& code, const Memories& memories, Shadow* shadow)
    : code_(&code),
      shadow_(shadow),
      next_(code.instructions.data()),
      registers_(code.registers),
      taints_(shadow != nullptr ? registers_.size() : 0) {
  for (const Memory& memory : code.memories) {
    if (shadow != nullptr) {
      registers_[memory.pointer] = shadow->attach(code, memory);
    } else {
      Bytes& bytes = memory.is_private ? private_.emplace_back(memory.bytes()) : *memories.at(memory.buffer);
      registers_[memory.pointer].pointer = bytes.data();
    }
  }
}

Diagnostic Thread::locate(const Instruction& instruction) const {
  const Site& site = code_->sites[instruction.site];
  Diagnostic diagnostic{.rule = std::string(site.rule), .origin = site.origin};
  for (const auto& [name, which] : site.witness) {
    WitnessValue shown{name, registers_[which].integer};
    while (llvm::any_of(diagnostic.witness, [&](const WitnessValue& other) { return other.name == shown.name; })) {
      shown.name += '\'';
    }
    diagnostic.witness.push_back(shown);
  }
  return diagnostic;
}

Diagnostic Thread::diagnose(const Instruction& instruction, int64_t value) const {
  Diagnostic diagnostic = locate(instruction);
  diagnostic.message = code_->sites[instruction.site].describe(value);
  return diagnostic;
}

void Thread::fail(const Instruction& instruction, int64_t value) const { throw Fault(diagnose(instruction, value)); }

template <bool IsWatched>
const Instruction& Thread::run(Meter& meter) {
  Scalar* const r = registers_.data();
  const auto index = [&](const Instruction& access) {
    const uint64_t sum = index_of(r, access);
    if (sum >= static_cast<uint64_t>(access.count)) [[unlikely]]
      fail(access, static_cast<int64_t>(sum));
    return static_cast<int64_t>(sum);
  };
  const auto factor = [&](const Instruction& part) {
    return factor_at(r, part, part.opcode == Opcode::Move ? 0 : index(part));
  };
  for (const Instruction* at = next_;; ++at) {
    const Instruction& i = *at;
    if constexpr (IsWatched) {
      if (shadow_->step(*this, i)) continue;
    }
    switch (i.opcode) {
      case Opcode::Move:
        r[i.to] = r[i.a];
        break;
      case Opcode::MulAdd:
        r[i.to].integer = static_cast<int64_t>(static_cast<uint64_t>(r[i.a].integer) * r[i.b].integer + r[i.c].integer);
        break;
      case Opcode::AddFloat32:
        r[i.to].real = static_cast<float>(r[i.a].real + r[i.b].real);
        break;
      case Opcode::MulFloat32:
        r[i.to].real = static_cast<float>(r[i.a].real * r[i.b].real);
        break;
      case Opcode::Apply:
        r[i.to] = i.operation(r[i.a], r[i.b], r[i.c], i);
        break;
      case Opcode::Jitter:
        r[i.to].real = neighbour(r[i.a].real, i.type, meter.toss());
        break;
      case Opcode::Load:
        r[i.to] = read_element(r[i.c].pointer, index(i), i.type);
        break;
      case Opcode::LoadFloat32:
        r[i.to].real = read_word<float>(r[i.c].pointer, index(i));
        break;
      case Opcode::Store:
        write_element(r[i.c].pointer, index(i), i.type, r[i.to]);
        break;
      case Opcode::StoreFloat32:
        write_float(r[i.c].pointer, index(i), static_cast<float>(r[i.to].real));
        break;
      case Opcode::Poison:
        poison({r[i.c].pointer, static_cast<size_t>(i.count * i.type.bytes())}, i.type);
        break;
      case Opcode::Require:
        if (r[i.a].integer == 0) fail(i, r[i.b].integer);
        break;
      case Opcode::Jump:
        at += i.distance;
        break;
      case Opcode::JumpUnless:
        if (r[i.a].integer == 0) at += i.distance;
        break;
      case Opcode::Loop:
        if (!meter.spend(i.count)) [[unlikely]]
          fail(i, 0);
        if (++r[i.to].integer < r[i.a].integer) at += i.distance;
        break;
      case Opcode::Sweep:
        if (sweep(r, at, meter)) {
          at += 3;
          break;
        }
        [[fallthrough]];
      case Opcode::Accumulate: {
        const int64_t sum = index(i);
        const float first = factor(at[1]);
        const float term = first * factor(at[2]);
        write_float(r[i.c].pointer, sum, read_word<float>(r[i.c].pointer, sum) + term);
        at += 2;
        break;
      }
      case Opcode::Barrier:
      case Opcode::WarpBarrier:
      case Opcode::Shuffle:
      case Opcode::Vote:
      case Opcode::Multiply:
      case Opcode::ActiveMask:
      case Opcode::Stop:
        next_ = at + 1;
        return i;
      case Opcode::Decide:
      case Opcode::Choose:
      case Opcode::Forget:
      case Opcode::Fork:
      case Opcode::Turn:
      case Opcode::Join:
        break;
    }
  }
}

const Instruction& Thread::resume(Meter& meter) { return shadow_ != nullptr ? run<true>(meter) : run<false>(meter); }

}  // namespace heddle::codegen::sim
