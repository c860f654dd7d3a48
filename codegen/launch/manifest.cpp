#include "codegen/launch/manifest.h"

#include <nlohmann/json.hpp>

#include "codegen/launch/formula.h"

namespace heddle::codegen::launch {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

template <class Items, class Convert>
Json list(const Items& items, const Convert& convert) {
  Json result = Json::array();
  for (const auto& item : items) result.push_back(convert(item));
  return result;
}

std::string_view access_of(const Use& use) {
  if (use.written) return use.read ? "read_write" : "write";
  return use.read ? "read" : "none";
}

Json resources_of(const Usage& usage) {
  const Resources& used = usage.resources;
  return {{"symbol", usage.symbol},
          {"registers", used.registers},
          {"spill_store_bytes", used.spill_store_bytes},
          {"spill_load_bytes", used.spill_load_bytes},
          {"stack_bytes", used.stack_bytes},
          {"shared_bytes", used.shared_bytes}};
}

class ManifestWriter {
 public:
  explicit ManifestWriter(const Plan& plan) : plan_(plan) {}

  Json write(std::span<const Target> targets) const {
    const auto describe = [&](const Parameter& item) { return parameter(item); };
    const auto files = [](const Target& target) {
      return Json{{"arch", target.arch},
                  {"ptx", target.ptx},
                  {"cubin", target.cubin},
                  {"kernels", list(target.kernels, resources_of)}};
    };
    return {{"version", kVersion},
            {"name", plan_.name},
            {"function", plan_.program->name},
            {"source", plan_.name + ".cu"},
            {"header", plan_.name + ".h"},
            {"targets", list(targets, files)},
            {"noalias", plan_.program->noalias},
            {"arguments", list(plan_.parameters, describe)},
            {"workspace", {{"alignment", kWorkspaceAlignment}, {"buffers", list(plan_.workspace, describe)}}},
            {"int32_limits", formulas(plan_.int32_limits)},
            {"kernels", list(plan_.launches, [&](const Launch& launch) { return kernel(launch); })}};
  }

 private:
  Json formula(const ir::Expr& expr) const {
    if (expr.is(ir::Op::Cast)) return formula(expr[0]);
    if (expr.is(ir::Op::Int)) return *expr.as_int();
    if (expr.is(ir::Op::Var)) return plan_.ids.at(expr.var());
    return Json::array({operator_name(expr.op()), formula(expr[0]), formula(expr[1])});
  }

  Json formulas(const std::vector<ir::Expr>& exprs) const {
    return list(exprs, [&](const ir::Expr& expr) { return formula(expr); });
  }

  Json parameter(const Parameter& parameter) const {
    Json result = {{"id", parameter.id}, {"name", parameter.name()}};
    if (!parameter.flat.defined()) {
      result["kind"] = parameter.kind == Parameter::Kind::Size ? "size" : "scalar";
      result["dtype"] = to_string(parameter.type());
      return result;
    }
    const ir::BufferInfo& buffer = *parameter.declared.buffer;
    result["kind"] = "buffer";
    result["dtype"] = to_string(buffer.type);
    result["shape"] = formulas(buffer.shape);
    if (!buffer.strides.empty()) result["strides"] = formulas(buffer.strides);
    if (buffer.elem_offset.defined()) result["offset"] = formula(buffer.elem_offset);
    result["bytes"] = parameter.flat->shape[0].is(ir::Op::Int)
                          ? Json(*parameter.flat->shape[0].as_int() * parameter.type().bytes())
                          : Json::array({"mul", formula(parameter.flat->shape[0]), parameter.type().bytes()});
    result["alignment"] = parameter.alignment();
    result["access"] = access_of(parameter.use);
    return result;
  }

  Json kernel(const Launch& launch) const {
    const auto extent = [&](const lower::LaunchAxis& axis) { return formula(axis.extent); };
    return {{"symbol", launch.symbol},
            {"parameters", launch.parameters},
            {"grid", list(launch.kernel->grid, extent)},
            {"block", list(launch.kernel->block, extent)},
            {"static_shared_bytes", launch.static_shared_bytes},
            {"dynamic_shared_bytes", formula(launch.dynamic_shared_bytes)}};
  }

  const Plan& plan_;
};

}  // namespace

std::string manifest_text(const Plan& plan, std::span<const Target> targets) {
  return ManifestWriter(plan).write(targets).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace heddle::codegen::launch
