// The lock that orders the changes to one Array or Hash.
//
// A holder reaches no safepoint: it does not allocate, poll, raise or call Ruby code, and takes no
// second lock. So it is never switched out, and a waiter can spin. Readers take no lock, and memory
// safety does not depend on it; it only keeps updates from being lost.
#pragma once

#include <cstdint>

namespace rb {

// False while only the main thread has ever run Ruby code. Locks cost nothing until then.
extern bool threads_exist;

inline bool is_multithreaded() { return __atomic_load_n(&threads_exist, __ATOMIC_RELAXED); }
// To be called before a second thread can run Ruby code.
inline void become_multithreaded() {
  if (!is_multithreaded()) __atomic_store_n(&threads_exist, true, __ATOMIC_SEQ_CST);
}

class WriteLock {
 public:
  explicit WriteLock(uint8_t& word) : word_(is_multithreaded() ? &word : nullptr) {
    if (word_ != nullptr && __atomic_exchange_n(word_, 1, __ATOMIC_ACQUIRE) != 0) acquire(word);
  }
  ~WriteLock() {
    if (word_ != nullptr) __atomic_store_n(word_, 0, __ATOMIC_RELEASE);
  }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;

 private:
  static void acquire(uint8_t& word);

  uint8_t* word_;
};

}  // namespace rb
