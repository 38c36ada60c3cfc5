// Random numbers for built-in methods, in the sequences that ruby gives for a seed.
#pragma once

#include "corelib/object/value.h"

namespace rb {

// `source` is what a `random:` keyword gave: a Random, any object with `rand`, or nil or the class
// Random for the process's generator.

// Uniform in [0, bound). `bound` is positive; a bound of 1 uses up no number.
uint64_t random_below(Value source, uint64_t bound);

// Gives the process's generator a new seed; for the child of a fork.
void reseed_default_random();
// For the parent of a fork. Under a seed, it gets other entropy from here on than the child does.
void part_random_from_child();

}  // namespace rb
