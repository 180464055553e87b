// Finds the records that share a run of words with any record of another input, exactly.
//
// A filter of the other's cheap hashes lets few runs through. Those are then grouped by their
// fingerprints, as any keys are.
#pragma once

#include "host/engine/group_by_key.h"
#include "host/engine/match.h"

namespace keysieve {

// A key of the other input that is shorter than a run matches where it occurs whole, if it has this
// many words. A still shorter key matches only an equal one.
constexpr uint32_t compute_min_ngram_words(uint32_t run_words) { return std::min(run_words, 5U); }

// The keys of both inputs are token text, in which a key below that minimum is one opaque token.
// Delivers kYes for each probe-side key that shares a run with a gathered one.
void find_ngram_overlaps(Engine& engine, uint32_t words, const GroupQuery& job,
                         const OnMatch& on_match);

}  // namespace keysieve
