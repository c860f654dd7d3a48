// Buffers in TVMScript: how they are declared, indexed and stored to.

#include <array>
#include <cctype>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/nodes.h"

namespace heddle::tvm {
namespace {

using ir::Expr;

constexpr int64_t kMaxLanes = 4096;
constexpr int64_t kMaxAlignment = 1 << 20;
constexpr size_t kMaxRank = 64;

// Indexing.

Values indices_of(Value index) {
  const Values* items = known(index).as_sequence();
  return items != nullptr ? *items : Values{index};
}

void check_rank(Interpreter& vm, const ir::Buffer& buffer, size_t count) {
  if (count == buffer->shape.size()) return;
  mistake(vm, "invalid-tvmscript",
          concat(quote(buffer->name), " has ", count_of(std::ssize(buffer->shape), "dimension"), ", but ", count,
                 count == 1 ? " index" : " indices", " here"));
}

/// TVM flattens an index before it reads a vector, so `B.vload([0, 0], "int8x64")` rightly takes 16 rows of 4.
void check_within_row(Interpreter& vm, const ir::Buffer& buffer, const std::vector<Expr>& indices) {
  if (indices.size() < 2 || !indices.back().is(ir::Op::Ramp) || !indices.back()[0].is_int(0)) return;
  const int64_t row = buffer->shape.back().as_int().value_or(0);
  const int64_t lanes = indices.back().type().lanes;
  if (row > 0 && lanes > row && lanes % row == 0) unmodelled(vm, "a vector of several rows");
}

ir::Range range_of(Interpreter& vm, const python::Slice& slice, const Expr& extent) {
  return range_between(
      slice.lower.is_none() ? ir::int_literal(0, extent.type()) : to_integer(vm, slice.lower, "a bound"),
      slice.upper.is_none() ? extent : to_integer(vm, slice.upper, "a bound"));
}

Expr ramp_over(Interpreter& vm, const ir::Range& range, const Expr& step) {
  const std::optional<int64_t> lanes = arith::simplify(ir::ceil_div(range.extent, step)).as_int();
  if (!lanes || *lanes < 1 || *lanes > kMaxLanes) unmodelled(vm, concat("a vector of ", range.extent, " elements"));
  return ir::ramp(range.min, step, static_cast<int>(*lanes));
}

/// The indices into `storage` of the element that `view`, which has the same elements in row-major order, has there.
std::vector<Expr> reshape(Interpreter& vm, const ir::Buffer& view, const ir::Buffer& storage,
                          const std::vector<Expr>& indices) {
  Expr flat = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    const Expr& index = indices[i];
    flat = flat * view->shape[i];
    flat = index.is(ir::Op::Ramp) ? ir::ramp(flat + index[0], index[1], index.type().lanes) : flat + index;
  }
  if (storage->shape.size() != 1 && !flat.type().is_scalar()) unmodelled(vm, "a vector access to a reshaped buffer");
  return unravel(flat, storage->shape);
}

Value access_pointer(const BufferValue& self, python::Call& call) {
  const ir::Buffer& buffer = self.buffer;
  const Invocation in(call, "access_ptr(access_mask, ptr_type=, content_lanes=, offset=, extent=)", "access_ptr");
  if (in.integer("content_lanes", 1) != 1) unmodelled(in.vm, "a pointer to vectors");
  const std::string* letters = in["access_mask"].as_string();
  const auto allows = [&](char letter) { return letters->find(letter) != std::string::npos ? 1 : 0; };
  const Expr mask = letters != nullptr ? Expr(allows('r') + 2 * allows('w')) : in.expr("access_mask");
  const Expr offset = in.has("offset") ? in.expr("offset") : Expr(0);
  const Expr size = buffer->strides.empty() ? ir::product(buffer->shape) : buffer->strides[0] * buffer->shape[0];
  const std::array operands = {ir::call("type_annotation", buffer->type, {}), ir::pointer_to(self.storage, call.origin),
                               buffer->elem_offset.defined() ? buffer->elem_offset + offset : offset,
                               in.has("extent") ? in.expr("extent") : size - offset, mask};
  return wrap(in.vm, ir::call("tvm_access_ptr", ir::kHandle, operands, call.origin));
}

/// The indices of `vload` and `vstore`: the last one runs over the lanes of `type`.
Value vector_index(const Invocation& in, const ir::Buffer& buffer, ir::Type type) {
  if (in.has("predicate")) unmodelled(in.vm, "a masked access");
  if (type.element() != buffer->type.element() || type.lanes % buffer->type.lanes != 0) {
    unmodelled(in.vm, concat("an access to ", quote(buffer->name), " as ", type));
  }
  Values indices = in.list("begin");
  const int lanes = type.lanes / buffer->type.lanes;
  if (lanes > 1 && !indices.empty()) {
    const Expr first = to_integer(in.vm, indices.back(), "an index");
    indices.back() = wrap(in.vm, ir::ramp(first, ir::int_literal(1, first.type()), lanes));
  }
  return in.vm.list(std::move(indices));
}

Value vector_load(const BufferValue& self, python::Call& call) {
  const Invocation in(call, "vload(begin, dtype=, predicate=)", "vload");
  const Value index = vector_index(in, self.buffer, in.type("dtype", self.buffer->type));
  return wrap(in.vm, self.element(in.vm, index, call.origin));
}

Value vector_store(const BufferValue& self, python::Call& call) {
  const Invocation in(call, "vstore(begin, value, predicate=)", "vstore");
  const Value index = vector_index(in, self.buffer, in.expr("value").type());
  if (in.run.builder == nullptr) return wrap(in.vm, self.assignment(in.vm, index, in["value"], call.origin));
  self.store(in.vm, index, in["value"], call.origin);
  return {};
}

constexpr std::array kBufferMethods =
    std::to_array<std::pair<std::string_view, Value (*)(const BufferValue&, python::Call&)>>({
        {"access_ptr", access_pointer},
        {"vload", vector_load},
        {"vstore", vector_store},
    });

// Declaring.

/// An extent or a stride, which may be the name of a variable in quotes.
Expr dimension(Invocation& in, Value value, bool is_extent) {
  const std::string* name = value.as_string();
  if (const auto* operand = value.as<ExprValue>(); operand != nullptr && operand->expr.type() == ir::kHandle) {
    unmodelled(in.vm, "a handle as a size");
  }
  if (name == nullptr) return to_integer(in.vm, value, is_extent ? "an extent" : "a stride");
  const auto is_letter = [](unsigned char character) { return std::isalnum(character) != 0 || character == '_'; };
  if (name->empty() || std::isdigit(static_cast<unsigned char>(name->front())) != 0 ||
      !std::all_of(name->begin(), name->end(), is_letter)) {
    unmodelled(in.vm, concat("the quoted size ", quote(*name)));
  }
  const ir::Var fresh(*name, ir::kInt32, in.call.origin);
  return is_extent ? Builder::of(in.vm, in.name).quoted_sizes.emplace(*name, fresh).first->second : fresh;
}

ir::BufferInfo describe(Invocation& in) {
  for (const python::Argument& extra : in.args.extra) {
    const Values* items = extra.value.as_sequence();
    const bool is_default = extra.value.is_none() || (items != nullptr && items->empty()) || extra.name == "span";
    if (!is_default && extra.name != "annotations" && extra.name != "axis_separators")
      unmodelled(in.vm, concat(extra.name, "= in T.", in.name));
  }
  if (in.has("buffer_type") && in.text("buffer_type") == "auto_broadcast") unmodelled(in.vm, "a broadcast buffer");
  const syntax::Identifier target = in.target("buffer");
  const auto small = [&](std::string_view parameter) {
    return in.has(parameter) ? static_cast<int>(std::clamp<int64_t>(in.integer(parameter), 0, kMaxAlignment)) : 0;
  };
  ir::BufferInfo info{.name = target.text,
                      .type = in.type("dtype"),
                      .scope = in.text("scope", "global"),
                      .alignment = small(in.has("data_alignment") ? "data_alignment" : "align"),
                      .offset_factor = small("offset_factor"),
                      .origin = in.call.origin};
  if (info.scope.empty()) info.scope = "global";
  if (info.type == ir::kVoid) unmodelled(in.vm, "a buffer without a type");
  for (const Value extent : in.has("shape") ? in.list("shape") : Values()) {
    info.shape.push_back(dimension(in, extent, true));
  }
  for (const Value stride : in.has("strides") ? in.list("strides") : Values()) {
    info.strides.push_back(dimension(in, stride, false));
  }
  if (info.shape.size() > kMaxRank) unmodelled(in.vm, concat("a buffer of ", info.shape.size(), " dimensions"));
  // TVM's cache_index gives buffers of any rank the strides [1], which mean nothing.
  const bool is_unit = info.strides.size() == 1 && info.strides[0].is_int(1);
  if (!info.strides.empty() && info.strides.size() != info.shape.size() && !is_unit) {
    unmodelled(in.vm, "a partial list of strides");
  }
  if (in.has("elem_offset")) info.elem_offset = dimension(in, in["elem_offset"], false);
  for (const python::Argument& extra : in.args.extra) {
    if (extra.name != "axis_separators" || extra.value.is_none()) continue;
    for (const Value item : items_of(in.vm, extra.value)) {
      const std::optional<int64_t> axis = to_integer(in.vm, item, "an axis separator").as_int();
      if (!axis) unmodelled(in.vm, "a symbolic axis separator");
      info.axis_separators.push_back(*axis);
    }
  }
  return info;
}

ir::Buffer own_buffer(ir::BufferInfo info) {
  if (info.elem_offset.is_int(0)) {
    info.elem_offset = {};
    info.offset_factor = 0;  // Zero is a multiple of any.
  }
  return ir::Buffer(std::move(info));
}

/// A buffer over the `data=` of another.
Value view(Invocation& in) {
  const ir::Buffer buffer = own_buffer(describe(in));
  const auto* allocation = in["data"].as<BufferValue>();
  const Expr data = allocation != nullptr ? ir::pointer_to(allocation->storage) : in.expr("data");
  if (!data.is(ir::Op::Pointer)) unmodelled(in.vm, "a buffer over a raw pointer");
  const ir::Buffer& storage = data.buffer();
  const auto is_plain = [](const ir::Buffer& b) { return b->strides.empty() && !b->elem_offset.defined(); };
  if (buffer->type != storage->type || !is_plain(buffer) || !is_plain(storage) || storage->shape.empty()) {
    unmodelled(in.vm, concat("an alias of ", quote(storage->name), " with another type, offset or strides"));
  }
  return in.vm.make<BufferValue>(ir::equal(buffer->shape, storage->shape) ? storage : buffer, storage);
}

Value allocate_here(Invocation& in) {
  if (in.has("data")) return view(in);
  if (in.has("condition") && !to_condition(in.vm, in["condition"]).is_true()) {
    unmodelled(in.vm, "a conditional allocation");
  }
  const ir::Allocate allocation{.buffer = own_buffer(describe(in)), .origin = in.call.origin};
  const auto open = [allocation](Builder& builder) {
    builder.open([stmt = allocation](ir::Stmt body) mutable -> ir::Stmt {
      stmt.body = std::move(body);
      return stmt;
    });
  };
  return in.vm.make<FrameValue>(FrameValue::Kind::Scope, open, wrap(in.vm, allocation.buffer));
}

Value allocate(Invocation& in) {
  for (python::Argument& argument : in.args.named) {
    if (argument.name == "extents") argument.name = "shape";
  }
  return allocate_here(in);
}

Value allocate_in_block(Invocation& in) {
  if (in.has("data")) unmodelled(in.vm, "an allocation with data=");
  const ir::Buffer buffer = own_buffer(describe(in));
  Builder::of(in.vm, in.name).nearest_block().block.allocations.add(buffer);
  return wrap(in.vm, buffer);
}

Value match_region(Invocation& in, ir::BufferInfo info) {
  const ir::Region source = to_region(in.vm, in["param"]);
  if (!in.has("shape")) {
    info.type = source.buffer->type;
    for (const ir::Range& range : source.ranges) info.shape.push_back(range.extent);
  }
  if (info.type != source.buffer->type) {
    mistake(
        in.vm, "type-mismatch",
        concat(quote(info.name), " is ", info.type, ", but ", quote(source.buffer->name), " is ", source.buffer->type));
  }
  if (info.shape.size() > source.ranges.size()) {
    mistake(in.vm, "invalid-tvmscript", concat(quote(info.name), " has more dimensions than ", source));
  }
  const ir::Buffer buffer = bound_buffer(std::move(info));
  Builder::of(in.vm, in.name).block_for(in.name).block.matches.push_back({buffer, source});
  return wrap(in.vm, buffer);
}

Value match_buffer(Invocation& in) {
  if (in.has("data")) unmodelled(in.vm, "a match with data=");
  if (in["param"].as<BufferValue>() != nullptr) unmodelled(in.vm, "a match of a whole buffer");
  ir::BufferInfo info = describe(in);
  const auto* handle = in["param"].as<ExprValue>();
  if (handle == nullptr || !handle->expr.is(ir::Op::Var)) return match_region(in, std::move(info));
  if (!in.has("shape")) mistake(in.vm, "invalid-argument", "T.match_buffer of a parameter needs a shape");
  for (ir::Param& param : Builder::of(in.vm, in.name).function.params) {
    if (!param.var.same(handle->expr)) continue;
    if (param.buffer.defined() || param.var.type() != ir::kHandle) unmodelled(in.vm, "a second match of a parameter");
    param.buffer = bound_buffer(std::move(info));
    return wrap(in.vm, param.buffer);
  }
  mistake(in.vm, "invalid-tvmscript", concat(quote(handle->expr.name()), " is not a parameter of this function"),
          in.args.origin("param"));
}

/// A buffer that belongs to no function.
Value free_buffer(Invocation& in) {
  if (in.has("data")) unmodelled(in.vm, "a buffer over a raw pointer");
  ir::BufferInfo info = describe(in);
  info.name = in.text("name", "buffer");
  return wrap(in.vm, bound_buffer(std::move(info)));
}

Value buffer_store(Invocation& in) {
  const auto* buffer = in["buffer"].as<BufferValue>();
  if (buffer == nullptr) in.wrong("buffer", in["buffer"], "a buffer");
  if (in.has("predicate")) unmodelled(in.vm, "a masked store");
  buffer->store(in.vm, in["indices"], in["value"], in.call.origin);
  return {};
}

// clang-format off
constexpr std::array kBufferBindings = std::to_array<Binding>({
    {"T.Buffer(shape, dtype=, data=, strides=, elem_offset=, scope=, align=, offset_factor=, buffer_type=, **extra)",
     [](Invocation& in) { return in.has("data") ? view(in) : wrap(in.vm, ir::Buffer(describe(in))); }},
    {"T.match_buffer(param, shape=, dtype=, data=, strides=, elem_offset=, scope=, align=, offset_factor=, "
     "buffer_type=, **extra)", match_buffer},
    {"T.sblock_alloc_buffer(shape, dtype=, data=, strides=, elem_offset=, scope=, align=, offset_factor=, "
     "buffer_type=, **extra)", allocate_in_block},
    {"T.decl_buffer(shape, dtype=, data=, strides=, elem_offset=, scope=, align=, offset_factor=, buffer_type=, "
     "**extra)", allocate_here},
    {"T.alloc_buffer(shape, dtype=, scope=, *, data=, strides=, elem_offset=, align=, offset_factor=, **extra)",
     allocate_here},
    {"T.allocate(extents, dtype, scope=, condition=, annotations=)", allocate},
    {"tir.decl_buffer(shape, dtype=, name=, data=, strides=, elem_offset=, scope=, data_alignment=, offset_factor=, "
     "buffer_type=, **extra)", free_buffer},
    {"tir.is_buffer_var(value)", [](Invocation& in) { return Value::boolean(in["value"].as<BufferValue>() != nullptr); }},
    {"T.buffer_store(buffer, value, indices, predicate=)", buffer_store},
});
// clang-format on

}  // namespace

std::span<const Binding> buffer_bindings() { return kBufferBindings; }

ir::Buffer bound_buffer(ir::BufferInfo info) {
  if (info.offset_factor != 0 && !info.elem_offset.defined()) {
    const ir::Type type = info.shape.empty() ? ir::kInt32 : info.shape[0].type();
    info.elem_offset = ir::Var(info.name + "_elem_offset", type, info.origin);
  }
  return own_buffer(std::move(info));
}

std::vector<Expr> unravel(Expr flat, std::span<const Expr> shape) {
  std::vector<Expr> indices(shape.size());
  for (size_t i = indices.size(); i-- > 0;) {
    indices[i] = i == 0 ? flat : ir::floor_mod(flat, shape[i]);
    if (i > 0) flat = ir::floor_div(flat, shape[i]);
  }
  return indices;
}

Expr RegionValue::to_expr(Interpreter& vm) const {
  std::vector<Expr> indices;
  for (const ir::Range& range : region.ranges) indices.push_back(ramp_over(vm, range, 1));
  check_within_row(vm, region.buffer, indices);
  return ir::load(region.buffer, indices, origin);
}

std::optional<Value> RegionValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "buffer") return wrap(vm, region.buffer);
  return name == "region" ? wrap_all(vm, region.ranges) : opaque_attribute(vm, *this, name);
}

Expr BufferValue::element(Interpreter& vm, Value index, Origin origin) const {
  const Values written = indices_of(index);
  check_rank(vm, buffer, written.size());
  std::vector<Expr> indices;
  for (size_t i = 0; i < written.size(); ++i) {
    const auto* slice = written[i].as<python::Slice>();
    indices.push_back(slice == nullptr ? to_expr(vm, written[i])
                                       : ramp_over(vm, range_of(vm, *slice, buffer->shape[i]),
                                                   slice->step.is_none() ? 1 : to_integer(vm, slice->step, "a step")));
  }
  const auto is_stored_float = [](const Expr& part) { return part.is(ir::Op::Load) && part.type().is_float(); };
  if (std::any_of(indices.begin(), indices.end(), is_stored_float)) unmodelled(vm, "an index that is a float");
  check_within_row(vm, buffer, indices);
  const Expr load = ir::load(buffer, indices, origin);
  return buffer == storage ? load : ir::load(storage, reshape(vm, buffer, storage, indices), origin);
}

void BufferValue::store(Interpreter& vm, Value index, Value value, Origin origin) const {
  ir::Stmt stmt = assignment(vm, index, value, origin);
  Builder::of(vm, "buffer_store").emit(std::move(stmt));
}

ir::Stmt BufferValue::assignment(Interpreter& vm, Value index, Value value, Origin origin) const {
  const Expr place = element(vm, index, origin);
  const Expr stored = to_expr_like(vm, value, place.type().element());
  if (stored.type().lanes != place.type().lanes || (stored.type() == ir::kHandle) != (place.type() == ir::kHandle)) {
    mistake(vm, "type-mismatch", concat("cannot store ", stored.type(), " in ", place, ", which is ", place.type()),
            origin);
  }
  return ir::Store{.buffer = storage,
                   .indices = {place.operands().begin(), place.operands().end()},
                   .value = ir::cast(place.type(), stored),
                   .origin = origin};
}

std::optional<Value> BufferValue::get_item(Interpreter& vm, Value index) {
  return attempt(vm, [&]() -> Value {
    const Values written = indices_of(index);
    bool has_slice = false;
    bool has_step = false;
    for (const Value part : written) {
      const auto* slice = part.as<python::Slice>();
      has_slice |= slice != nullptr;
      has_step |= slice != nullptr && !slice->step.is_none();
    }
    if (!has_slice || has_step || buffer != storage) return wrap(vm, element(vm, index, vm.origin()));
    check_rank(vm, buffer, written.size());
    ir::Region region{.buffer = buffer};
    for (size_t i = 0; i < written.size(); ++i) {
      const auto* slice = written[i].as<python::Slice>();
      region.ranges.push_back(slice != nullptr ? range_of(vm, *slice, buffer->shape[i])
                                               : ir::point_range(to_integer(vm, written[i], "an index")));
    }
    return wrap(vm, region);
  });
}

std::optional<Value> BufferValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "shape") return wrap_all(vm, buffer->shape);
  if (name == "ty") return this;  // Its type has its shape, strides and dtype.
  if (name == "strides") return wrap_all(vm, buffer->strides);
  if (name == "dtype") return vm.string(to_string(buffer->type));
  if (name == "name") return vm.string(buffer->name);
  if (name == "data") return wrap(vm, ir::pointer_to(storage, vm.origin()));
  if (name == "elem_offset") return wrap(vm, buffer->elem_offset.defined() ? buffer->elem_offset : Expr(0));
  if (name == "same_as") {
    return method(vm, "same_as(other)", [this](const Invocation& in) {
      return python::compare(in.vm, python::CompareOp::Eq, this, in["other"]);
    });
  }
  if (name == "scope")
    return vm.function("scope", [this](python::Call& call) { return call.vm.string(buffer->scope); });
  for (const auto& method : kBufferMethods) {
    if (method.first != name) continue;
    return vm.function(std::string(name), [this, body = method.second](python::Call& call) {
      return attempt(call.vm, [&] { return body(*this, call); });
    });
  }
  return opaque_attribute(vm, *this, name);
}

}  // namespace heddle::tvm
