/// Transactions over shared variables. docs/transactions.md explains them, with examples.
///
/// A transaction is a function that may be run several times, until one run commits. It sees the
/// variables as they all were at one moment, and its writes appear all at once or never.
#ifndef HEDDLE_TRANSACTION_H
#define HEDDLE_TRANSACTION_H

#include "heddle/base.h"

/// A heap object that holds one word, which keeps the heap object that it points into alive.
typedef struct hd_tvar hd_tvar;

/// One run of a transaction. It is valid until its body returns, on the fiber that runs the body.
typedef struct hd_transaction hd_transaction;

/// Returns HD_OK to keep its writes, or any other status to undo them. It passes on the failure of
/// an hd_transaction_* call. An outermost body may also be left by unwinding, which undoes them.
typedef hd_status (*hd_transaction_body)(hd_transaction* transaction, void* argument);

/// Thread: green. Safepoint: yes. Ownership: the collector's. Failure: null if memory ran out.
HD_API hd_tvar* hd_tvar_create(void* value);

/// A transaction of one read.
///
/// Thread: green. Safepoint: only under a seed.
HD_API void* hd_tvar_load(const hd_tvar* tvar);

/// A transaction of one write.
///
/// Thread: green. Safepoint: yes. Failure: HD_TIMED_OUT, HD_INTERRUPTED, as for hd_atomically.
HD_API hd_status hd_tvar_store(hd_tvar* tvar, void* value, hd_time deadline);

/// Runs `body` until it commits or fails. `deadline` bounds the two ways in which it may wait: in
/// hd_transaction_retry, and before a commit that would make a starving transaction fail again.
/// Called from a body it starts an independent transaction; hd_transaction_nest joins one.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, or what `body` returned. Nothing was written.
HD_API hd_status hd_atomically(hd_transaction_body body, void* argument, hd_time deadline);

/// Reads and writes a variable as part of a transaction.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_STALE if this run has been overtaken, and must be left so that the next can start;
///          HD_NO_MEMORY.
HD_API hd_status hd_transaction_read(hd_transaction* transaction, hd_tvar* tvar, void** value);
HD_API hd_status hd_transaction_write(hd_transaction* transaction, hd_tvar* tvar, void* value);

/// Waits until a variable that the transaction has read is written, and then returns HD_STALE.
/// Inside the `first` of an hd_transaction_or_else it returns HD_TIMED_OUT at once.
///
/// Thread: green. Safepoint: yes. Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK, HD_NO_MEMORY.
HD_API hd_status hd_transaction_retry(hd_transaction* transaction);

/// Runs `body` as a part of the transaction, and returns what it returns. Unless that is HD_OK, the
/// writes of this part are undone. Its reads still count.
///
/// Thread: green. Safepoint: only in `body`.
HD_API hd_status hd_transaction_nest(hd_transaction* transaction, hd_transaction_body body,
                                     void* argument);

/// hd_transaction_nest of `first` and, if that returns HD_TIMED_OUT, of `second`. If `second`
/// retries too, it waits for the variables that either has read.
HD_API hd_status hd_transaction_or_else(hd_transaction* transaction, hd_transaction_body first,
                                        hd_transaction_body second, void* argument);

/// For a body that may loop without reading, and for a handler of HD_POLL_TRANSACTION. It looks at
/// the variables at most once a millisecond, starting a millisecond after the run's first call.
///
/// Thread: green. Safepoint: no. Failure: HD_STALE if one that it has read has been written since.
HD_API hd_status hd_transaction_check(hd_transaction* transaction);

#endif
