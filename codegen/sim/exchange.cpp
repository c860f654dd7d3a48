#include "codegen/sim/exchange.h"

#include <bit>

#include "analysis/base/text.h"
#include "codegen/error.h"

namespace heddle::codegen::sim {
namespace {

using Mask = uint32_t;

bool has(Mask mask, int64_t lane) { return lane >= 0 && lane < kWarpSize && (mask >> lane & 1) != 0; }

/// `a * b + c`, where each step has the instruction's type. A sum of integers has 32 bits.
Scalar multiply_add(Scalar a, Scalar b, Scalar c, const Instruction& call) {
  if (!call.type.is_float()) return {static_cast<int32_t>(a.integer * b.integer + c.integer)};
  if (call.type == ir::kFloat32) return {.real = static_cast<float>(c.real + static_cast<float>(a.real * b.real))};
  return {.real = round_to(c.real + round_to(a.real * b.real, call.type), call.type)};
}

class Warp {
 public:
  Warp(std::span<Thread> lanes, std::span<const Instruction*> waiting)
      : lanes_(lanes), waiting_(waiting), all_(static_cast<Mask>((uint64_t{1} << lanes.size()) - 1)) {}

  bool exchange() {
    bool any = false;
    std::optional<int> stuck;
    std::optional<int> asking;
    for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
      if (waiting_[lane] != nullptr && waiting_[lane]->opcode == Opcode::Stop) ended_ |= Mask{1} << lane;
    }
    for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
      const Opcode opcode = waiting_[lane] != nullptr ? waiting_[lane]->opcode : Opcode::Stop;
      if (opcode == Opcode::ActiveMask) asking = lane;
      if (opcode < Opcode::Shuffle || opcode > Opcode::Multiply) continue;
      if (!has(mask_of(lane), lane)) fail(lane, concat("lane ", lane, " makes this call, but is not in its own mask"));
      if (awaited_by(lane) == 0) {
        complete(lane);
        any = true;
      } else if (!stuck) {
        stuck = lane;
      }
    }
    if (any) return true;
    // Only now, so that all the lanes that can come together have done so.
    if (asking) complete(*asking);
    if (asking || !stuck) return asking.has_value();
    fail(*stuck, concat("lane ", *stuck, " waits here for lane ", std::countr_zero(awaited_by(*stuck)),
                        " of its warp, which does not come"));
  }

 private:
  Mask mask_of(int lane) const { return static_cast<Mask>(lanes_[lane].get(waiting_[lane]->a).integer) & all_; }

  Mask awaited_by(int lane) const {
    return mask_of(lane) & ~company_of(lane) & ~(waiting_[lane]->count == 0 ? ended_ : 0);
  }

  /// The lanes that are at the same call with the same mask.
  Mask company_of(int lane) const {
    Mask company = 0;
    for (int other = 0; other < std::ssize(lanes_); ++other) {
      if (waiting_[other] == waiting_[lane] && mask_of(other) == mask_of(lane)) company |= Mask{1} << other;
    }
    return waiting_[lane]->opcode == Opcode::ActiveMask ? company : company & mask_of(lane);
  }

  void complete(int member) {
    const Instruction& call = *waiting_[member];
    const Mask company = company_of(member);
    if (call.opcode == Opcode::Multiply) return multiply(member, company);
    Scalar votes{call.opcode == Opcode::ActiveMask ? company : 0};
    Taint doubt = 0;
    for (int lane = 0; call.opcode == Opcode::Vote && lane < kWarpSize; ++lane) {
      if (!has(company, lane)) continue;
      if (lanes_[lane].get(call.b).integer != 0) votes.integer |= int64_t{1} << lane;
      doubt = std::max(doubt, lanes_[lane].taint(call.b));
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      if (!has(company, lane)) continue;
      if (call.opcode == Opcode::Shuffle) {
        shuffle(lane, company);
      } else {
        lanes_[lane].set(call.to, votes, doubt);
      }
      waiting_[lane] = nullptr;
    }
  }

  void shuffle(int lane, Mask company) {
    const Instruction& call = *waiting_[lane];
    const int64_t source = lanes_[lane].get(call.c).integer;
    if (!has(company, source)) {
      fail(lane, concat("lane ", lane, " needs lane ", source, " of its warp, which ",
                        has(all_, source) ? "is not active here" : "does not exist"));
    }
    lanes_[lane].set(call.to, lanes_[source].get(call.b),
                     std::max(lanes_[source].taint(call.b), lanes_[lane].taint(call.c)));
  }

  /// Four neighbouring lanes hold a row of a, or a column of b, a register at a time. The first eight rows come first.
  void multiply(int member, Mask company) {
    if (company != UINT32_MAX) fail(member, concat("an mma needs 32 lanes, and this warp has ", lanes_.size()));
    const Instruction& call = *waiting_[member];
    const int packed = 4 / call.source.bytes();
    for (int k = 0; k < call.count; ++k) {
      const int round = k / (4 * packed);
      const int holder = k / packed % 4;
      const Register a = call.b + round * 2 * packed + k % packed;
      const Register b = call.c + round * packed + k % packed;
      for (int lane = 0; lane < kWarpSize; ++lane) {
        Thread& own = lanes_[lane];
        const Thread& row = lanes_[lane / 4 * 4 + holder];
        for (int i = 0; i < 4; ++i) {
          const Thread& column = lanes_[(lane % 4 * 2 + i % 2) * 4 + holder];
          const Register left = a + i / 2 * packed;
          own.set(call.to + i, multiply_add(row.get(left), column.get(b), own.get(call.to + i), call),
                  std::max({row.taint(left), column.taint(b), own.taint(call.to + i)}));
        }
      }
    }
    std::fill(waiting_.begin(), waiting_.end(), nullptr);
  }

  [[noreturn]] void fail(int lane, std::string message) const {
    Diagnostic diagnostic = lanes_[lane].locate(*waiting_[lane]);
    diagnostic.message = std::move(message);
    throw Fault(std::move(diagnostic));
  }

  std::span<Thread> lanes_;
  std::span<const Instruction*> waiting_;
  Mask all_;  ///< The lanes that exist.
  Mask ended_ = 0;
};

}  // namespace

bool exchange(std::span<Thread> lanes, std::span<const Instruction*> waiting) {
  return Warp(lanes, waiting).exchange();
}

}  // namespace heddle::codegen::sim
