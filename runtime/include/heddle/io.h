/// Descriptors, child processes and signals: waits that park the green thread, not its worker.
#ifndef HEDDLE_IO_H
#define HEDDLE_IO_H

#include "heddle/base.h"

#endif
