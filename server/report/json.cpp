#include "server/report/json.h"

#include <nlohmann/json.hpp>

#include "analysis/base/text.h"
#include "server/report/summary.h"

namespace heddle::server {
namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json array_of(const Sources& sources, const Items& items, Convert convert) {
  Json result = Json::array();
  for (const auto& item : items) result.push_back(convert(sources, item));
  return result;
}

Json position_json(Position position) { return {{"line", position.line}, {"column", position.column}}; }

void add_range(Json& object, const Sources& sources, Origin origin) {
  const Source& source = sources.of(origin);
  object["start"] = position_json(source.position(origin.begin));
  object["end"] = position_json(source.position(origin.end));
}

Json note_json(const Sources& sources, const Note& note) {
  Json result{{"message", note.message}};
  if (note.origin.known()) {
    result["path"] = sources.of(note.origin).path();
    add_range(result, sources, note.origin);
  }
  return result;
}

Json edit_json(const Sources& sources, const Edit& edit) {
  Json result{{"replacement", edit.replacement}};
  add_range(result, sources, edit.origin);
  return result;
}

Json fix_json(const Sources& sources, const Fix& fix) {
  return {{"title", fix.title}, {"safe", fix.safe}, {"edits", array_of(sources, fix.edits, edit_json)}};
}

Json diagnostic_json(const Sources& sources, const Diagnostic& diagnostic) {
  Json result{
      {"rule", diagnostic.rule}, {"severity", heddle::name_of(diagnostic.severity)}, {"message", diagnostic.message}};
  add_range(result, sources, diagnostic.origin);
  result["notes"] = array_of(sources, diagnostic.notes, note_json);
  if (!diagnostic.help.empty()) result["notes"].push_back(note_json(sources, {.message = "help: " + diagnostic.help}));
  result["witness"] = Json::object();
  for (const WitnessValue& each : diagnostic.witness) result["witness"][each.name] = each.value;
  result["fixes"] = array_of(sources, diagnostic.fixes, fix_json);
  return result;
}

Json entry_json(const Sources& sources, const driver::Entry& entry) {
  const tvm::Entry& replay = entry.replay;
  const tvm::Assertions& counts = replay.assertions;
  return {{"name", replay.name},
          {"line", sources.checked().position(replay.origin.begin).line},
          {"status", name_of(replay.status)},
          {"proof", name_of(entry.proof)},
          {"steps", replay.steps},
          {"assertions", {{"held", counts.held}, {"failed", counts.failed}, {"undecided", counts.undecided}}}};
}

}  // namespace

std::string json_file(const Source& source, const driver::Analysis& analysis) {
  const Sources sources(source, analysis.imports);
  const Json file{{"path", source.path()},
                  {"tvm_version", release_name(analysis.release)},
                  {"diagnostics", array_of(sources, analysis.diagnostics, diagnostic_json)},
                  {"entries", array_of(sources, analysis.entries, entry_json)}};
  return file.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string json_report(std::span<const std::string> files) {
  return concat(R"({"version":1,"files":[)", join(files, ",", [](const std::string& file) { return "\n" + file; }),
                "]}\n");
}

}  // namespace heddle::server
