/* Perfetto's TraceConfig text. No string in it may break out of the settings that it goes into. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "ktrace-ctl/traceconfig.h"

#define SPECIAL "\r\n\"'=,#"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording_plan plan = {0};
    struct buffer *const lists[] = {&plan.events, &plan.functions, &plan.roots};
    char *text = strndup((const char *)data, size);

    if (traceconfig_read(&plan, "fuzz.cfg", text)) {
        for (size_t i = 0; i < sizeof lists / sizeof(struct buffer *); i++) {
            FUZZ_CHECK(strpbrk(buffer_text(lists[i]), SPECIAL) == NULL);
        }
        ARRAY_FOR (item, plan.names) {
            FUZZ_CHECK(strpbrk(item->name, SPECIAL) == NULL);
        }
        FUZZ_CHECK(plan.duration_ms <= UINT32_MAX && plan.total_kb <= UINT32_MAX);
        FUZZ_CHECK(plan.graph || plan.functions.size + plan.roots.size == 0);
    }
    recording_plan_free(&plan);
    free(text);
    return 0;
}
