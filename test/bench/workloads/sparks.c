// fib with a spark for every call, and no cut-off.
#include "../workloads.h"

static hd_status fib(void* argument, void** value) {
  const uintptr_t n = (uintptr_t)argument;
  *value = argument;
  if (n < 2) return HD_OK;
  hd_spark* spark = hd_spark_create(fib, (void*)(n - 1));
  if (spark == NULL) return HD_NO_MEMORY;
  void* left = NULL;
  void* right = NULL;
  hd_status status = fib((void*)(n - 2), &right);
  if (status == HD_OK) status = hd_spark_value(spark, HD_FOREVER, &left);
  *value = (void*)((uintptr_t)left + (uintptr_t)right);
  return status;
}

uint64_t bench_sparks(void) {
  void* value = NULL;
  must(fib((void*)37, &value));
  return (uintptr_t)value;
}
