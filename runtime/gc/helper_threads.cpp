#include "gc/helper_threads.h"

namespace heddle::gc {

void HelperThreads::wake(size_t first, size_t end, const char* name, void (*job)()) {
  while (helpers_.size() < end) {
    auto* helper = platform::create<Helper>();
    if (helper == nullptr) break;
    helper->job = job;
    if (!helper->thread.start(name, serve, helper)) {
      platform::destroy(helper);
      break;
    }
    helpers_.push_back(helper);
  }
  for (size_t i = first; i < end && i < helpers_.size(); ++i) helpers_[i]->wake_up.notify();
}

void HelperThreads::join() {
  for (Helper* helper : helpers_) {
    helper->dismissed = true;
    helper->wake_up.notify();
    helper->thread.join();
    platform::destroy(helper);
  }
  helpers_.clear();
}

void HelperThreads::serve(void* helper) {
  auto& self = *static_cast<Helper*>(helper);
  for (self.wake_up.wait(); !self.dismissed; self.wake_up.wait()) self.job();
}

}  // namespace heddle::gc
