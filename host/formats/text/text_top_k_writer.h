// Writes the most frequent keys of text, as they are first spelled.
#pragma once

#include "host/formats/text/text_input.h"

namespace keysieve {

std::unique_ptr<TopKWriter> open_text_top_k_writer(TextInput& input, const Sources& sources,
                                                   SpillSpace& space, const std::string& path);

}  // namespace keysieve
