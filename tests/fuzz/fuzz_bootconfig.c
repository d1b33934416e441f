/* The input as a bootconfig file, as that file attached to an initrd, and as a whole initrd. */
#include <stdlib.h>
#include <string.h>

#include "boot_check.h"
#include "bootopts/bootconfig.h"
#include "fuzz.h"

/* A list is itself a config, with the same list. */
static void check_list(const struct bootconfig *config)
{
    static struct bootconfig again;
    static char list[BOOTCONFIG_MAX_SIZE - 1];
    static char second_list[sizeof(list)];
    struct bootconfig_error error;
    const size_t size = bootconfig_list(config, list, sizeof(list));

    /* Flags gain an empty value each, which is one more node. */
    if (size <= sizeof(list) && config->node_count <= BOOTCONFIG_MAX_NODES / 2) {
        FUZZ_CHECK(bootconfig_parse(&again, list, size, &error));
        FUZZ_CHECK(bootconfig_list(&again, second_list, sizeof(second_list)) == size);
        FUZZ_CHECK(memcmp(list, second_list, size) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bootconfig config;
    struct bootconfig_error error;

    if (bootconfig_parse(&config, (const char *)data, size, &error)) {
        check_list(&config);
    } else {
        FUZZ_CHECK(error.line + error.column <= size + 2);
    }
    uint8_t *initrd = malloc(size + BOOTCONFIG_MAX_TRAILER);
    memcpy(initrd, data, size);
    check_boot("", initrd,
               size + bootconfig_make_trailer(0, (const char *)data, size, initrd + size));
    free(initrd);
    check_boot("", data, size);
    return 0;
}
