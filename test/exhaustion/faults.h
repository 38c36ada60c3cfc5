// Makes the runtime's calls for memory, threads and descriptors fail on demand.
#pragma once

#include <cstdint>

namespace heddle::test {

enum class Resource : uint8_t { kMapping, kAllocation, kThread, kDescriptor };

// Of the calls for `resource` from now on, counted from 0, those in [first, end) fail.
void inject_faults(Resource resource, uint64_t first, uint64_t end = UINT64_MAX);
uint64_t faults_injected();

}  // namespace heddle::test
