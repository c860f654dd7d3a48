#include "server/lsp/sync.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace heddle::server::lsp {
namespace {

constexpr int kCodeCell = 2;

std::string uri_in(const Json& identifier) { return identifier.at("uri").get<std::string>(); }

int64_t integer_in(const Json& object, const std::string& name) {
  const auto number = object.at(name).get<double>();
  if (std::abs(number) > 0x1p53) throw ProtocolError(ErrorCode::InvalidParams, name + " is too large");
  return static_cast<int64_t>(number);
}

const Document& find_open(const Json& identifier, const Documents& open, bool is_notebook) {
  const auto found = open.find(uri_in(identifier));
  if (found == open.end() || found->second->is_notebook() != is_notebook) {
    throw ProtocolError(ErrorCode::InvalidParams, uri_in(identifier) + " is not open");
  }
  return *found->second;
}

Change change_to(Document document) {
  const auto shared = std::make_shared<const Document>(std::move(document));
  return {shared->uri(), shared};
}

Cell cell_from(const Json& item) {
  return {uri_in(item), integer_in(item, "version"), item.at("text").get<std::string>()};
}

void edit(Cell& cell, const Json& identifier, const Json& changes) {
  cell.version = integer_in(identifier, "version");
  for (const Json& change : changes) {
    const Json& range = member(change, "range");
    cell.edit(range.is_null() ? std::nullopt : std::optional(range_from(range)), change.at("text").get<std::string>());
  }
}

Change open_file(const Json& params, const Documents& /*open*/) {
  return change_to(Document(cell_from(params.at("textDocument"))));
}

Change change_file(const Json& params, const Documents& open) {
  Cell cell = find_open(params.at("textDocument"), open, /*is_notebook=*/false).cells().front();
  edit(cell, params.at("textDocument"), params.at("contentChanges"));
  return change_to(Document(std::move(cell)));
}

Change close_file(const Json& params, const Documents& open) {
  return {find_open(params.at("textDocument"), open, /*is_notebook=*/false).uri()};
}

/// The protocol lists a notebook's cells apart from their texts. A cell that has only moved keeps its former text.
std::vector<Cell> cells_from(const Json& listed, const Json& opened, const Document* former) {
  std::vector<Cell> cells;
  for (const Json& entry : listed) {
    const auto uri = entry.at("document").get<std::string>();
    const Cell* moved = former != nullptr ? former->find(uri) : nullptr;
    Cell cell = moved != nullptr ? *moved : Cell{.uri = uri, .is_python = false};
    for (const Json& item : opened) {
      if (uri_in(item) != uri) continue;
      cell = cell_from(item);
      cell.is_python = item.at("languageId") == "python";
    }
    cell.is_code = entry.at("kind") == kCodeCell;
    cells.push_back(std::move(cell));
  }
  return cells;
}

Change open_notebook(const Json& params, const Documents& /*open*/) {
  const Json& notebook = params.at("notebookDocument");
  return change_to({uri_in(notebook), cells_from(notebook.at("cells"), params.at("cellTextDocuments"), nullptr)});
}

void restructure(std::vector<Cell>& cells, const Json& structure, const Document& former) {
  const Json& array = structure.at("array");
  const auto start = integer_in(array, "start");
  const auto count = integer_in(array, "deleteCount");
  if (start < 0 || count < 0 || count > std::ssize(cells) - start) {
    throw ProtocolError(ErrorCode::InvalidParams, former.uri() + " does not have the cells that a change replaces");
  }
  const std::vector<Cell> added = cells_from(member(array, "cells"), member(structure, "didOpen"), &former);
  cells.insert(cells.erase(cells.begin() + start, cells.begin() + start + count), added.begin(), added.end());
}

Change change_notebook(const Json& params, const Documents& open) {
  const Document& former = find_open(params.at("notebookDocument"), open, /*is_notebook=*/true);
  std::vector<Cell> cells = former.cells();
  const Json& changes = member(params, "change/cells");
  if (const Json& structure = member(changes, "structure"); !structure.is_null()) restructure(cells, structure, former);
  for (const Json& entry : member(changes, "data")) {
    for (Cell& cell : cells) {
      if (cell.uri == entry.at("document").get<std::string>()) cell.is_code = entry.at("kind") == kCodeCell;
    }
  }
  for (const Json& content : member(changes, "textContent")) {
    for (Cell& cell : cells) {
      if (cell.uri == uri_in(content.at("document"))) edit(cell, content.at("document"), content.at("changes"));
    }
  }
  return change_to({former.uri(), std::move(cells)});
}

Change close_notebook(const Json& params, const Documents& open) {
  return {find_open(params.at("notebookDocument"), open, /*is_notebook=*/true).uri()};
}

struct Notification {
  std::string_view method;
  Change (*read)(const Json& params, const Documents& open) = nullptr;
};

constexpr auto kNotifications = std::to_array<Notification>({
    {"textDocument/didOpen", open_file},
    {"textDocument/didChange", change_file},
    {"textDocument/didClose", close_file},
    {"notebookDocument/didOpen", open_notebook},
    {"notebookDocument/didChange", change_notebook},
    {"notebookDocument/didClose", close_notebook},
});

}  // namespace

std::optional<Change> change_from(std::string_view method, const Json& params, const Documents& open) {
  for (const Notification& notification : kNotifications) {
    if (notification.method == method) return notification.read(params, open);
  }
  return std::nullopt;
}

}  // namespace heddle::server::lsp
