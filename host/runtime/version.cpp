#include "keysieve/options.h"

std::string keysieve::version() { return KEYSIEVE_VERSION; }
