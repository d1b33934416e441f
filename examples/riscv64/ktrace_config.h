#define KTRACE_MAX_CPUS 2
#define KTRACE_FUNCTIONS 1
#define KTRACE_CPU() ktrace_arch_cpu_id() /* this kernel keeps the CPU's number in tp */
#include "ktrace_arch.h"
