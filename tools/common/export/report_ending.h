/* The part of the report about the end of the trace. */
#ifndef TOOLS_EXPORT_REPORT_ENDING_H
#define TOOLS_EXPORT_REPORT_ENDING_H

#include "json.h"

void put_ending(struct buffer *out, const struct profile *profile, bool all);
void json_ending(struct json *json, const struct profile *profile);

#endif
