#include "host/engine/tuning.h"

namespace keysieve {

[[gnu::weak]] Tuning get_tuning() { return {}; }

}  // namespace keysieve
