// Made-up inputs that a model is likely to accept.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

// A guess at what the model leaves unsaid about its inputs.
struct Guess {
  // The size of an open first dimension, of the open last one of an image, and of the others.
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t size = 1;
  // For an input of unknown rank.
  int rank = 2;
  // Only positive floats, and integers that are 1: these suit roots, logarithms, lengths and sizes.
  bool is_tame = false;
};

// The most telling first.
std::vector<Guess> GuessesFor(const Module& module);

// The same on every run. An input with a default takes it, indices lie within the tables that they
// reach, and strings are among a table's keys. Refuses a huge one.
Tensor SeededInput(const Module& module, int input, const Guess& guess);

}  // namespace thaw
