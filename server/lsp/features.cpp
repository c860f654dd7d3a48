#include "server/lsp/features.h"

#include <array>
#include <map>

#include "analysis/base/text.h"
#include "analysis/ide/access_map.h"
#include "analysis/ide/hover.h"
#include "analysis/ide/inlay.h"
#include "analysis/ide/lenses.h"
#include "server/lsp/assists.h"
#include "server/lsp/stages.h"

namespace heddle::server::lsp {
namespace {

Json hover(const Query& query) {
  std::vector<std::string> sections;
  Range range;
  query.at_cursor([&](const Part& part, const ide::File& file, uint32_t offset) {
    std::optional<ide::Hover> found = ide::hover(file, offset);
    if (!found || std::count(sections.begin(), sections.end(), found->markdown) > 0) return;
    range = query.locate(part, found->origin).range;
    sections.push_back(std::move(found->markdown));
  });
  if (sections.empty()) return nullptr;
  return {{"contents", query.markup("hover", "contentFormat", join(sections, "\n\n---\n\n"))},
          {"range", json_of(range)}};
}

/// A helper that several parts share has a hint only where they agree.
Json inlay_hints(const Query& query) {
  const std::optional<uint32_t> begin = query.offset(query.params.at("range").at("start"));
  const std::optional<uint32_t> end = query.offset(query.params.at("range").at("end"));
  if (!begin || !end) return nullptr;
  std::map<uint32_t, std::map<const Part*, Json>> by_offset;
  for (const Part& part : query.analyzed.kept.parts()) {
    const auto size = static_cast<uint32_t>(part.file().source.text().size());
    if (part.to_file(uint32_t{0}) > *end || part.to_file(size) < *begin) continue;
    const auto all_hints = [&](const ide::File& file) { return ide::inlay_hints(file, 0, size); };
    for (const ide::InlayHint& hint : query.ask(part, all_hints)) {
      const uint32_t offset = part.to_file(hint.offset);
      if (offset < *begin || offset > *end) continue;
      by_offset[offset][&part].push_back({{"position", json_of(query.locate(part, hint.offset).range.start)},
                                          {"label", hint.label},
                                          {"paddingLeft", hint.padded}});
    }
  }
  Json result = Json::array();
  for (const auto& [offset, by_part] : by_offset) {
    const Json& hints = by_part.begin()->second;
    if (std::all_of(by_part.begin(), by_part.end(), [&](const auto& other) { return other.second == hints; })) {
      result.insert(result.end(), hints.begin(), hints.end());
    }
  }
  return result;
}

struct PlacedLens {
  Location location;
  Location shown;
  ide::Lens lens;
};

std::vector<PlacedLens> lenses_of(const Query& query) {
  std::vector<PlacedLens> all;
  for (const Part& part : query.analyzed.kept.parts()) {
    for (const ide::Lens& lens : query.ask(part, ide::lenses)) {
      all.push_back({query.locate(part, lens.origin), query.locate(part, lens.shown), lens});
    }
  }
  return all;
}

/// The name that chooses just this lens's kernel, if there is one.
std::optional<std::string> kernel_of(const PlacedLens& placed, const std::vector<PlacedLens>& all) {
  if (placed.lens.kernels.size() != 1) return std::nullopt;
  const std::string& name = placed.lens.kernels.front();
  for (const PlacedLens& other : all) {
    const std::vector<std::string>& names = other.lens.kernels;
    if (other.location != placed.location && std::count(names.begin(), names.end(), name) > 0) return std::nullopt;
  }
  return name;
}

Json code_lenses(const Query& query) {
  const std::vector<PlacedLens> all = lenses_of(query);
  Json result = Json::array();
  for (const PlacedLens& placed : all) {
    if (placed.location.uri != query.cell.uri) continue;
    Range range = placed.location.range;
    if (range.end.line != range.start.line) range.end = range.start;  // The protocol wants one line.
    const auto add = [&](const char* title, const char* command, const Json& argument) {
      add_once(result, {{"range", json_of(range)},
                        {"command", {{"title", title}, {"command", command}, {"arguments", Json::array({argument})}}}});
    };
    const auto show = [&](const char* title, const char* stage) {
      add(title, "heddle.show",
          {{"uri", placed.shown.uri}, {"position", json_of(placed.shown.range.start)}, {"stage", stage}});
    };
    const bool is_for_gpu = !placed.lens.kernels.empty();
    Json target{{"uri", query.cell.uri}};
    if (const std::optional<std::string> kernel = kernel_of(placed, all)) target["kernel"] = *kernel;
    show("Schedule", "schedule");
    if (placed.lens.is_lowered) show("Lowered", "lowered");
    if (is_for_gpu) show("CUDA", "cuda");
    if (is_for_gpu) add("Build", "heddle.build", target);
    if (placed.lens.is_lowered) add("Run", "heddle.run", target);
  }
  return result;
}

Json views(const Query& query) {
  const auto stage = query.params.at("stage").get<std::string>();
  Json all = Json::array();
  query.at_cursor([&](const Part& /*part*/, const ide::File& file, uint32_t offset) {
    for (const auto& [language, view] : views_at_stage(file, offset, stage)) {
      add_once(all, {{"title", view.title}, {"language", language}, {"text", view.text}, {"changed", view.changed}});
    }
  });
  return all.empty() ? Json() : Json{{"views", all}};
}

Json access_json(const ide::AccessMap& access) {
  Json lanes = Json::array();
  for (const ide::Lane& lane : access.lanes) {
    lanes.push_back({{"lane", lane.lane},
                     {"thread", lane.thread},
                     {"active", lane.active},
                     {"elements", lane.elements},
                     {"byte", lane.byte},
                     {access.is_shared ? "bank" : "sector", lane.unit}});
  }
  return {{"buffer", access.buffer},
          {"scope", access.scope},
          {"kind", access.writes ? "write" : "read"},
          {"summary", access.summary},
          {"elementBytes", access.element_bytes},
          {"lanes", std::move(lanes)}};
}

Json access_maps(const Query& query) {
  Json all = Json::array();
  query.at_cursor([&](const Part& /*part*/, const ide::File& file, uint32_t offset) {
    for (const ide::AccessMap& access : ide::access_maps(file, offset)) add_once(all, access_json(access));
  });
  return all.empty() ? Json() : Json{{"accesses", all}};
}

constexpr auto kFeatures = std::to_array<Feature>({
    {"textDocument/hover", hover},
    {"textDocument/inlayHint", inlay_hints},
    {"textDocument/codeLens", code_lenses},
    {"textDocument/completion", completions, /*outlives_edits=*/true},
    {"textDocument/signatureHelp", signature_help, /*outlives_edits=*/true},
    {"textDocument/definition", definitions},
    {"textDocument/references", references},
    {"textDocument/documentSymbol", document_symbols},
    {"textDocument/codeAction", code_actions},
    {"heddle/view", views},
    {"heddle/accessMap", access_maps},
});

}  // namespace

std::span<const Feature> features() { return kFeatures; }

Json feature_capabilities(const Json& client) {
  const bool knows_kinds = member(client, "textDocument/codeAction/codeActionLiteralSupport").is_object();
  const Json actions{{"codeActionKinds", Json::array({kQuickFix, kFixAll})}};
  return {{"hoverProvider", true},
          {"inlayHintProvider", true},
          {"codeLensProvider", {{"resolveProvider", false}}},
          {"completionProvider", {{"triggerCharacters", Json::array({".", "\"", "'", "(", "[", ","})}}},
          {"signatureHelpProvider", {{"triggerCharacters", Json::array({"(", ","})}}},
          {"definitionProvider", true},
          {"referencesProvider", true},
          {"documentSymbolProvider", {{"label", "Heddle"}}},
          {"codeActionProvider", knows_kinds ? actions : Json(takes_code_actions(client))}};
}

}  // namespace heddle::server::lsp
