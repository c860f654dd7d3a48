#include "analysis/schedule/instructions.h"

#include <algorithm>

#include "analysis/access/register_calls.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/edit.h"

namespace heddle::schedule {
namespace {

using access::kLanes;
using ir::Expr;

/// Makes the two functions of an instruction.
class Maker {
 public:
  Maker(std::string name, const Instruction& instruction)
      : name_(std::move(name)), instruction_(instruction), tiles_(instruction.tiles) {
    is_wmma_ = std::any_of(tiles_.begin(), tiles_.end(), [](const Tile& tile) { return is_fragment(tile); });
    is_mma_ = std::any_of(tiles_.begin(), tiles_.end(), [](const Tile& tile) { return tile.scope == "warp"; });
    is_m16n8k8_ = std::any_of(tiles_.begin(), tiles_.end(), is_dealt);
    for (const Tile& tile : tiles_) buffers_.push_back(buffer_for(tile));
  }

  TensorIntrinsic make() const {
    const ir::Function description = function(loops());
    if (is_m16n8k8_) return {name_, description, function(for_each_lane()), true};
    // Most calls on registers match their descriptions only in pairs, so the proofs must follow the calls.
    if (is_mma_) return {name_, description, function(for_each_lane()), instruction_.by_element};
    if (name_.starts_with("dp4a")) return {name_, description, function(dot_of_bytes()), true};
    return {name_, description, is_wmma_ ? function(ir::Evaluate{wmma_call()}) : description, true};
  }

 private:
  static bool is_fragment(const Tile& tile) { return tile.scope.starts_with("wmma."); }

  /// Whether lowering deals the tile out to the lanes.
  static bool is_dealt(const Tile& tile) { return tile.scope.starts_with("m16n8k8."); }

  int extent(char axis) const { return axis == '0' ? 1 : instruction_.extents.at(axis - 'i'); }

  ir::Buffer buffer_for(const Tile& tile) const {
    ir::BufferInfo info{.type = tile.type, .scope = tile.scope, .offset_factor = 1};
    info.name = &tile == &tiles_.back() ? "C" : concat(static_cast<char>('A' + buffers_.size()));
    info.elem_offset = ir::Var(info.name + "_elem_offset");
    for (const char axis : tile.axes) info.shape.emplace_back(extent(axis));
    if (tile.scope == "warp") info.shape = {kLanes, extent(tile.axes[0]) * extent(tile.axes[1]) / kLanes};
    if (is_wmma_) info.offset_factor = extent(tile.axes.back());
    if (is_wmma_ || (is_mma_ && tile.scope != "warp")) {
      info.strides = {ir::Var(info.name + "_s0"), ir::Var(info.name + "_s1")};
    }
    // Only tensor cores want more than whole words.
    info.alignment = tiles_[0].axes.size() == 2 ? 64 : 4;
    return ir::Buffer(std::move(info));
  }

  /// Gives the block its regions: a product reads its sum first.
  static void declare(ir::Block& block, std::vector<ir::Region> regions) {
    block.writes = {regions.back()};
    regions.pop_back();
    if (regions.size() == 2) regions.insert(regions.begin(), block.writes[0]);
    block.reads = std::move(regions);
  }

  ir::Function function(ir::Stmt body) const {
    ir::Function result{.name = name_};
    ir::Block root{.label = ir::Label("root"), .body = std::move(body)};
    std::vector<ir::Region> regions;
    for (const ir::Buffer& buffer : buffers_) {
      result.params.push_back({ir::Var(buffer->name + "_handle", ir::kHandle), buffer});
      regions.push_back(ir::whole_region(buffer));
    }
    // ldmatrix names its destination first.
    if (tiles_.size() == 2 && tiles_[1].scope == "warp") std::swap(result.params[0], result.params[1]);
    declare(root, std::move(regions));
    result.body = std::move(root);
    return result;
  }

  /// What the instruction computes, element by element.
  ir::Stmt loops() const {
    const bool is_product = tiles_.size() == 3;
    std::string axes = is_product ? tiles_.back().axes + "k" : tiles_.back().axes;
    std::erase(axes, '0');
    ir::Block block{.label = ir::Label(name_)};
    std::vector<ir::For> nested;
    for (const char axis : axes) {
      nested.push_back(new_loop(concat(axis), extent(axis), {}));
      const ir::IterKind kind = is_product && axis == 'k' ? ir::IterKind::Reduce : ir::IterKind::Spatial;
      block.iters.push_back({ir::Var(concat("v", axis)), kind, nested.back().range, nested.back().var});
    }

    std::vector<Expr> elements;
    std::vector<ir::Region> regions;
    std::vector<Expr> indices;
    for (const Tile& tile : tiles_) {
      indices.clear();
      for (const char axis : tile.axes)
        indices.push_back(axis == '0' ? Expr(0) : Expr(block.iters[axes.find(axis)].var));
      if (tile.scope == "warp") {
        const auto place = access::lane_and_slot(extent(tile.axes[0]), extent(tile.axes[1]), indices[0], indices[1]);
        indices.assign(place.begin(), place.end());
      }
      const ir::Buffer& buffer = buffers_[elements.size()];
      regions.push_back(ir::point_region(buffer, indices));
      elements.push_back(ir::cast(tiles_.back().type, ir::load(buffer, indices)));
    }
    Expr value = tiles_.size() == 1 ? ir::int_literal(0, tiles_[0].type) : elements[0];
    if (is_product) value = elements[2] + elements[0] * elements[1];
    block.body = ir::Store{buffers_.back(), indices, value};
    declare(block, std::move(regions));
    return nest(std::move(nested), std::move(block));
  }

  /// A fragment as a call takes it: the array of fragments, and which of them it is, counted row by row.
  static std::array<Expr, 2> fragment(const ir::Buffer& buffer) {
    const Expr& stride = buffer->strides[0];
    const Expr row = ir::floor_div(ir::floor_div(buffer->elem_offset, stride), buffer->shape[0]);
    const Expr column = ir::floor_div(ir::floor_mod(buffer->elem_offset, stride), buffer->shape[1]);
    return {ir::pointer_to(buffer), row * ir::floor_div(stride, buffer->shape[1]) + column};
  }

  static Expr access_pointer(const ir::Buffer& memory, bool reads) {
    const std::array<Expr, 5> operands{ir::call("type_annotation", memory->type, {}), ir::pointer_to(memory),
                                       memory->elem_offset, memory->strides[0] * memory->shape[0], reads ? 1 : 2};
    return ir::call("tvm_access_ptr", ir::kHandle, operands);
  }

  ir::Stmt dot_of_bytes() const {
    const std::vector<Expr> first{0};
    const std::array four{ir::ramp(0, 1, 4)};
    const std::array operands{ir::string_literal("__dp4a"), ir::load(buffers_[0], four), ir::load(buffers_[1], four),
                              ir::load(buffers_[2], first)};
    return ir::Store{buffers_[2], first, ir::call("call_pure_extern", tiles_[2].type, operands)};
  }

  Expr wmma_call() const {
    std::vector<Expr> arguments;
    if (tiles_.size() == 3) {
      for (const size_t operand : {2, 0, 1, 2}) {
        for (const Expr& part : fragment(buffers_[operand])) arguments.push_back(part);
      }
      return ir::call("tvm_mma_sync", ir::kHandle, arguments);
    }
    const bool is_load = !is_fragment(tiles_[0]);
    const auto [array, index] = fragment(buffers_[is_load ? 1 : 0]);
    arguments = {array, extent('i'), extent('j'), extent('k'), index};
    if (tiles_.size() == 1) {
      arguments.push_back(ir::float_literal(0, ir::kFloat32));
      return ir::call("tvm_fill_fragment", ir::kHandle, arguments);
    }
    const ir::Buffer& memory = buffers_[is_load ? 0 : 1];
    const bool is_transposed = tiles_[0].axes == "ki" || tiles_[0].axes == "jk";
    arguments.insert(arguments.end(), {access_pointer(memory, is_load), memory->strides[0],
                                       ir::string_literal(is_transposed ? "col_major" : "row_major")});
    return ir::call(is_load ? "tvm_load_matrix_sync" : "tvm_store_matrix_sync", ir::kHandle, arguments);
  }

  ir::Stmt for_each_lane() const {
    ir::For lanes = new_loop("tx", kLanes, {});
    lanes.kind = ir::LoopKind::Thread;
    lanes.thread = "threadIdx.x";
    if (is_m16n8k8_) {
      lanes.body = m16n8k8(lanes.var);
    } else if (tiles_.size() == 3) {
      lanes.body = mma_calls(lanes.var);
    } else if (instruction_.by_element) {
      lanes.body = store_by_element(lanes.var);
    } else {
      lanes.body = ir::Evaluate{tiles_[0].scope == "warp" ? fill_or_store_call() : ldmatrix_call(lanes.var)};
    }
    return lanes;
  }

  /// Each lane names the first element that it holds of a tile, and fills or stores those that it holds.
  ir::Stmt m16n8k8(const Expr& lane) const {
    const auto address = [](const ir::Buffer& tile, const Expr& row, const Expr& column) {
      return ir::call("address_of", ir::kHandle, std::array{ir::load(tile, std::array{row, column})});
    };
    const auto own = [&](size_t tile) {
      const auto [line, along] = access::row_and_column(lane, 0);
      return tiles_[tile].axes == "kj" ? address(buffers_[tile], along, line) : address(buffers_[tile], line, along);
    };
    if (tiles_.size() == 3) return mma_call(8, {own(0), 0, own(1), 0, own(2), 0});
    if (!is_dealt(tiles_[0])) {
      const bool is_b = tiles_[0].axes == "kj";
      const Expr row =
          is_b ? address(buffers_[0], floor_mod(lane, 8), floor_div(lane, 8) * 8) : address(buffers_[0], lane, 0);
      const std::array<Expr, 7> arguments{ir::bool_literal(is_b), 4, ir::string_literal(".b16"), own(1), 0, row, 0};
      return ir::Evaluate{ir::call("ptx_ldmatrix", tiles_[0].type, arguments)};
    }
    ir::For slots = new_loop("slot", 4, {});
    slots.kind = ir::LoopKind::Unrolled;
    const auto [row, column] = access::row_and_column(lane, slots.var);
    const Expr value =
        tiles_.size() == 1 ? ir::int_literal(0, tiles_[0].type) : ir::load(buffers_[0], std::array{row, column});
    slots.body = ir::Store{buffers_.back(), {row, column}, value};
    return slots;
  }

  /// `places` has a pointer and an offset for each tile.
  ir::Stmt mma_call(int depth, const std::vector<Expr>& places) const {
    std::vector<Expr> arguments{ir::string_literal(concat("m16n8k", depth)), ir::string_literal("row"),
                                ir::string_literal("col")};
    for (const Tile& tile : tiles_) arguments.push_back(ir::string_literal(to_string(tile.type)));
    arguments.insert(arguments.end(), places.begin(), places.end());
    arguments.push_back(ir::bool_literal(false));
    return ir::Evaluate{ir::call("ptx_mma", tiles_[2].type, arguments)};
  }

  /// Where a lane's elements start, as a call takes it.
  static std::array<Expr, 2> registers(const ir::Buffer& buffer, const Expr& lane, int half = 0) {
    return {ir::pointer_to(buffer),
            buffer->elem_offset + lane * buffer->shape[1] + floor_div(buffer->shape[1], 2) * half};
  }

  /// Each eight lanes name the rows of a quarter of the tile. Those of a come down its rows first, and those of b along
  /// k.
  Expr ldmatrix_call(const Expr& lane) const {
    const std::string& axes = tiles_[0].axes;
    const char first = axes.find('i') != std::string::npos ? 'i' : 'k';
    const auto half = [&](char axis) { return axis == first ? floor_mod(floor_div(lane, 8), 2) : floor_div(lane, 16); };
    const Expr& stride = buffers_[0]->strides[0];
    const Expr row = (half(axes[0]) * 8 + floor_mod(lane, 8)) * stride + half(axes[1]) * (extent(axes[1]) / 2);
    const bool is_transposed = axes[1] != 'k';
    const auto [data, offset] = registers(buffers_[1], lane);
    // To transpose bytes, the call takes the stride in place of a row.
    const std::array<Expr, 7> arguments{ir::bool_literal(is_transposed),
                                        4,
                                        ir::string_literal(".b16"),
                                        data,
                                        offset,
                                        access_pointer(buffers_[0], true),
                                        is_transposed && tiles_[0].type.bits == 8 ? stride : row};
    return ir::call("ptx_ldmatrix", tiles_[0].type, arguments);
  }

  /// One for each half of the columns.
  ir::Stmt mma_calls(const Expr& lane) const {
    std::vector<ir::Stmt> calls;
    for (const int half : {0, 1}) {
      std::vector<Expr> places;
      for (size_t operand = 0; operand < buffers_.size(); ++operand) {
        for (const Expr& part : registers(buffers_[operand], lane, operand == 0 ? 0 : half)) places.push_back(part);
      }
      calls.push_back(mma_call(extent('k'), places));
    }
    return ir::sequence(calls);
  }

  ir::Stmt store_by_element(const Expr& lane) const {
    ir::For slots = new_loop("local_id", buffers_[0]->shape[1], {});
    const auto [row, column] = access::row_and_column(lane, slots.var);
    slots.body = ir::Store{buffers_[1], {row, column}, ir::load(buffers_[0], std::array<Expr, 2>{lane, slots.var})};
    return slots;
  }

  Expr fill_or_store_call() const {
    const ir::Buffer& sums = buffers_[0];
    if (tiles_.size() == 1) {
      return ir::call("mma_fill", sums->type, std::array{sums->shape[1], ir::pointer_to(sums), sums->elem_offset});
    }
    const std::array<Expr, 6> arguments{extent('i'),          extent('j'),       access_pointer(buffers_[1], false),
                                        ir::pointer_to(sums), sums->elem_offset, buffers_[1]->strides[0]};
    return ir::call("mma_store", sums->type, arguments);
  }

  std::string name_;
  const Instruction& instruction_;
  const std::vector<Tile>& tiles_;
  std::vector<ir::Buffer> buffers_;
  bool is_wmma_ = false;
  bool is_mma_ = false;
  bool is_m16n8k8_ = false;
};

}  // namespace

TensorIntrinsic make_intrinsic(std::string name, const Instruction& instruction) {
  return Maker(std::move(name), instruction).make();
}

}  // namespace heddle::schedule
