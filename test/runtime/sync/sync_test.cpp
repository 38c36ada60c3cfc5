#include <algorithm>
#include <atomic>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

namespace {

// Starts `count` threads one by one, each once the one before it is waiting.
std::vector<hd_thread> line_up(size_t count, const std::function<void(size_t)>& body) {
  std::vector<hd_thread> threads;
  for (size_t i = 0; i < count; ++i) {
    threads.push_back(spawn([=] { body(i); }));
    until_waiting(threads.back());
  }
  return threads;
}

uintptr_t receive(hd_channel& channel) {
  void* value = nullptr;
  return hd_channel_receive(&channel, &value, HD_FOREVER) == HD_OK ? number(value) : UINTPTR_MAX;
}

}  // namespace

TEST_CASE("a mutex excludes, also when its holders are preempted or time out", "[sync]") {
  run_on_any_scheduler({.slice_us = 50}, [] {
    hd_mutex mutex{};
    long count = 0;
    const auto threads = spawn_many(16, [&] {
      for (int i = 0; i < 2'000; ++i) {
        while (hd_mutex_lock(&mutex, i % 3 == 0 ? hd_after(2'000) : HD_FOREVER) != HD_OK)
          hd_yield();
        const long seen = count;
        i % 64 == 0 ? hd_yield() : hd_poll(nullptr);
        count = seen + 1;
        hd_mutex_unlock(&mutex);
      }
    });
    std::ranges::for_each(threads, join);
    CHECK(count == 16 * 2'000);
  });
}

TEST_CASE("a mutex knows its owner, and is released when that thread ends", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex first{};
    hd_mutex second{};
    Gate gate;
    const hd_thread owner = spawn([&] {
      hd_mutex_lock(&first, HD_FOREVER);
      hd_mutex_lock(&second, HD_FOREVER);
      gate.wait();
    });
    until_waiting(owner);
    CHECK(hd_mutex_owner(&first) == owner);
    CHECK(hd_mutex_unlock(&first) == HD_INVALID);
    CHECK(hd_mutex_lock(&first, HD_NO_WAIT) == HD_TIMED_OUT);
    gate.open();
    CHECK(hd_mutex_lock(&first, HD_FOREVER) == HD_OK);
    CHECK(hd_mutex_lock(&first, HD_FOREVER) == HD_INVALID);
    join(owner);
    CHECK(hd_mutex_owner(&second) == 0);
    CHECK(hd_mutex_unlock(&first) == HD_OK);
  });
}

TEST_CASE("a mutex goes to its waiters in order, past one that was interrupted", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex mutex{};
    std::vector<size_t> order;
    hd_mutex_lock(&mutex, HD_FOREVER);
    const auto threads = line_up(5, [&](size_t i) {
      if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
      order.push_back(i);
      hd_mutex_unlock(&mutex);
    });
    hd_interrupt(threads[0], kPoke);
    hd_mutex_unlock(&mutex);
    std::ranges::for_each(threads, join);
    CHECK(order == std::vector<size_t>{1, 2, 3, 4});
  });
}

TEST_CASE("a running thread may take a mutex first, until a waiter has waited 1 ms", "[sync]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    hd_mutex mutex{};
    hd_mutex_lock(&mutex, HD_FOREVER);
    const hd_time before_waiting = hd_now();
    const hd_thread waiter = line_up(1, [&](size_t) { hd_mutex_lock(&mutex, HD_FOREVER); })[0];
    hd_mutex_unlock(&mutex);
    const bool still_fresh = hd_now() - before_waiting < kMillisecond;
    const bool overtook = hd_mutex_lock(&mutex, HD_NO_WAIT) == HD_OK;
    CHECK((overtook || !still_fresh));
    if (overtook) {
      until_waiting(waiter);
      hd_sleep_until(hd_after(kMillisecond));
      hd_mutex_unlock(&mutex);
    }
    CHECK(hd_mutex_owner(&mutex) == waiter);
    join(waiter);
  });
}

TEST_CASE("a condition wakes in order, and every outcome retakes the mutex", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex mutex{};
    hd_condition condition{};
    std::vector<hd_status> statuses(5, HD_INVALID);
    const auto threads = line_up(5, [&](size_t i) {
      hd_mutex_lock(&mutex, HD_FOREVER);
      const hd_status status = hd_condition_wait(&condition, &mutex, HD_FOREVER);
      if (hd_mutex_unlock(&mutex) == HD_OK) statuses[i] = status;
    });
    CHECK(hd_condition_wait(&condition, &mutex, HD_FOREVER) == HD_INVALID);
    hd_condition_signal(&condition);
    join(threads[0]);

    // The second is signalled and then interrupted before it can return, so the third gets it.
    hd_mutex_lock(&mutex, HD_FOREVER);
    hd_condition_signal(&condition);
    hd_interrupt(threads[1], kPoke);
    hd_mutex_unlock(&mutex);
    join(threads[1]);
    join(threads[2]);

    hd_mutex_lock(&mutex, HD_FOREVER);
    CHECK(hd_condition_wait(&condition, &mutex, hd_after(100'000)) == HD_TIMED_OUT);
    CHECK(hd_thread_get_state(threads[3]) == HD_THREAD_WAITING);
    hd_condition_broadcast(&condition);
    CHECK(hd_mutex_unlock(&mutex) == HD_OK);
    join(threads[3]);
    join(threads[4]);
    CHECK(statuses == std::vector{HD_OK, HD_INTERRUPTED, HD_OK, HD_OK, HD_OK});
  });
}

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
