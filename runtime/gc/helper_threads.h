// OS threads of the collector's own. They are started when first needed, and sleep between jobs.
#pragma once

#include "gc/global.h"
#include "platform/futex.h"
#include "platform/os_thread.h"

namespace heddle::gc {

// Valid when zeroed. One thread at a time calls it: the one that leads a pause or the shutdown.
class HelperThreads {
 public:
  // Makes the threads numbered [first, end) call `job` soon, or fewer if the OS refuses. One that
  // is in the job already calls it again. Every call passes the same name and job.
  void wake(size_t first, size_t end, const char* name, void (*job)());

  // Ends the threads. A later wake() starts new ones.
  void join();

 private:
  struct Helper {
    void (*job)() = nullptr;
    std::atomic<bool> dismissed{false};
    platform::Event wake_up;
    platform::OsThread thread;
  };

  static void serve(void* helper);

  Vector<Helper*> helpers_;
};

}  // namespace heddle::gc
