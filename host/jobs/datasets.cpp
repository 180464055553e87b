#include "host/jobs/datasets.h"

#include "host/formats/parquet/parquet_dataset.h"
#include "host/formats/text/text_dataset.h"

namespace keysieve {

std::unique_ptr<Dataset> open_dataset(Input input, const Resources& resources) {
  return make_dataset(Sources(std::move(input), resources), resources);
}

std::unique_ptr<Dataset> make_dataset(Sources sources, const Resources& resources) {
  if (sources.input.format == Format::parquet)
    return std::make_unique<ParquetDataset>(std::move(sources), resources);
  return std::make_unique<TextDataset>(std::move(sources));
}

void use_native_key_type(Dataset& dataset, Dataset* other) {
  const KeyType type = dataset.get_native_key_type();
  if (other != nullptr && other->get_native_key_type() != type) return;
  dataset.input.settings.type = type;
  if (other != nullptr) other->input.settings.type = type;
}

}  // namespace keysieve
