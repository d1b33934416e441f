#include "assert.h"

void (*ktrace_on_broken)(const char *claim);
