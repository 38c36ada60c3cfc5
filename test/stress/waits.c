// Scenarios for the objects that threads wait on.
#include "stress.h"

enum { kTurns = 150 };

typedef struct {
  hd_mutex mutex;
  hd_condition changed;
  volatile uintptr_t count;
} Guarded;

static void count_under_mutex(void* shared, size_t index, Random* random) {
  Guarded* guarded = shared;
  for (int turn = 1; turn <= kTurns; ++turn) {
    PERSIST(hd_mutex_lock(&guarded->mutex, patience(random)));
    const uintptr_t before = guarded->count;
    dawdle(random);
    guarded->count = before + 1;
    const bool ends_holding_it = turn == kTurns && index % 2 == 0;
    if (!ends_holding_it) MUST(hd_mutex_unlock(&guarded->mutex));
  }
}

void stress_mutex(Random* random) {
  Guarded* guarded = allocate(sizeof *guarded);
  const size_t size = 2 + below(random, kLargestCrew - 1);
  run_crew(size, count_under_mutex, guarded, random);
  EXPECT(guarded->count == size * kTurns && hd_mutex_owner(&guarded->mutex) == 0);
}

// Each signal is the only one for its unit, so one that is swallowed leaves a consumer asleep.
static void produce_or_consume(void* shared, size_t index, Random* random) {
  Guarded* guarded = shared;
  for (int turn = 0; turn < kTurns; ++turn) {
    PERSIST(hd_mutex_lock(&guarded->mutex, patience(random)));
    if (index % 2 == 0) {
      guarded->count = guarded->count + 1;
      hd_condition_signal(&guarded->changed);
    } else {
      while (guarded->count == 0) {
        const hd_status status =
            hd_condition_wait(&guarded->changed, &guarded->mutex, patience(random));
        EXPECT(status == HD_OK || was_disturbed(status));
      }
      guarded->count = guarded->count - 1;
    }
    MUST(hd_mutex_unlock(&guarded->mutex));
    dawdle(random);
  }
}

void stress_condition(Random* random) {
  Guarded* guarded = allocate(sizeof *guarded);
  run_crew(2 + 2 * below(random, kLargestCrew / 2), produce_or_consume, guarded, random);
  EXPECT(guarded->count == 0);
}

typedef struct {
  hd_channel channel;
  hd_mailbox mailbox;
  atomic_intptr_t balance;  // Links sent, less links received.
} Post;

static void send_or_receive(void* shared, size_t index, Random* random) {
  Post* post = shared;
  hd_channel* const both[] = {&post->channel, hd_mailbox_channel(&post->mailbox)};
  for (int turn = 0; turn < kTurns; ++turn, dawdle(random)) {
    size_t chosen = 0;
    if (index % 2 == 1) {
      const hd_select_case cases[] = {{.channel = both[0]}, {.channel = both[1]}};
      void* chain = NULL;
      PERSIST(hd_select(cases, 2, patience(random), &chosen, &chain));
      post->balance -= (intptr_t)checked_length(chain);
      continue;
    }
    const uintptr_t length = 1 + below(random, 20);
    Chain* chain = make_chain(length);
    const hd_select_case cases[] = {{both[0], HD_SELECT_SEND, chain},
                                    {both[1], HD_SELECT_SEND, chain}};
    post->balance += (intptr_t)length;
    PERSIST(below(random, 3) == 0 ? hd_select(cases, 2, patience(random), &chosen, NULL)
                                  : hd_channel_send(both[turn % 2], chain, patience(random)));
  }
}

static void send_or_receive_on_one(void* shared, size_t index, Random* random) {
  Post* post = shared;
  for (int turn = 0; turn < kTurns; ++turn, dawdle(random)) {
    void* chain = index % 2 == 0 ? make_chain(1 + below(random, 20)) : NULL;
    post->balance += (intptr_t)checked_length(chain);
    if (chain != NULL) {
      PERSIST(hd_channel_send(&post->channel, chain, patience(random)));
    } else {
      PERSIST(hd_channel_receive(&post->channel, &chain, patience(random)));
      post->balance -= (intptr_t)checked_length(chain);
    }
  }
}

void stress_channels(Random* random) {
  Post* post = allocate(sizeof *post);
  hd_channel_set_capacity(&post->channel, below(random, 4) == 0 ? HD_UNBOUNDED : below(random, 4));
  run_crew(2 + 2 * below(random, kLargestCrew / 2),
           below(random, 2) == 0 ? send_or_receive : send_or_receive_on_one, post, random);
  EXPECT(post->balance == 0 && hd_channel_get_state(&post->channel).waiters == 0);
}

enum { kPermits = 3 };

typedef struct {
  hd_semaphore semaphore;
  hd_event_flags flags;
  atomic_size_t inside;
} Room;

static void take_permits(void* shared, size_t index, Random* random) {
  Room* room = shared;
  const size_t permits = 1 + index % kPermits;
  for (int turn = 0; turn < kTurns; ++turn) {
    PERSIST(hd_semaphore_acquire(&room->semaphore, permits, patience(random)));
    EXPECT((room->inside += permits) <= kPermits);
    dawdle(random);
    room->inside -= permits;
    MUST(hd_semaphore_release(&room->semaphore, permits));
  }
}

void stress_semaphore(Random* random) {
  Room* room = allocate(sizeof *room);
  MUST(hd_semaphore_release(&room->semaphore, kPermits));
  run_crew(2 + below(random, kLargestCrew - 1), take_permits, room, random);
  EXPECT(hd_semaphore_get_state(&room->semaphore).permits == kPermits);
}

// Any two of these sets of flags overlap, so they exclude each other.
static void take_flags(void* shared, size_t index, Random* random) {
  Room* room = shared;
  const uint64_t wanted = 7 & ~(1U << index % 3);
  for (int turn = 0; turn < kTurns; ++turn) {
    PERSIST(hd_event_flags_wait(&room->flags, wanted, HD_FLAGS_ALL | HD_FLAGS_CLEAR,
                                patience(random), NULL));
    EXPECT(++room->inside == 1);
    dawdle(random);
    --room->inside;
    EXPECT((hd_event_flags_set(&room->flags, wanted) & wanted) == 0);
  }
}

void stress_event_flags(Random* random) {
  Room* room = allocate(sizeof *room);
  hd_event_flags_set(&room->flags, 7);
  run_crew(2 + below(random, kLargestCrew - 1), take_flags, room, random);
  EXPECT(hd_event_flags_get_state(&room->flags).bits == 7);
}
