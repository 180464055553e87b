// What the wrapped system calls share with the simulated device.
#pragma once

namespace keysieve::testing {

// Tells the test that its fault has come, which the exit status alone cannot.
void mark_fault();

}  // namespace keysieve::testing
