#include "bootopts/bootconfig.h"

#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "common/base/output_file.h"
#include "common/base/user_input.h"

#define INITRD_LIMIT (1U << 30)

static struct bootconfig tree;
static const char *attached_path;
static struct buffer attached_text; /* which `tree` points into */

static bool parse(const char *path, const char *text, size_t size)
{
    struct bootconfig_error error;
    return bootconfig_parse(&tree, text, size, &error) ||
           report("%s:%u:%u: %s", path, error.line, error.column, error.message);
}

bool attach_bootconfig(const char *path, struct buffer *initrd)
{
    struct buffer *const text = &attached_text;
    uint8_t trailer[BOOTCONFIG_MAX_TRAILER];

    if (!load_file(path, USER_FILE_LIMIT, text) || !parse(path, text->data, text->size)) {
        return false;
    }
    const size_t size = bootconfig_make_trailer(initrd->size, text->data, text->size, trailer);
    put_bytes(initrd, text->data, text->size);
    put_bytes(initrd, trailer, size);
    attached_path = path;
    return size > 0 ||
           report("%s: with its padding it is over %d bytes", path, BOOTCONFIG_MAX_SIZE);
}

/* The kernel starts a warning with its key, less any `kernel.`, and then a colon or the value. */
static bool is_about(const char *warning, uint16_t key)
{
    char whole[BOOTCONFIG_MAX_KEY + 1] = "";

    bootconfig_key_name(&tree, key, whole);
    const char *const name = whole + (starts_with(whole, "kernel.") ? strlen("kernel.") : 0);
    return starts_with(warning, name) && strcspn(warning, ":=") == strlen(name);
}

void report_guest_warning(const char *warning)
{
    uint16_t key = attached_path != NULL ? bootconfig_next_key(&tree, 0) : 0;

    while (key != 0 && !is_about(warning, key)) {
        key = bootconfig_next_key(&tree, key);
    }
    if (key == 0) {
        report("guest warning: %s", warning);
    } else {
        report("guest warning: %s (the key is at %s:%u)", warning, attached_path,
               bootconfig_line_of(&tree, key));
    }
}

static bool load_initrd(const char *path, struct buffer *initrd, struct bootconfig_attached *found)
{
    if (!load_file(path, INITRD_LIMIT, initrd)) {
        return false;
    }
    *found = bootconfig_find((const uint8_t *)initrd->data, initrd->size);
    return found->damage == NULL || report("%s: %s", path, found->damage);
}

static bool list_config(const char *path)
{
    struct buffer file = {0};
    struct bootconfig_attached found;
    bool good = load_initrd(path, &file, &found);

    if (good && found.text == NULL && file.size > BOOTCONFIG_MAX_SIZE) {
        good = report("%s: no bootconfig is attached, and it is over the %d bytes of a config",
                      path, BOOTCONFIG_MAX_SIZE);
    } else if (good) {
        good = found.text != NULL ? parse(path, found.text, found.size)
                                  : parse(path, file.data, file.size);
    }
    if (good) {
        const size_t size = bootconfig_list(&tree, NULL, 0);
        char *list = alloc_zeroed(size + 1, 1);
        fwrite(list, 1, bootconfig_list(&tree, list, size), stdout);
        free(list);
    }
    buffer_free(&file);
    return good;
}

/* A NULL `config` only removes the one that is there. */
static bool replace_config(const char *path, const char *config)
{
    struct output_file output;
    struct buffer initrd = {0};
    struct bootconfig_attached found;
    bool good = load_initrd(path, &initrd, &found);

    if (good && config == NULL && found.text == NULL) {
        report("note: %s has no bootconfig", path);
    } else if (good) {
        initrd.size = found.initrd_size;
        good = (config == NULL || attach_bootconfig(config, &initrd)) &&
               output_file_open(&output, path);
        if (good) {
            fwrite(initrd.data, 1, initrd.size, output.stream);
            good = output_file_commit(&output);
        }
    }
    buffer_free(&initrd);
    return good;
}

enum trace_status command_bootconfig(const struct options *options)
{
    const char *const *words = options->operands.items;
    const size_t count = options->operands.count;
    const int actions = (options->attach != NULL) + options->remove;

    if (count == 1 && actions <= 1) {
        return status_of(actions == 0 ? list_config(words[0])
                                      : replace_config(words[0], options->attach));
    }
    if (actions == 0 && count == 2 && strcmp(words[0], "list") == 0) {
        return status_of(list_config(words[1]));
    }
    if (actions == 0 && count == 2 && strcmp(words[0], "remove") == 0) {
        return status_of(replace_config(words[1], NULL));
    }
    if (actions == 0 && count == 3 && strcmp(words[0], "attach") == 0) {
        return status_of(replace_config(words[2], words[1]));
    }
    return usage_error("bootconfig takes `list FILE`, `attach CONFIG INITRD` or `remove INITRD`");
}
