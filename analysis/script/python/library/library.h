#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/script/python/library/builtin.h"

/// Python's builtins and the standard modules that are modelled.
namespace heddle::python {

/// Empty if Python has no builtin of that name. One that is not modelled is unknown.
std::optional<Value> find_builtin(Interpreter& vm, const std::string& name);
std::optional<Value> find_standard_module(Interpreter& vm, const std::string& name);
Unknown* unknown_module(Interpreter& vm, const std::string& name);
/// As `find_in`, for a module's function which, where it gives up, is as unknown as the rest of that module.
std::optional<Value> find_or_unknown(Interpreter& vm, Builtins table, std::string_view module, std::string_view name);

/// `exec`, `globals` and the like, which reach variables by their names.
Builtins variable_builtins();
/// Makes the plain values among a module's variables unknown, since code that is not followed may have replaced them.
void forget_settings(Interpreter& vm, Scope& module, Unknown& cause);

std::optional<Value> find_type(Interpreter& vm, std::string_view name);
std::optional<Value> find_number_method(Interpreter& vm, Value number, std::string_view name);
/// The class of an instance or a named tuple, else null.
Class* class_of(Value value);

/// Null if Python has no such exception.
Class* find_exception(Interpreter& vm, std::string_view name);
/// What `raise value` throws.
Exception exception_of(Interpreter& vm, Value value);

Builtins iteration_builtins();
Builtins math_functions();
Builtins itertools_functions();

/// Gives the class a method, unless it has its own of that name.
void add_method(Interpreter& vm, Class& type, const std::string& name, NativeFunction::Body body);
Value first_argument(const Call& call);
/// A base class that is told of each class derived from it. If `finish` says no, that class is unknown.
Class* make_base(Interpreter& vm, const std::string& name, bool (*finish)(Interpreter&, Class&));

/// `dataclass` and its helpers, `namedtuple`, and the base class `NamedTuple`.
std::optional<Value> find_in_dataclasses(Interpreter& vm, std::string_view name);
Value make_named_tuple_class(Args& a);
Value make_named_tuple_base(Interpreter& vm);

std::optional<Value> find_in_enum(Interpreter& vm, std::string_view name);
/// Whether `base` is `str` or `int`, and another of the `bases` is an enumeration. The class then has it as this
/// member.
bool is_mixed_into_enum(Interpreter& vm, Value base, const Values& bases);
inline constexpr const char* kMixedType = "_member_type_";
/// The enumeration of a member that is also a string, else null.
Class* class_of_text(Value value);
/// The number of a member that is also an integer.
std::optional<int64_t> number_of_member(Value value);

/// A class whose instances take their attributes from keywords, as `types.SimpleNamespace`.
Value make_namespace_class(Interpreter& vm, std::string name);
/// `vars(instance)`.
Value attributes_of(Interpreter& vm, Value instance);
/// The value if it is a dict, or a dict of what it holds now if it comes from `vars`. Else null.
Dict* entries_of(Interpreter& vm, Value mapping);

std::optional<Value> find_in_argparse(Interpreter& vm, std::string_view name);
/// The base itself, unless it is `ArgumentParser`, which is modelled as a function.
Value class_to_derive_from(Interpreter& vm, Value base);
/// `os.environ`, `os.getenv` and `sys.argv`.
Value make_environment(Interpreter& vm);
Value make_getenv(Interpreter& vm);
Value make_command_line(Interpreter& vm);
/// Whether `sys.argv` is still without arguments.
bool has_no_arguments(Interpreter& vm);
/// What an option holds if it is not given, where `fallback` is its default and `type` converts a text. Both may be
/// None.
Value default_of_option(Interpreter& vm, const std::string& name, Value fallback, Value type);
/// The name of an option's value: `batch_size` for "-b" and "--batch-size".
std::string name_after(const std::vector<std::string>& flags);
std::optional<Value> find_in_optparse(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_click(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_absl(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_absl_flags(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_absl_app(Interpreter& vm, std::string_view name);

/// A version that starts with `release`, which is "0.19", and a dot.
Value make_version_text(Interpreter& vm, const std::string& release);

std::optional<Value> find_in_unittest(Interpreter& vm, std::string_view name);
/// Whether the class derives from `unittest.TestCase`; and the same for one that has no unknown base and no subclass.
bool is_test_case(const Class& type);
bool is_leaf_test_case(const Class& type);

Value make_deque(Args& a);

std::optional<Value> find_in_json(Interpreter& vm, std::string_view name);

std::optional<Value> find_in_importlib(Interpreter& vm, std::string_view name);

std::optional<Value> find_in_tqdm(Interpreter& vm, std::string_view name);

std::optional<Value> find_in_numpy(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_numpy_random(Interpreter& vm, std::string_view name);
/// For an unknown that is glimpsed as an array.
std::optional<Value> find_in_array(Interpreter& vm, Value array, std::string_view name);

/// For unknowns whose numbers are glimpsed. Empty where the result's are not.
std::optional<Value> item_of_vector(Interpreter& vm, Value vector, Value index);
std::optional<Value> combine_vectors(Interpreter& vm, BinaryOp op, Value left, Value right);

/// These know paths only where imports are followed.
std::optional<Value> find_in_os(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_os_path(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_pathlib(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_site(Interpreter& vm, std::string_view name);
std::optional<Value> make_search_path(Interpreter& vm);

}  // namespace heddle::python
