/* What the settings tell the graph of -finstrument-functions. */
#ifndef KTRACE_INSTRUMENT_H
#define KTRACE_INSTRUMENT_H

#include "sites.h"

/* Without patched sites, the function lists have an entry for each symbol. False if no memory. */
bool ktrace_list_symbols(void);

/* Call it once the new settings are stored. The `changed` instances forget their open calls. */
void ktrace_update_instrumented(ktrace_instances changed, const struct ktrace_memberships *lists);

#endif
