// Helpers for tests of bands and callbacks.
#pragma once

#include <vector>

#include "support/priorities.h"

namespace heddle::test {

using Bands = std::vector<hd_band>;

inline hd_band band(uint32_t lowest, uint32_t highest, hd_band rest = {}) {
  rest.size = sizeof rest;
  rest.lowest = lowest;
  rest.highest = highest;
  return rest;
}

inline hd_options options_for(const Bands& bands) {
  return for_test({.bands = bands.data(), .band_count = bands.size()});
}

// The main thread is in the middle one.
inline Bands three_bands() { return {band(1, 99), band(100, 199), band(200, 255)}; }

inline hd_band_status status_of(uint32_t index) {
  hd_band_status status{.size = sizeof status};
  if (hd_band_get_status(index, &status) != HD_OK) std::abort();
  return status;
}

class Callback {
 public:
  Callback(uint32_t level, Body body) : body_(std::move(body)) {
    const auto call = [](void* erased) { (*static_cast<Body*>(erased))(); };
    if (hd_callback_bind(&callback_, level, call, &body_) != HD_OK) std::abort();
  }
  Callback(const Callback&) = delete;
  ~Callback() { unbind(HD_FOREVER); }

  hd_status post() { return hd_callback_post(&callback_); }
  hd_status unbind(hd_time deadline) { return hd_callback_unbind(&callback_, deadline); }

 private:
  hd_callback callback_{};
  Body body_;
};

class Started {
 public:
  explicit Started(const Bands& bands) { start(options_for(bands)); }
  Started(const Started&) = delete;
  ~Started() { CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK); }
};

}  // namespace heddle::test
