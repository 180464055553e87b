#include "host/cli/program.h"

int main(int count, char** words) { return keysieve::cli::run_program({words + 1, words + count}); }
