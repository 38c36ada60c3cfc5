/// Heddle: preemptive green threads, a tracing collector and non-blocking I/O, behind a C ABI.
///
/// Each declaration states its contract in these terms.
///
/// Thread:    who may call it.
///              "green": a green thread, outside any foreign call. Anything else is a fatal error.
///              "any":   also a host thread, while the runtime is started. That is an OS thread
///                       which is not running a green thread, or one that is inside
///                       hd_foreign_call.
///              "host":  a host thread only.
/// Safepoint: whether other threads and the collector may run inside the call. After a safepoint a
///            green thread may be on another OS thread: keep no thread-local address across one.
/// Ownership: who frees what. Left out where nothing changes hands.
/// Failure:   the statuses other than HD_OK. Left out where the call cannot fail.
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include "heddle/alarm.h"
#include "heddle/bands.h"
#include "heddle/base.h"
#include "heddle/control.h"
#include "heddle/deadlock.h"
#include "heddle/diag.h"
#include "heddle/fiber.h"
#include "heddle/gc.h"
#include "heddle/io.h"
#include "heddle/limits.h"
#include "heddle/primitives.h"
#include "heddle/priority.h"
#include "heddle/runtime.h"
#include "heddle/safepoint.h"
#include "heddle/seed.h"
#include "heddle/spark.h"
#include "heddle/stats.h"
#include "heddle/sync.h"
#include "heddle/thread.h"
#include "heddle/transaction.h"

#endif
