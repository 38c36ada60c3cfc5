// Channels.
#include <algorithm>
#include <atomic>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

namespace {

uintptr_t receive(hd_channel& channel) {
  void* value = nullptr;
  return hd_channel_receive(&channel, &value, HD_FOREVER) == HD_OK ? number(value) : UINTPTR_MAX;
}

}  // namespace

TEST_CASE("a channel delivers every value once, in each sender's order", "[sync]") {
  const size_t capacity = GENERATE(size_t{0}, size_t{1}, size_t{20}, HD_UNBOUNDED);
  run_on_any_scheduler({.slice_us = 50}, [=] {
    constexpr uintptr_t kSenders = 3;
    constexpr uintptr_t kEach = 3'000;
    hd_channel channel{};
    hd_channel_set_capacity(&channel, capacity);
    std::atomic<uintptr_t> next_sender = 0;
    std::atomic<uintptr_t> in_order = 0;
    const auto receivers = spawn_many(3, [&] {
      uintptr_t last[kSenders] = {};
      for (uintptr_t value = 0; (value = receive(channel)) != UINTPTR_MAX;) {
        if (std::exchange(last[value % kSenders], value) < value) ++in_order;
      }
    });
    const auto senders = spawn_many(kSenders, [&] {
      const uintptr_t id = next_sender++;
      for (uintptr_t i = 1; i <= kEach; ++i) {
        hd_channel_send(&channel, word(i * kSenders + id), HD_FOREVER);
      }
    });
    std::ranges::for_each(senders, join);
    hd_channel_close(&channel);
    std::ranges::for_each(receivers, join);
    CHECK(in_order == kSenders * kEach);
    hd_channel_destroy(&channel);
  });
}

TEST_CASE("a channel serves waiters in order, grows on request and drains once closed", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_channel channel{};
    std::vector<uintptr_t> received(3);
    const auto receivers = line_up(3, [&](size_t i) { received[i] = receive(channel); });
    CHECK(hd_channel_get_state(&channel).waiters == 3);
    for (uintptr_t value = 0; value < 3; ++value)
      hd_channel_send(&channel, word(value), HD_NO_WAIT);
    std::ranges::for_each(receivers, join);
    CHECK(received == std::vector<uintptr_t>{0, 1, 2});

    hd_channel_set_capacity(&channel, 0);
    CHECK(hd_channel_send(&channel, nullptr, HD_NO_WAIT) == HD_TIMED_OUT);
    std::vector<hd_status> sent(3);
    const auto senders =
        line_up(3, [&](size_t i) { sent[i] = hd_channel_send(&channel, word(i), HD_FOREVER); });
    hd_channel_set_capacity(&channel, 2);
    hd_channel_close(&channel);
    std::ranges::for_each(senders, join);
    CHECK(sent == std::vector{HD_OK, HD_OK, HD_CLOSED});
    CHECK(hd_channel_get_state(&channel).length == 2);
    CHECK(receive(channel) == 0);
    CHECK(receive(channel) == 1);
    CHECK(receive(channel) == UINTPTR_MAX);
    hd_channel_destroy(&channel);
  });
}

TEST_CASE("a receiver that is interrupted as it is given a value passes it on", "[sync]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    hd_channel channel{};
    std::vector<uintptr_t> received(3);
    const auto receivers = line_up(3, [&](size_t i) { received[i] = receive(channel); });
    hd_channel_send(&channel, word(7), HD_FOREVER);
    hd_interrupt(receivers[0], kPoke);
    join(receivers[0]);
    join(receivers[1]);
    hd_channel_send(&channel, word(8), HD_FOREVER);
    hd_channel_send(&channel, word(9), HD_FOREVER);
    hd_interrupt(receivers[2], kPoke);
    join(receivers[2]);
    CHECK(received == std::vector<uintptr_t>{UINTPTR_MAX, 7, UINTPTR_MAX});
    CHECK(receive(channel) == 8);
    CHECK(receive(channel) == 9);
    hd_channel_destroy(&channel);
  });
}

TEST_CASE("queued values stay alive, wherever their channel is", "[sync][gc]") {
  const bool in_heap = GENERATE(true, false);
  run({.workers = 2, .gc_stress = 50, .gc_verify = 1}, [=] {
    static hd_type words{.layout = HD_LAYOUT_ARRAY, .element_map = 1, .element_words = 1};
    static hd_type bytes{};
    static hd_channel global;
    auto* channel = in_heap ? static_cast<hd_channel*>(hd_alloc(&words, sizeof global)) : &global;
    constexpr uintptr_t kValues = 500;
    join(spawn([&] {
      for (uintptr_t i = 0; i < kValues; ++i) {
        auto* box = static_cast<uintptr_t*>(hd_alloc(&bytes, sizeof i));
        *box = i;
        hd_channel_send(channel, box, HD_FOREVER);
      }
    }));
    hd_gc_collect(HD_COLLECT_MAJOR);
    uintptr_t intact = 0;
    for (uintptr_t i = 0; i < kValues; ++i) {
      if (*static_cast<uintptr_t*>(word(receive(*channel))) == i) ++intact;
    }
    CHECK(intact == kValues);
    hd_channel_destroy(channel);
  });
}
