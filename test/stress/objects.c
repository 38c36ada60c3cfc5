// Scenarios for what lives in the heap: plain objects, fibers, transactional variables and sparks.
#include "stress.h"

enum { kSlots = 600 };

static void note_death(void* witness) { EXPECT(checked_length(witness) == 3); }

static void swap_chains(void* shared, size_t index, Random* random) {
  void** slots = shared;
  for (int turn = 0; turn < 300; ++turn, dawdle(random)) {
    void** slot = &slots[below(random, kSlots)];
    const Chain* old = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    Chain* chain = make_chain(1 + below(random, 60));
    hd_store(slots, slot, chain);
    if (turn % 16 == 0) {
      const hd_weak* weak = hd_weak_create(chain, make_chain(2));
      MUST(hd_finalizer_add(chain, note_death, make_chain(3)));
      allocate(below(random, 100000));
      if (index == 0) hd_gc_collect(below(random, 4) == 0 ? HD_COLLECT_MAJOR : HD_COLLECT_MINOR);
      EXPECT(hd_weak_key(weak) == chain && checked_length(hd_weak_value(weak)) == 2);
    }
    checked_length(old);
    checked_length(chain);
  }
}

void stress_heap(Random* random) {
  void** slots = allocate(kSlots * sizeof *slots);
  run_crew(4, swap_chains, slots, random);
  for (size_t i = 0; i < kSlots; ++i) checked_length(slots[i]);
}

// Yields chains of growing length, and holds one on its stack alone meanwhile.
static void* generate(void* random) {
  for (uintptr_t length = 1; length < 10; ++length) {
    Chain* kept = make_chain(length);
    dawdle(random);
    MUST(hd_fiber_yield(make_chain(length), NULL));
    EXPECT(checked_length(kept) == length);
  }
  return NULL;
}

// Some fibers run to their end, and the others are left to the collector.
static void resume_fibers(void* shared, size_t index, Random* random) {
  (void)shared;
  hd_fiber* fibers[4] = {0};
  uintptr_t lengths[4] = {0};
  for (int turn = 0; turn < 300; ++turn) {
    const size_t which = below(random, 1 + index % 4);
    if (fibers[which] == NULL || hd_fiber_ended(fibers[which]) || below(random, 12) == 0) {
      fibers[which] = hd_fiber_create(NULL, generate);
      lengths[which] = 0;
    }
    void* chain = NULL;
    MUST(hd_fiber_resume(fibers[which], random, &chain));
    EXPECT(checked_length(chain) == ++lengths[which] % 10);
  }
}

void stress_fibers(Random* random) { run_crew(4, resume_fibers, NULL, random); }

enum { kAccounts = 40 };

// Each variable holds a chain, whose length is its balance. The balances add up to `count`.
typedef struct {
  hd_tvar** accounts;
  size_t count;  // Of those in use.
  size_t from;
  size_t to;
  Random* random;
} Transfer;

static hd_status add(hd_transaction* transaction, hd_tvar* account, intptr_t amount) {
  void* chain = NULL;
  const hd_status status = hd_transaction_read(transaction, account, &chain);
  if (status != HD_OK) return status;
  const intptr_t balance = (intptr_t)checked_length(chain) + amount;
  return balance < 0 ? hd_transaction_retry(transaction)
                     : hd_transaction_write(transaction, account, make_chain(balance));
}

// It retries while its source is empty.
static hd_status move_one(hd_transaction* transaction, void* argument) {
  const Transfer* transfer = argument;
  const hd_status status = add(transaction, transfer->accounts[transfer->to], 1);
  dawdle(transfer->random);
  return status != HD_OK ? status : add(transaction, transfer->accounts[transfer->from], -1);
}

static hd_status audit(hd_transaction* transaction, void* argument) {
  const Transfer* transfer = argument;
  uintptr_t total = 0;
  for (size_t i = 0; i < transfer->count; ++i) {
    void* chain = NULL;
    const hd_status status = hd_transaction_read(transaction, transfer->accounts[i], &chain);
    if (status != HD_OK) return status;
    total += checked_length(chain);
    if (i % 8 == 0) dawdle(transfer->random);
  }
  EXPECT(total == transfer->count);
  return HD_OK;
}

static hd_status move_or_audit(hd_transaction* transaction, void* argument) {
  return hd_transaction_or_else(transaction, move_one, audit, argument);
}

// The first two pass a unit to and fro between the last two accounts, and have to wait for it.
static void make_transfers(void* shared, size_t index, Random* random) {
  Transfer transfer = *(Transfer*)shared;
  transfer.random = random;
  const size_t others = transfer.count - 2;
  for (int turn = 0; turn < 100; ++turn) {
    transfer.from = index < 2 ? others + index : below(random, others);
    transfer.to = index < 2 ? others + 1 - index : below(random, others);
    PERSIST(hd_atomically(index < 2 ? move_one : move_or_audit, &transfer, patience(random)));
  }
}

void stress_transactions(Random* random) {
  hd_tvar* accounts[kAccounts];
  Transfer bank = {
      .accounts = accounts, .count = 4 + below(random, kAccounts - 3), .random = random};
  for (size_t i = 0; i < bank.count; ++i) accounts[i] = hd_tvar_create(make_chain(1));
  run_crew(6, make_transfers, &bank, random);
  MUST(hd_atomically(audit, &bank, HD_FOREVER));
}

enum { kCells = 200 };

// Cell n needs cells n - 1 and n / 2, and its value is a chain of n % 7 links.
typedef struct {
  hd_spark** sparks;
  uintptr_t number;
  atomic_int completions;
} Cell;

static hd_status compute_cell(void* argument, void** value) {
  Cell* cell = argument;
  const uintptr_t needs[] = {cell->number / 2, cell->number - 1};
  Random random = {cell->number};
  for (size_t i = 0; i < 2 && cell->number > 0; ++i) {
    const hd_status status = hd_spark_value(cell->sparks[needs[i]], HD_FOREVER, value);
    if (status != HD_OK) return status;
    EXPECT(checked_length(*value) == needs[i] % 7);
  }
  dawdle(&random);
  *value = make_chain(cell->number % 7);
  EXPECT(++cell->completions == 1);
  return HD_OK;
}

static void ask_for_cells(void* shared, size_t index, Random* random) {
  hd_spark** sparks = shared;
  for (uintptr_t number = index; number < kCells; number += 1 + below(random, 30)) {
    void* chain = NULL;
    PERSIST(hd_spark_value(sparks[number], patience(random), &chain));
    EXPECT(checked_length(chain) == number % 7);
  }
}

void stress_sparks(Random* random) {
  hd_spark** sparks = allocate(kCells * sizeof(hd_spark*));
  for (uintptr_t number = 0; number < kCells; ++number) {
    Cell* cell = allocate(sizeof *cell);
    *cell = (Cell){sparks, number, 0};
    hd_store(sparks, (void**)&sparks[number], hd_spark_create(compute_cell, cell));
  }
  run_crew(4, ask_for_cells, sparks, random);
}
