#include "codegen/sim/arguments.h"

#include <charconv>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "codegen/effects.h"
#include "codegen/expand.h"

namespace heddle::codegen::sim {
namespace {

[[noreturn]] void no_such(std::string_view kind, const std::string& name, const lower::Program& program,
                          const std::vector<std::string>& names) {
  const std::string known = names.empty() ? "it has none" : "it has " + join(names, ", ", quote);
  throw InputError(concat(quote(program.name), " has no ", kind, " named ", quote(name), "; ", known));
}

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Scalar parse_value(const ir::Var& var, const std::string& text) {
  const ir::Type type = var.type();
  if (type.is_float()) {
    if (const auto real = parse<double>(text)) return {.real = round_to(*real, type)};
  } else if (type.is_bool() && (text == "True" || text == "true" || text == "False" || text == "false")) {
    return {text.size() == 4};
  } else if (type.kind == ir::TypeKind::UInt && type.bits == 64) {
    if (const auto number = parse<uint64_t>(text)) return {static_cast<int64_t>(*number)};
  } else if (const auto number = parse<int64_t>(text); number && type.holds(*number)) {
    return {*number};
  }
  throw InputError(concat(quote(var.name()), " has type ", type, ", which ", quote(text), " is not a value of"));
}

class Binder {
 public:
  explicit Binder(const lower::Program& program) : program_(program) {}

  void set(const std::string& name, const std::string& text) {
    std::vector<std::string> names;
    for (const ir::Var& var : program_.scalars) {
      names.push_back(var.name());
      if (var.name() != name) continue;
      if (is_bound(var)) throw InputError(concat(quote(name), " is given two values"));
      bindings_.emplace_back(var, parse_value(var, text));
    }
    if (!llvm::is_contained(names, name)) no_such("size or scalar", name, program_, names);
  }

  /// Binds the one unknown size of `extent`, which grows with it, to the least value that gives `actual`. A value that
  /// does not fit is found out when the whole shape is checked.
  void solve(const ir::Expr& extent, int64_t actual) {
    std::vector<ir::Var> unknown = ir::vars_of(extent);
    llvm::erase_if(unknown, [&](const ir::Var& var) { return is_bound(var); });
    if (unknown.size() != 1 || !unknown[0].type().is_integer()) return;
    int64_t low = 0;
    int64_t high = extent.is(ir::Op::Var) ? unknown[0].type().max_value() : INT32_MAX;
    bindings_.emplace_back(unknown[0], Scalar{0});
    while (low < high) {
      const int64_t middle = bindings_.back().second.integer = low + (high - low) / 2;
      if (try_evaluate(extent, bindings_).value_or(INT64_MAX) >= actual) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    bindings_.back().second.integer = low;
  }

  void infer(const RunOptions& options) {
    // Plain sizes come first, since several values may fit an extent such as `n // 2`. Each pass may unlock the next.
    for (size_t pass = 0; pass <= program_.scalars.size(); ++pass) {
      for (const auto& [name, array] : options.inputs) {
        const ir::Buffer& buffer = program_.arguments[find_buffer(program_, name)].declared.buffer;
        const size_t rank = buffer->shape.size() + (buffer->type.is_scalar() ? 0 : 1);
        if (array.shape.size() != rank) {
          throw InputError(concat(quote(name), " has ", count_of(static_cast<int64_t>(rank), "dimension"),
                                  ", but the array given for it has shape ", shape_text(array.shape)));
        }
        for (size_t axis = 0; axis < buffer->shape.size(); ++axis) {
          if (pass > 0 || buffer->shape[axis].is(ir::Op::Var)) solve(buffer->shape[axis], array.shape[axis]);
        }
      }
    }
  }

  void make_dense(const ir::Buffer& buffer) {
    if (buffer->elem_offset.is(ir::Op::Var)) solve(buffer->elem_offset, 0);
    std::vector<int64_t> shape;
    for (const ir::Expr& extent : buffer->shape) shape.push_back(try_evaluate(extent, bindings_).value_or(1));
    const std::vector<int64_t> strides = dense_strides(shape);
    for (size_t axis = 0; axis < buffer->strides.size() && axis < strides.size(); ++axis) {
      if (buffer->strides[axis].is(ir::Op::Var) && !is_size(buffer->strides[axis].var())) {
        solve(buffer->strides[axis], strides[axis]);
      }
    }
  }

  void take(const WitnessValue& given) {
    for (const ir::Var& var : program_.scalars) {
      if (var.name() == given.name && !is_bound(var)) bind(var, given.value);
    }
  }

  /// A fault whose witness leaves a scalar out happens for any value of it.
  void choose_rest(bool only_sizes) {
    constexpr int64_t kAnyValue = 48;  // Whole tiles of 16, and no whole warps.
    int64_t reals = 0;                 // They differ and are near the data, so that two bounds leave room.
    for (const ir::Var& var : program_.scalars) {
      if (!is_bound(var) && (!only_sizes || is_extent(var))) bind(var, var.type().is_float() ? ++reals : kAnyValue);
    }
  }

  Bindings finish() && {
    std::vector<std::string> missing;
    for (const ir::Var& var : program_.scalars) {
      if (!is_bound(var)) missing.push_back(var.name());
    }
    if (!missing.empty()) {
      throw InputError(concat(quote(program_.name), " needs a value for ", join(missing, ", ", quote), "; give ",
                              join(missing, " ", [](const std::string& name) { return "--set " + name + "=VALUE"; })));
    }
    for (const auto& [var, value] : bindings_) {
      if (is_size(var) && value.integer < 0) {
        throw InputError(concat("the size ", quote(var.name()), " cannot be ", value.integer));
      }
    }
    return std::move(bindings_);
  }

 private:
  bool is_bound(const ir::Var& var) const {
    return llvm::any_of(bindings_, [&](const auto& binding) { return binding.first == var; });
  }
  void bind(const ir::Var& var, int64_t value) {
    bindings_.emplace_back(var, convert({value}, ir::kInt64, var.type()));
  }
  bool is_extent(const ir::Var& var) const {
    return llvm::any_of(program_.arguments, [&](const lower::Argument& argument) {
      const ir::Buffer& buffer = argument.declared.buffer;
      return buffer.defined() && llvm::any_of(buffer->shape, [&](const ir::Expr& extent) { return uses(extent, var); });
    });
  }
  bool is_size(const ir::Var& var) const { return llvm::is_contained(sizes_of(program_), var); }

  const lower::Program& program_;
  Bindings bindings_;
};

bool needs_positive_data(const ir::Stmt& body) {
  constexpr std::array<std::string_view, 6> kPartial = {"log", "log2", "log10", "sqrt", "rsqrt", "pow"};
  bool needs = false;
  ir::walk_exprs(body, [&](const ir::Expr& expr) {
    const bool divides = expr.op() >= ir::Op::Div && expr.op() <= ir::Op::FloorMod && expr.type().is_integer() &&
                         ir::contains(expr[1], [](const ir::Expr& part) { return part.is(ir::Op::Load); });
    needs = needs || divides || (expr.is(ir::Op::Call) && llvm::is_contained(kPartial, expr.name()));
  });
  return needs;
}

}  // namespace

size_t find_buffer(const lower::Program& program, const std::string& name) {
  std::vector<std::string> names;
  std::optional<size_t> by_handle;
  for (size_t position = 0; position < program.arguments.size(); ++position) {
    const ir::Param& param = program.arguments[position].declared;
    if (!param.buffer.defined()) continue;
    if (param.buffer->name == name) return position;
    if (param.var.defined() && param.var.name() == name) by_handle = position;
    names.push_back(param.buffer->name);
  }
  if (!by_handle) no_such("buffer argument", name, program, names);
  return *by_handle;
}

Bindings bind_scalars(const lower::Program& program, const RunOptions& options) {
  for (const ir::Var& var : program.scalars) check_scalar(var, program.origin);
  Binder binder(program);
  for (const auto& [name, text] : options.values) binder.set(name, text);
  binder.infer(options);
  if (options.witness) {
    for (const WitnessValue& given : *options.witness) binder.take(given);
    binder.choose_rest(/*only_sizes=*/true);
  }
  for (const lower::Argument& argument : program.arguments) {
    if (argument.declared.buffer.defined()) binder.make_dense(argument.declared.buffer);
  }
  if (options.witness) binder.choose_rest(/*only_sizes=*/false);
  return std::move(binder).finish();
}

Layout::Layout(const ir::Buffer& buffer, const Bindings& bindings) : type(buffer->type.element()) {
  check_elements(buffer, {});
  const auto value_of = [&](const ir::Expr& expr) {
    const int64_t value = evaluate(expr, bindings, buffer->origin);
    if (value < 0) throw InputError(concat(quote(buffer->name), " cannot exist at these sizes: ", expr, " is ", value));
    return value;
  };
  const int64_t lanes = buffer->type.lanes;
  for (const ir::Expr& extent : buffer->shape) shape.push_back(value_of(extent));
  for (const ir::Expr& stride : buffer->strides) strides.push_back(element_count(std::array{value_of(stride), lanes}));
  if (buffer->elem_offset.defined()) offset = element_count(std::array{value_of(buffer->elem_offset), lanes});
  if (lanes > 1) {
    shape.push_back(lanes);
    strides.push_back(1);
  }
  if (strides.size() != shape.size()) strides = dense_strides(shape);
}

Layout Layout::part(const Patch& patch) const {
  Layout result = *this;
  for (const auto& [index, stride] : llvm::zip(patch.first, strides)) result.offset += index * stride;
  result.shape = patch.shape;
  return result;
}

double Layout::bytes() const {
  if (element_count(shape) == 0) return 0;
  auto last = static_cast<double>(offset);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    last += static_cast<double>(shape[axis] - 1) * static_cast<double>(strides[axis]);
  }
  return (last + 1) * type.bytes();
}

void Layout::scatter(const Array& array, Bytes& memory) const {
  for_each_offset(shape, strides, [&](int64_t position, int64_t at) {
    const Scalar value = read_element(array.bytes.data(), position, array.type);
    write_element(memory.data(), offset + at, type, convert(value, array.type, type));
  });
}

Array Layout::gather(const Bytes& memory) const {
  const int width = type.bytes();
  Array array{type, shape, Bytes(element_count(shape) * width)};
  if (!array.bytes.empty() && strides == dense_strides(shape)) {
    std::copy_n(&memory[offset * width], array.bytes.size(), array.bytes.data());
    return array;
  }
  for_each_offset(shape, strides, [&](int64_t position, int64_t at) {
    std::copy_n(&memory[(offset + at) * width], width, &array.bytes[position * width]);
  });
  return array;
}

void check_input(const std::string& name, const Array& array, const Layout& layout) {
  if (array.type != layout.type && (array.type != ir::kFloat32 || layout.type != ir::kBFloat16)) {
    throw InputError(concat(quote(name), " holds ", layout.type, ", but the array given for it holds ", array.type));
  }
  if (array.shape != layout.shape || array.size() != element_count(layout.shape)) {
    throw InputError(concat(quote(name), " has shape ", shape_text(layout.shape),
                            ", but the array given for it has shape ", shape_text(array.shape)));
  }
}

RandomData::RandomData(const ir::Stmt& body, const RunOptions& options)
    : is_positive_(needs_positive_data(body)), has_ties_(options.has_ties), magnitude_(options.magnitude) {}

Scalar RandomData::value(uint64_t bits, ir::Type type) const {
  constexpr uint64_t kFourValues = uint64_t{3} << 62;
  if (has_ties_ && type.is_float()) bits &= kFourValues;
  // The standard's distributions differ between libraries; its generators do not.
  const double unit = static_cast<double>(bits >> 11) * 0x1p-53;
  const double real = is_positive_ ? (1 + 15 * unit) / 16 : 2 * unit - 1;
  double whole = is_positive_ ? 1 + 7 * unit : 8 * unit;
  if (type.is_bool()) whole = unit < 0.5 ? 0 : 1;
  return convert({.real = type.is_float() ? real * magnitude_ : whole}, ir::kFloat64, type);
}

void RandomData::fill(Bytes& memory, ir::Type type, std::mt19937_64& chance) const {
  for (int64_t i = 0, count = std::ssize(memory) / type.bytes(); i < count; ++i) {
    write_element(memory.data(), i, type, value(chance(), type));
  }
}

}  // namespace heddle::codegen::sim
