#ifndef PORT_H
#define PORT_H

#include <stdint.h>

/* Each thread sets its own, before its first event or traced call. */
extern _Thread_local uint32_t this_cpu;

#endif
