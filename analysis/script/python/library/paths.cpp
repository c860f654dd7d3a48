// What scripts use to edit `sys.path`: a part of `os.path` and `pathlib`. No file is looked at.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/python/importer.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {
namespace {

using Texts = std::vector<std::string>;

std::string joined(const Texts& parts) {
  std::string path;
  for (const std::string& part : parts) {
    path = part.starts_with('/') ? part : concat(path, path.empty() || path.ends_with('/') ? "" : "/", part);
  }
  return path;
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string folder_name(const std::string& path) {
  const llvm::StringRef head = llvm::StringRef(path).take_front(path.rfind('/') + 1);
  return (head.rtrim('/').empty() ? head : head.rtrim('/')).str();
}

std::optional<std::string> text_of(Value value);

/// A function of paths. With any other argument, and for its attributes, it is as unknown as the rest of its module.
class PathFunction final : public Object {
 public:
  using Body = std::function<std::optional<Value>(Interpreter&, const Texts&)>;

  PathFunction(std::string name, Body body) : name_(std::move(name)), body_(std::move(body)) {}

  std::string type_name() const override { return "function"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name_ == "pathlib.Path" && name == "cwd") return python::get_attribute(vm, *body_(vm, {}), "resolve");
    return unknown_module(vm, concat(name_, '.', name));
  }
  std::optional<Value> call(Call& call) override {
    Texts texts;
    size_t total = 0;
    for (const Argument& argument : call.positional) {
      std::optional<std::string> text = text_of(argument.value);
      if (!text) break;
      total += text->size();
      call.vm.count_size(total, text->size());
      texts.push_back(*std::move(text));
    }
    const bool is_known = texts.size() == call.positional.size() && call.keywords.empty();
    if (const std::optional<Value> result = is_known ? body_(call.vm, texts) : std::nullopt) return result;
    return call_unknown(call.vm, *unknown_module(call.vm, name_), call.values());
  }

 private:
  std::string name_;
  Body body_;
};

/// `path.parents`.
class Parents final : public Object {
 public:
  explicit Parents(Values paths) : paths_(std::move(paths)) {}

  std::string type_name() const override { return "_PathParents"; }
  std::optional<Value> get_item(Interpreter&, Value index) override {
    const auto place = static_cast<size_t>(index.as_int().value_or(-1));
    return place < paths_.size() ? std::optional(paths_[place]) : std::nullopt;
  }

 private:
  Values paths_;
};

class Path final : public Object {
 public:
  explicit Path(const std::string& written) {
    std::vector<llvm::StringRef> parts;
    llvm::copy_if(llvm::split(written, '/'), std::back_inserter(parts),
                  [](llvm::StringRef part) { return !part.empty() && part != "."; });
    text_ = concat(written.starts_with('/') ? "/" : "", llvm::join(parts, "/"));
    if (text_.empty()) text_.push_back('.');
  }

  const std::string& text() const { return text_; }
  std::string type_name() const override { return "PosixPath"; }
  std::optional<std::string> str(Interpreter&) override { return text_; }
  std::optional<std::string> key(Interpreter&) override { return {}; }

  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override {
    const std::optional<std::string> part = text_of(other);
    if (op != BinaryOp::Div || !part) return {};
    return make(vm, reflected ? joined({*part, text_}) : joined({text_, *part}));
  }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const std::string full = concat("pathlib.Path.", name);
    const auto method = [&](PathFunction::Body body) { return vm.make<PathFunction>(full, std::move(body)); };
    if (name == "parent") return make(vm, folder_name(text_));
    if (name == "parents") return parents(vm);
    if (name == "as_posix") return method([this](Interpreter& in, const Texts&) { return in.string(text_); });
    if (name == "joinpath") {
      return method([this](Interpreter& in, const Texts& parts) { return make(in, joined({text_, joined(parts)})); });
    }
    if (name == "resolve" || name == "absolute") {
      return method([this](Interpreter& in, const Texts&) { return make(in, in.runtime().importer->absolute(text_)); });
    }
    return unknown_module(vm, full);
  }

  static Value make(Interpreter& vm, const std::string& written) {
    vm.count_size(written.size(), written.size());
    return vm.make<Path>(written);
  }

 private:
  Value parents(Interpreter& vm) const {
    Values paths;
    for (std::string path = text_; path != "/" && path != "." && !path.empty();) {
      path = folder_name(path);
      paths.push_back(make(vm, path));
    }
    return vm.make<Parents>(std::move(paths));
  }

  std::string text_;
};

std::optional<std::string> text_of(Value value) {
  if (const auto* path = value.as<Path>()) return path->text();
  return value.as_string() != nullptr ? std::optional(*value.as_string()) : std::nullopt;
}

/// `sys.path`. What else is on it is not known, so it can only be added to, and that counts under a guess too.
class SearchPath final : public Object {
 public:
  std::string type_name() const override { return "search path"; }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name != "append" && name != "insert" && name != "extend") return unknown_module(vm, concat("sys.path.", name));
    return vm.function(std::string(name), [is_first = name == "insert"](Call& call) {
      if (call.positional.empty()) return Value();
      const int64_t index = is_first ? call.positional.front().value.as_int().value_or(0) : -1;
      add(call.vm, call.positional.back().value, is_first, index);
      return Value();
    });
  }

  std::optional<Value> get_item(Interpreter& vm, Value index) override {
    if (index.as_int() != 0) return unknown_module(vm, "sys.path");
    return vm.string(vm.runtime().importer->absolute("."));
  }

  bool set_item(Interpreter& vm, Value index, Value value) override {
    const auto* slice = index.as<Slice>();
    const int64_t place = (slice != nullptr ? slice->lower : index).as_int().value_or(0);
    add(vm, value, place == 0, place);
    return true;
  }

  /// The result is taken to be assigned to `sys.path`.
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override {
    if (op != BinaryOp::Add) return {};
    add(vm, other, reflected, reflected ? 0 : -1);
    return this;
  }

 private:
  /// Python passes over what is no string, a `Path` too. An unknown folder at the end, where `index` is negative,
  /// counts for no more than the installed packages before it.
  static void add(Interpreter& vm, Value added, bool is_first, int64_t index) {
    Values folders = added.as_sequence() != nullptr ? *added.as_sequence() : Values{added};
    if (is_first) std::reverse(folders.begin(), folders.end());
    for (const Value folder : folders) {
      if (const std::string* text = folder.as_string()) vm.runtime().importer->add_folder(*text, is_first);
      if (folder.unknown() != nullptr && index >= 0) vm.runtime().importer->add_unknown_folder(vm, index);
    }
  }
};

using Rewrite = std::string (*)(Interpreter&, const std::string&);

std::string absolute(Interpreter& vm, const std::string& path) { return vm.runtime().importer->absolute(path); }

constexpr auto kRewrites = std::to_array<std::pair<std::string_view, Rewrite>>({
    {"abspath", absolute},
    {"realpath", absolute},
    {"dirname", [](Interpreter&, const std::string& path) { return folder_name(path); }},
    {"basename", [](Interpreter&, const std::string& path) { return base_name(path); }},
});

}  // namespace

std::optional<Value> find_in_os_path(Interpreter& vm, std::string_view name) {
  if (vm.runtime().importer == nullptr) return {};
  const auto function = [&](PathFunction::Body body) {
    return vm.make<PathFunction>(concat("os.path.", name), std::move(body));
  };
  if (name == "pardir") return vm.string("..");
  if (name == "sep") return vm.string("/");
  if (name == "join") return function([](Interpreter& in, const Texts& parts) { return in.string(joined(parts)); });
  if (name == "split") {
    return function([](Interpreter& in, const Texts& paths) -> std::optional<Value> {
      if (paths.size() != 1) return {};
      return in.tuple({in.string(folder_name(paths[0])), in.string(base_name(paths[0]))});
    });
  }
  if (name == "normpath") {
    return function([](Interpreter& in, const Texts& paths) {
      const bool is_absolute = paths.size() == 1 && paths[0].starts_with('/');
      return is_absolute ? std::optional(in.string(absolute(in, paths[0]))) : std::nullopt;
    });
  }
  for (const auto& row : kRewrites) {
    if (row.first != name) continue;
    return function([rewrite = row.second](Interpreter& in, const Texts& paths) {
      return paths.size() == 1 ? std::optional(in.string(rewrite(in, paths[0]))) : std::nullopt;
    });
  }
  return {};
}

std::optional<Value> find_in_os(Interpreter& vm, std::string_view name) {
  if (name == "environ") return make_environment(vm);
  if (name == "getenv") return make_getenv(vm);
  if (name == "getcwd" && vm.runtime().importer != nullptr) {
    return vm.make<PathFunction>("os.getcwd",
                                 [](Interpreter& in, const Texts&) { return in.string(absolute(in, ".")); });
  }
  if (name == "path") return vm.import_module("os.path");
  return name == "pardir" || name == "sep" ? find_in_os_path(vm, name) : std::nullopt;
}

std::optional<Value> find_in_pathlib(Interpreter& vm, std::string_view name) {
  if (name != "Path" || vm.runtime().importer == nullptr) return {};
  return vm.make<PathFunction>("pathlib.Path",
                               [](Interpreter& in, const Texts& parts) { return Path::make(in, joined(parts)); });
}

std::optional<Value> find_in_site(Interpreter& vm, std::string_view name) {
  if (name != "addsitedir" || vm.runtime().importer == nullptr) return {};
  return vm.make<PathFunction>("site.addsitedir", [](Interpreter& in, const Texts& folders) {
    for (const std::string& folder : folders) in.runtime().importer->add_folder(folder, /*first=*/false);
    return Value();
  });
}

std::optional<Value> make_search_path(Interpreter& vm) {
  return vm.runtime().importer != nullptr ? std::optional<Value>(vm.make<SearchPath>()) : std::nullopt;
}

}  // namespace heddle::python
