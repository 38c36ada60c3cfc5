/// Sparks: lazy values that a worker with nothing else to do may compute. See docs/sparks.md.
#ifndef HEDDLE_SPARK_H
#define HEDDLE_SPARK_H

#include "heddle/base.h"

/// A heap object. If it becomes unreachable before anyone has started it, it never runs.
typedef struct hd_spark hd_spark;

/// Sets `*value` and returns HD_OK. With any other status it gives up, as it should when it is
/// interrupted, and the next hd_spark_value calls it again.
///
/// It runs on a thread that wants the value, or else on a new one whose hd_local is null. On the
/// first it may also give up by throwing a C++ exception.
typedef hd_status (*hd_spark_body)(void* argument, void** value);

/// Makes a spark, and offers it to idle workers. `argument`, and later the value, keep heap objects
/// alive. No thread or stack is set aside for it.
///
/// Thread: green. Safepoint: yes. Ownership: the collector's. Failure: null if memory ran out.
HD_API hd_spark* hd_spark_create(hd_spark_body body, void* argument);

/// Gives the value. If nobody is computing it, the caller does, whatever the deadline; otherwise
/// it waits.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_INVALID, as for a mutex that the caller holds, if the wait would be a deadlock among
///          sparks: the value is needed to compute itself. HD_TIMED_OUT, HD_INTERRUPTED,
///          HD_DEADLOCK, HD_NO_MEMORY; what the body returned.
HD_API hd_status hd_spark_value(hd_spark* spark, hd_time deadline, void** value);

/// Whether the value has been computed.
///
/// Thread: any, if the spark is alive meanwhile. Safepoint: no.
HD_API bool hd_spark_is_done(const hd_spark* spark);

#endif
