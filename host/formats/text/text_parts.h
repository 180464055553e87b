// Distributes records of text to files.
#pragma once

#include "host/engine/plan.h"
#include "host/records/part_writer.h"
#include "host/records/sources.h"

namespace keysieve {

std::unique_ptr<PartWriter> open_text_parts(const Plan& plan, const Sources& sources,
                                            const std::string& directory, uint32_t parts);

}  // namespace keysieve
