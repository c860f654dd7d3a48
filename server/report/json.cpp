#include "server/report/json.h"

#include <nlohmann/json.hpp>

#include "analysis/base/text.h"
#include "server/report/summary.h"

namespace heddle::server {
namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json array_of(const Source& source, const Items& items, Convert convert) {
  Json result = Json::array();
  for (const auto& item : items) result.push_back(convert(source, item));
  return result;
}

Json position_json(Position position) { return {{"line", position.line}, {"column", position.column}}; }

void add_range(Json& object, const Source& source, Origin origin) {
  object["start"] = position_json(source.position(origin.begin));
  object["end"] = position_json(source.position(origin.end));
}

Json note_json(const Source& source, const Note& note) {
  Json result{{"message", note.message}};
  if (note.origin.known()) {
    result["path"] = source.path();
    add_range(result, source, note.origin);
  }
  return result;
}

Json edit_json(const Source& source, const Edit& edit) {
  Json result{{"replacement", edit.replacement}};
  add_range(result, source, edit.origin);
  return result;
}

Json fix_json(const Source& source, const Fix& fix) {
  return {{"title", fix.title}, {"safe", fix.safe}, {"edits", array_of(source, fix.edits, edit_json)}};
}

Json diagnostic_json(const Source& source, const Diagnostic& diagnostic) {
  Json result{
      {"rule", diagnostic.rule}, {"severity", heddle::name_of(diagnostic.severity)}, {"message", diagnostic.message}};
  add_range(result, source, diagnostic.origin);
  result["notes"] = array_of(source, diagnostic.notes, note_json);
  if (!diagnostic.help.empty()) result["notes"].push_back(note_json(source, {.message = "help: " + diagnostic.help}));
  result["witness"] = Json::object();
  for (const WitnessValue& each : diagnostic.witness) result["witness"][each.name] = each.value;
  result["fixes"] = array_of(source, diagnostic.fixes, fix_json);
  return result;
}

Json entry_json(const Source& source, const driver::Entry& entry) {
  const tvm::Entry& replay = entry.replay;
  const tvm::Assertions& counts = replay.assertions;
  return {{"name", replay.name},
          {"line", source.position(replay.origin.begin).line},
          {"status", name_of(replay.status)},
          {"proof", name_of(entry.proof)},
          {"steps", replay.steps},
          {"assertions", {{"held", counts.held}, {"failed", counts.failed}, {"undecided", counts.undecided}}}};
}

}  // namespace

std::string json_file(const Source& source, const driver::Analysis& analysis) {
  const Json file{{"path", source.path()},
                  {"tvm_version", release_name(analysis.release)},
                  {"diagnostics", array_of(source, analysis.diagnostics, diagnostic_json)},
                  {"entries", array_of(source, analysis.entries, entry_json)}};
  return file.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string json_report(std::span<const std::string> files) {
  return concat(R"({"version":1,"files":[)", join(files, ",", [](const std::string& file) { return "\n" + file; }),
                "]}\n");
}

}  // namespace heddle::server
