/* fdr's configuration. What it accepts must be safe to put into a line of settings. */
#include <stdlib.h>
#include <string.h>

#include "common/base/user_input.h"
#include "fdrd/config.h"
#include "fuzz.h"

static void check_instance(struct instance_config *instance)
{
    FUZZ_CHECK(is_instance_name(instance->name));
    FUZZ_CHECK(instance->minfree <= 100 && instance->max_size > 0);
    ARRAY_FOR (directive, instance->directives) {
        FUZZ_CHECK(directive->kind == DIRECTIVE_MODPROBE || is_pattern(directive->subsystem));
        FUZZ_CHECK(directive->event == NULL || is_pattern(directive->event));
        FUZZ_CHECK(directive->filter == NULL || strchr(directive->filter, '\n') == NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config = {0};
    char *text = strndup((const char *)data, size);

    if (config_parse(&config, "fuzz.conf", text)) {
        FUZZ_CHECK(config.instances.count <= CONFIG_MOST_INSTANCES);
        ARRAY_FOR (instance, config.instances) {
            check_instance(instance);
        }
    }
    config_free(&config);
    free(text);
    return 0;
}
