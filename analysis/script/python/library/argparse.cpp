// `argparse`, for a run with no arguments or with a list that the script gives. Where that run would end with a message
// on its usage, what is missing is unknown, and the script goes on.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

constexpr std::string_view kSuppress = "==SUPPRESS==";

bool is_text(Value value, std::string_view text) { return value.as_string() != nullptr && *value.as_string() == text; }

/// One call of `add_argument` or `add_subparsers`, or one keyword of `set_defaults`.
class Option final : public Object {
 public:
  std::string type_name() const override { return "Action"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    return unknown_module(vm, concat("argparse.Action.", name));
  }
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override {
    if (name == "help" || name == "metavar") return true;
    const Unknown* doubt = name == "default" ? vm.guess().cause : not_modelled(vm, "this change to an option");
    fallback = doubt != nullptr ? vm.derive(*doubt) : value;
    return true;
  }
  bool sets_default() const { return action == "set_defaults"; }
  bool is_positional() const { return flags.empty() && !sets_default(); }
  bool takes_words() const { return action == "store" || action == "append" || action == "extend"; }

  std::vector<std::string> flags;
  std::string dest;
  std::string action = "store";  ///< Empty for a class.
  std::optional<Value> fallback;
  Value nargs, constant, type, choices;
  Value commands;  ///< Of subparsers: a dict of their parsers.
  bool required = false;
  Origin origin;
};

/// A parser, and each of its groups. Its items are its options, in the order of the calls.
class Parser final : public Mutable {
 public:
  std::string type_name() const override { return "ArgumentParser"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter&, std::string_view, Value) override { return true; }

  std::vector<Option*> options(Interpreter& vm) const {
    vm.count_steps(state().items.size());
    std::vector<Option*> all;
    for (const Value item : state().items) all.push_back(item.as<Option>());
    return all;
  }

  Option& add(Interpreter& vm) {
    auto* option = vm.make<Option>();
    option->origin = vm.origin();
    edit(vm).items.emplace_back(option);
    return *option;
  }

  std::optional<Value> argument_default;
  bool has_exclusive_options = false;
};

/// Fills a namespace from one parser and its subparsers.
class Parsing {
 public:
  Parsing(Args& args, std::vector<std::string> words) : a_(args), vm_(args.vm), words_(std::move(words)) {}

  void run(Value parser) {
    const Nest nest(vm_);
    if (parser.as<Parser>() == nullptr) a_.give_up(parser);
    const std::vector<Option*> options = parser.as<Parser>()->options(vm_);
    if (std::find(options.begin(), options.end(), nullptr) != options.end()) a_.give_up();
    for (size_t i = 0; i < options.size(); ++i) take_default(options, i);
    const auto is_positional = [](const Option* each) { return each->is_positional(); };
    auto positional = options.begin();
    while (next_ < words_.size()) {
      if (is_flag(words_[next_])) {
        take_flag(options);
        continue;
      }
      positional = std::find_if(positional, options.end(), is_positional);
      if (positional == options.end()) {
        left.push_back(vm_.string(words_[next_++]));
        continue;
      }
      const Option& option = **positional++;
      // Python would share the words out between them.
      if (option.nargs.as_string() != nullptr && std::any_of(positional, options.end(), is_positional)) a_.give_up();
      apply(option);
    }
    for (; positional != options.end(); ++positional) {
      if (!(*positional)->commands.is_none()) take_any_command(**positional);
    }
  }

  Table values;
  Values left;           ///< The words that no option took.
  bool is_open = false;  ///< Whether other runs would have other names.

 private:
  static bool is_flag(const std::string& word) {
    return word.size() > 1 && word[0] == '-' && word.find_first_not_of("0123456789.", 1) != std::string::npos;
  }

  Value converted(const Option& option, Value value) {
    if (value.as_string() == nullptr || option.type.is_none()) return value;
    const Counted open(vm_.runtime().open_tries);
    try {
      return vm_.call(option.type, {value});
    } catch (const Exception&) {
      return vm_.make<Unknown>(concat("the type of ", quote(option.dest), " refuses its value"), option.origin);
    }
  }

  /// The first option of a name gives its default. A later `set_defaults` always replaces that, and an earlier one does
  /// if it has none of its own.
  void take_default(const std::vector<Option*>& options, size_t place) {
    const Option& option = *options[place];
    std::optional<Value> fallback = option.fallback;
    vm_.count_steps(options.size() / 8);
    for (size_t i = 0; i < options.size(); ++i) {
      if (options[i]->dest != option.dest) continue;
      if (option.sets_default() && !options[i]->sets_default()) return;
      if (options[i]->sets_default() && (i > place || !option.fallback)) fallback = options[i]->fallback;
    }
    const bool is_suppressed = option.dest == kSuppress || (fallback && is_text(*fallback, kSuppress));
    is_open |= is_suppressed;
    if (is_suppressed || values.find(option.dest) != nullptr) return;
    if (!fallback && (option.action == "store_true" || option.action == "store_false")) {
      fallback = Value::boolean(option.action == "store_false");
    }
    values.set(option.dest, fallback && !fallback->is_none() ? converted(option, *fallback) : missing(option));
  }

  Value missing(const Option& option) {
    if (option.is_positional() && (is_text(option.nargs, "*") || is_text(option.nargs, "..."))) return vm_.list({});
    const std::string& name = option.flags.empty() ? option.dest : option.flags.back();
    const std::string_view remedy = option.commands.is_none() ? "default=... in its add_argument" : "set_defaults";
    const Unknown cause(concat("the argument ", quote(name), " has no default; write ", remedy), option.origin);
    return option.required ? vm_.derive(cause) : glimpsed(vm_, cause, {});
  }

  /// No subcommand is named, so a default counts if the subcommands that have the option agree on it.
  void take_any_command(const Option& option) {
    is_open = true;
    const Unknown cause("the subcommands have different defaults", option.origin);
    Table found;
    for (const Value name : a_.items(option.commands)) {
      Parsing command(a_, {});
      command.run(get_item(vm_, option.commands, name));
      for (const Table::Entry& entry : command.values) {
        const Value* other = found.find(entry.name);
        const bool agrees = other == nullptr || other->identical(entry.value) ||
                            (is_plain(*other) && is_plain(entry.value) && equal(vm_, *other, entry.value).yes());
        found.set(entry.name, agrees ? entry.value : vm_.derive(cause));
      }
    }
    for (const Table::Entry& entry : found) {
      if (values.find(entry.name) == nullptr) values.set(entry.name, entry.value);
    }
  }

  void take_flag(const std::vector<Option*>& options) {
    const std::string word = words_[next_];
    const std::string flag = word.substr(0, word.find('='));
    vm_.count_steps(options.size());
    bool may_be_shortened = flag == "--" || flag == "-h" || flag == "--help";
    for (const Option* option : options) {
      for (const std::string& known : option->flags) {
        may_be_shortened |= known.starts_with(flag) || (known.size() == 2 && flag.starts_with(known));
        if (known != flag) continue;
        if (flag == word) {
          ++next_;
        } else {
          if (!option->takes_words() || !option->nargs.is_none()) a_.give_up();
          words_[next_] = word.substr(flag.size() + 1);
        }
        return apply(*option);
      }
    }
    if (may_be_shortened) a_.give_up();
    left.push_back(vm_.string(words_[next_++]));
  }

  /// The value that an option makes of the next words.
  Value take_words(const Option& option) {
    const bool is_one = option.nargs.is_none() || is_text(option.nargs, "?");
    const bool is_any = is_text(option.nargs, "*") || is_text(option.nargs, "+");
    const size_t most = is_one ? 1 : is_any ? words_.size() : a_.integer(option.nargs);
    Values items;
    while (items.size() < most && next_ < words_.size() && !is_flag(words_[next_])) {
      items.push_back(converted(option, vm_.string(words_[next_++])));
      const bool is_free = option.choices.is_none();
      if (!is_free && !a_.decide(truth(vm_, compare(vm_, CompareOp::In, items.back(), option.choices)))) a_.give_up();
    }
    if (items.empty() && is_text(option.nargs, "?")) return converted(option, option.constant);
    if (is_any ? items.empty() && is_text(option.nargs, "+") : items.size() < most) a_.give_up();
    return is_one ? items.front() : vm_.list(std::move(items));
  }

  void take_command(const Option& option) {
    const Value name = vm_.string(words_[next_++]);
    if (!a_.decide(truth(vm_, compare(vm_, CompareOp::In, name, option.commands)))) a_.give_up();
    Parsing command(a_, {words_.begin() + static_cast<ptrdiff_t>(next_), words_.end()});
    next_ = words_.size();
    command.run(get_item(vm_, option.commands, name));
    if (option.dest != kSuppress) values.set(option.dest, name);
    for (const Table::Entry& entry : command.values) values.set(entry.name, entry.value);
    left.insert(left.end(), command.left.begin(), command.left.end());
  }

  void apply(const Option& option) {
    if (!option.commands.is_none()) return take_command(option);
    const Value* before = values.find(option.dest);
    const bool is_first = before == nullptr || is_glimpsed(vm_, *before, Glimpse::Kind::Unset);
    const auto added = [&](Value start, Value more) {
      return binary(vm_, BinaryOp::Add, is_first ? start : *before, more);
    };
    const std::string& action = option.action;
    Value value = option.takes_words() ? take_words(option) : option.constant;
    if (action == "store_true" || action == "store_false") {
      value = Value::boolean(action == "store_true");
    } else if (action == "count") {
      value = added(Value::integer(0), Value::integer(1));
    } else if (action == "append" || action == "append_const" || action == "extend") {
      value = added(vm_.list({}), vm_.list(action == "extend" ? a_.items(value) : Values{value}));
    } else if (action != "store" && action != "store_const") {
      a_.give_up();
    }
    values.set(option.dest, value);
  }

  Args& a_;
  Interpreter& vm_;
  std::vector<std::string> words_;
  size_t next_ = 0;
};

/// The options that take no word, or one that is a text.
std::vector<CommandOption> offered_options(Args& a) {
  std::vector<CommandOption> offered;
  if (a.self.as<Parser>() == nullptr) return offered;
  for (const Option* option : a.self.as<Parser>()->options(a.vm)) {
    if (option == nullptr) continue;
    const bool is_switch = option->action == "store_true" || option->action == "store_false";
    const bool is_text = option->type.is_none() || option->type.identical(*find_builtin(a.vm, "str"));
    if (!is_switch && (option->action != "store" || !is_text)) continue;
    CommandOption& made = offered.emplace_back(
        CommandOption{.flag = option->flags.empty() ? "" : option->flags.back(), .name = option->dest});
    made.is_switch = is_switch;
    made.stands_alone = a.as<Parser>().has_exclusive_options;
    if (option->fallback && option->fallback->as_string() != nullptr) made.fallback = *option->fallback->as_string();
    const Value choices = option->commands.is_none() ? option->choices : option->commands;
    if (choices.as_sequence() == nullptr && choices.as<Dict>() == nullptr) continue;
    for (const Value choice : a.items(choices)) {
      if (choice.as_string() != nullptr) made.choices.push_back(*choice.as_string());
    }
  }
  return offered;
}

std::vector<std::string> words_to_parse(Args& a) {
  Value given = a[0];
  const bool is_command = given.is_none() || is_glimpsed(a.vm, given, Glimpse::Kind::Unset);
  if (is_command) given = get_attribute(a.vm, a.vm.import_module("sys"), "argv");
  if (is_glimpsed(a.vm, given, is_command ? Glimpse::Kind::Command : Glimpse::Kind::NoArguments)) {
    return a.vm.host().command_line(a.vm, offered_options(a));
  }
  const Values items = a.items(given);
  std::vector<std::string> words;
  for (size_t i = is_command ? 1 : 0; i < items.size(); ++i) words.push_back(a.kept_text(items[i]));
  return words;
}

template <bool KeepsRest>
Value parse(Args& a) {
  if (!a[1].is_none()) return call_unknown(a.vm, *not_modelled(a.vm, "parsing into a given namespace"), {a[1]});
  Parsing parsing(a, words_to_parse(a));
  parsing.run(a.self);
  if (!KeepsRest && !parsing.left.empty()) a.give_up();
  Values bases = {get_attribute(a.vm, a.vm.import_module("argparse"), "Namespace")};
  if (parsing.is_open) bases.emplace_back(not_modelled(a.vm, "an option that only some command lines have"));
  auto* result = a.vm.make<Instance>(*a.vm.make<Class>(a.vm, "Namespace", bases));
  result->edit(a.vm).table = std::move(parsing.values);
  a.vm.runtime().options = result;
  return KeepsRest ? a.vm.tuple({result, a.vm.list(std::move(parsing.left))}) : result;
}

std::optional<Value> keyword(const Args& a, std::string_view name) {
  for (const Argument& given : a.extra()) {
    if (given.name == name) return given.value;
  }
  return {};
}

Value keyword_or_none(const Args& a, std::string_view name) { return keyword(a, name).value_or(Value()); }

Value add_argument(Args& a) {
  const Value action = keyword_or_none(a, "action");
  Option& option = a.as<Parser>().add(a.vm);
  for (const Value name : a.rest())
    (a.text(name).starts_with('-') ? option.flags.emplace_back() : option.dest) = a.kept_text(name);
  if (const Value dest = keyword_or_none(a, "dest"); !dest.is_none()) option.dest = a.kept_text(dest);
  if (option.dest.empty() && option.flags.empty()) a.give_up();
  if (option.dest.empty()) option.dest = name_after(option.flags);
  if (!action.is_none()) option.action = action.as_string() != nullptr ? a.text(action) : "";
  option.fallback = keyword(a, "default") ? keyword(a, "default") : a.as<Parser>().argument_default;
  if (option.action == "help" || option.action == "version") option.dest = kSuppress;
  option.nargs = keyword_or_none(a, "nargs");
  option.constant = keyword_or_none(a, "const");
  option.type = keyword_or_none(a, "type");
  option.choices = keyword_or_none(a, "choices");
  option.required =
      option.is_positional() ? !is_text(option.nargs, "?") : !truth(a.vm, keyword_or_none(a, "required")).no();
  return &option;
}

Value make_parser(Args& a) {
  if (keyword(a, "prefix_chars") || is_text(keyword_or_none(a, "conflict_handler"), "resolve")) a.give_up();
  auto* parser = a.vm.make<Parser>();
  if (const Value fallback = keyword_or_none(a, "argument_default"); !fallback.is_none()) {
    parser->argument_default = fallback;
  }
  for (const Value parent : a.items(keyword(a, "parents").value_or(a.vm.tuple({})))) {
    if (parent.as<Parser>() == nullptr) a.give_up(parent);
    const Values& inherited = parent.as<Parser>()->state().items;
    Values& options = parser->edit(a.vm).items;
    a.vm.count_size(options.size() + inherited.size(), inherited.size() * sizeof(Value));
    options.insert(options.end(), inherited.begin(), inherited.end());
  }
  return parser;
}

/// What `add_subparsers` returns.
class Subparsers final : public Object {
 public:
  explicit Subparsers(Value commands) : commands_(commands) {}

  std::string type_name() const override { return "_SubParsersAction"; }
  bool set_attribute(Interpreter&, std::string_view name, Value) override { return name == "required"; }
  void references(Values& out) const override { out.push_back(commands_); }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    static constexpr auto kArgparseMethods = std::to_array<Builtin>({
        {"add_parser(name, **options)",
         [](Args& a) {
           const Value parser = make_parser(a);
           python::set_item(a.vm, a.as<Subparsers>().commands_, a[0], parser);
           return parser;
         }},
    });
    return find_in(vm, kArgparseMethods, name, this);
  }

 private:
  Value commands_;
};

Value add_subparsers(Args& a) {
  Option& option = a.as<Parser>().add(a.vm);
  option.dest = keyword(a, "dest") ? a.text(*keyword(a, "dest")) : std::string(kSuppress);
  option.commands = a.vm.dict();
  return a.vm.make<Subparsers>(option.commands);
}

Value set_defaults(Args& a) {
  for (const Argument& given : a.extra()) {
    Option& option = a.as<Parser>().add(a.vm);
    option.action = "set_defaults";
    option.dest = given.name;
    option.fallback = given.value;
  }
  return {};
}

Value group(Args& a) { return a.self; }
Value exclusive_group(Args& a) {
  a.as<Parser>().has_exclusive_options = true;
  return a.self;
}
Value leave(Args& a) { return a.vm.call(*find_builtin(a.vm, "exit")); }

constexpr auto kParserMethods = std::to_array<Builtin>({
    {"add_argument(*names, **options)", add_argument, kChangesSelf},
    {"add_subparsers(**options)", add_subparsers, kChangesSelf},
    {"set_defaults(**defaults)", set_defaults, kChangesSelf},
    {"add_argument_group(title=, description=)", group},
    {"add_mutually_exclusive_group(required=)", exclusive_group},
    {"parse_args(args=, namespace=)", parse<false>},
    {"parse_known_args(args=, namespace=)", parse<true>},
    {"error(message)", leave},
    {"exit(status=, message=)", leave},
});

std::optional<Value> Parser::get_attribute(Interpreter& vm, std::string_view name) {
  if (name.starts_with("print_") || name.starts_with("format_")) return unknown_module(vm, concat("argparse.", name));
  return find_in(vm, kParserMethods, name, this);
}

constexpr auto kArgparseFunctions = std::to_array<Builtin>({{"ArgumentParser(*texts, **options)", make_parser}});

constexpr auto kConstants = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"SUPPRESS", kSuppress}, {"OPTIONAL", "?"}, {"ZERO_OR_MORE", "*"}, {"ONE_OR_MORE", "+"}, {"REMAINDER", "..."}});

}  // namespace

std::optional<Value> find_in_argparse(Interpreter& vm, std::string_view name) {
  for (const auto& constant : kConstants) {
    if (constant.first == name) return vm.string(std::string(constant.second));
  }
  return name == "Namespace" ? make_namespace_class(vm, "Namespace") : find_in(vm, kArgparseFunctions, name);
}

}  // namespace heddle::python
