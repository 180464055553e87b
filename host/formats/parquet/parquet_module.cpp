#include "host/formats/parquet/parquet_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {
namespace {

// The program's run path leads to it.
const ParquetModule& load() {
  void* library = dlopen("libkeysieve_parquet.so", RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "keysieve_parquet_module");
  if (entry == nullptr) {
    throw Error(
        fmt::format("Parquet needs keysieve's Parquet module, which a build with "
                    "KEYSIEVE_PARQUET=OFF lacks: {}",
                    dlerror()));
  }
  const ParquetModule* module =
      reinterpret_cast<decltype(&keysieve_parquet_module)>(entry)(version().c_str());
  if (module == nullptr)
    throw Error("the Parquet module is of another version of keysieve; install both again");
  return *module;
}

}  // namespace

const ParquetModule& parquet_module() {
  static const ParquetModule& module = load();
  return module;
}

}  // namespace keysieve
