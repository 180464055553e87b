// The kinds of value that a job adds to records.
#pragma once

namespace keysieve {

enum class ValueKind { flag, number, text };

}  // namespace keysieve
