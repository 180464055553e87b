#include "python/binding/calls.h"

#include "host/io/file.h"

namespace keysieve::python {
namespace {

// A message may quote bytes that are no UTF-8.
void raise(const char* kind, const char* message, int code = 0) {
  try {
    nb::module_::import_("keysieve._errors").attr("fail")(kind, nb::bytes(message), code);
  } catch (nb::python_error& error) {
    error.restore();
  }
}

}  // namespace

std::string get_string(const nb::bytes& bytes) {
  std::string text(bytes.c_str(), bytes.size());
  if (text.contains('\0')) throw UsageError("a name or an option has a NUL in it");
  return text;
}

std::vector<std::string> get_strings(const std::vector<nb::bytes>& all) {
  std::vector<std::string> strings(all.size());
  std::ranges::transform(all, strings.begin(), get_string);
  return strings;
}

ByteArray get_array(std::vector<uint8_t> bytes) {
  auto* owned = new std::vector<uint8_t>(std::move(bytes));
  const nb::capsule owner(
      owned, [](void* gone) noexcept { delete static_cast<std::vector<uint8_t>*>(gone); });
  return {owned->data(), {owned->size()}, owner};
}

const cli::Command& command_named(std::string_view name) {
  const auto found = std::ranges::find(cli::commands(), name, &cli::Command::name);
  if (found == cli::commands().end()) throw UsageError("there is no such command");
  return *found;
}

cli::Arguments get_arguments(const cli::Command& command, const OptionArguments& given) {
  cli::Arguments arguments;
  if (const char* set = secure_getenv("KEYSIEVE_ISA")) arguments.resources.instruction_set = set;
  for (const auto& [name, value] : given) {
    const auto option = std::ranges::find(
        command.options, name, [](const cli::Option& one) { return one.spellings().back(); });
    if (option == command.options.end()) throw UsageError(command.name + " has no option " + name);
    if (option->value.empty() && value.size() > 0) throw UsageError(name + " takes True or False");
    option->set(arguments, get_string(value));
  }
  return arguments;
}

void raise_current() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const UsageError& error) {
    raise("usage", error.what());
  } catch (const SystemError& error) {
    raise("system", error.what(), error.code());
  } catch (const Error& error) {
    raise(error.cause() == Error::Cause::memory_cap ? "memory" : "other", error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    raise("other", error.what());
  }
}

}  // namespace keysieve::python
