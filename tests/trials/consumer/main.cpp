// Removes duplicate lines through the library.
#include <keysieve/error.h>
#include <keysieve/jobs.h>

#include <iostream>

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: consumer INPUT OUTPUT\n";
    return 2;
  }
  try {
    const auto summary = keysieve::dedup({.paths = {words[1]}}, {.output = {.file = words[2]}});
    std::cout << "kept " << *summary.records_out << " of " << summary.records_in << " records\n";
    return 0;
  } catch (const keysieve::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
