// The contended path of WriteLock.
#include "corelib/array/write_lock.h"

#include <thread>

namespace rb {

bool threads_exist = false;

void WriteLock::acquire(uint8_t& word) {
  // A holder that takes longer than this is copying a large buffer, or has lost its processor.
  constexpr int kSpinsBeforeYield = 200;
  do {
    for (int spins = 0; __atomic_load_n(&word, __ATOMIC_RELAXED) != 0; ++spins) {
      if (spins >= kSpinsBeforeYield) std::this_thread::yield();
    }
  } while (__atomic_exchange_n(&word, 1, __ATOMIC_ACQUIRE) != 0);
}

}  // namespace rb
