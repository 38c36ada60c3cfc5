// Workloads on mutexes and channels.
#include "../workloads.h"

static hd_channel ping;
static hd_channel pong;

static void* answer_pings(void* unused) {
  for (void* value; hd_channel_receive(&ping, &value, HD_FOREVER) == HD_OK;) {
    must(hd_channel_send(&pong, (char*)value + 1, HD_FOREVER));
  }
  return unused;
}

uint64_t bench_pingpong(void) {
  hd_channel_set_capacity(&ping, 1);
  hd_channel_set_capacity(&pong, 1);
  must(hd_spawn(NULL, answer_pings, NULL, NULL));
  void* value = NULL;
  for (int i = 0; i < 2000000; ++i) {
    must(hd_channel_send(&ping, value, HD_FOREVER));
    must(hd_channel_receive(&pong, &value, HD_FOREVER));
  }
  return (uintptr_t)value;
}

static hd_mutex lock;
static uint64_t count;

static void* count_under_lock(void* unused) {
  for (int i = 0; i < 300000; ++i) {
    must(hd_mutex_lock(&lock, HD_FOREVER));
    ++count;
    hd_mutex_unlock(&lock);
  }
  return unused;
}

uint64_t bench_mutex(void) {
  parallel(64, count_under_lock, 0, 0);
  return count;
}

static hd_channel queue;

static void* produce(void* unused) {
  for (uintptr_t i = 0; i < 1000000; ++i) must(hd_channel_send(&queue, (void*)i, HD_FOREVER));
  return unused;
}

static void* produce_all(void* unused) {
  parallel(4, produce, 0, 0);
  hd_channel_close(&queue);
  return unused;
}

static void* consume(void* first_sum) {
  uintptr_t sum = (uintptr_t)first_sum;
  for (void* value; hd_channel_receive(&queue, &value, HD_FOREVER) == HD_OK;)
    sum += (uintptr_t)value;
  return (void*)sum;
}

uint64_t bench_pipeline(void) {
  hd_channel_set_capacity(&queue, 128);
  must(hd_spawn(NULL, produce_all, NULL, NULL));
  return parallel(4, consume, 0, 0);
}
