/* The bodies of the control and read syscalls. */
#include "../base/bytes.h"
#include "../base/heap.h"
#include "glue.h"

#if KTRACE_SETTINGS

struct ktrace_session_memory {
    struct ktrace_reader reader;
    uint8_t bounce[4 * KTRACE_BLOCK_SIZE];
};

void ktrace_close_session(struct ktrace_session *session)
{
    ktrace_free(session->memory, sizeof(*session->memory));
    ktrace_zero(session, sizeof(*session));
}

static bool sys_writable(uint64_t address, uint64_t size)
{
    return address == (uintptr_t)address && size == (size_t)size &&
           (ktrace_glue.kernel->writable == NULL ||
            ktrace_glue.kernel->writable((uintptr_t)address, (size_t)size));
}

static int32_t sys_begin_pass(struct ktrace_session *session, const char *instance, uint32_t flags)
{
    struct ktrace_root *root =
        flags & KTRACE_READ_PREVIOUS ? ktrace_previous_root() : ktrace_image.root;

    if (root == NULL) {
        return KTRACE_ERR_NOT_FOUND;
    }
    if (session->memory == NULL &&
        (session->memory = ktrace_allocate(sizeof(*session->memory))) == NULL) {
        return KTRACE_ERR_NO_MEMORY;
    }
    session->position = 0;
    return ktrace_read_begin(&session->memory->reader, root, instance, flags);
}

static int32_t sys_select(struct ktrace_session *session, uint32_t flags,
                          const struct ktrace_request *request)
{
    char instance[KTRACE_INSTANCE_NAME_SIZE];

    ktrace_zero(instance, sizeof(instance));
    if ((flags & ~(uint32_t)KTRACE_READ_ALL_FLAGS) != 0 ||
        (flags & KTRACE_READ_PREVIOUS && flags & KTRACE_READ_CONSUME) ||
        request->input_size >= sizeof(instance) ||
        !ktrace_glue.kernel->copy_in(instance, (uintptr_t)request->input,
                                     (size_t)request->input_size)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    const int32_t status = sys_begin_pass(session, instance, flags);
    if (status == KTRACE_OK) {
        session->flags = flags;
        ktrace_copy(session->instance, instance, sizeof(instance));
    }
    return status;
}

/* Boot options' names work here too, so the text is translated: once to measure, then for real. */
static int32_t sys_set_text(const char *typed, size_t size, uint32_t flags,
                            struct ktrace_text *messages)
{
    static struct ktrace_options options;
    static struct ktrace_text said_already;
    struct ktrace_switches switches;

    ktrace_copy(&switches, &ktrace_glue.switches, sizeof(switches));
    ktrace_zero(&options, sizeof(options));
    options.switches = &switches;
    options.messages = messages;
    const bool lenient = flags & KTRACE_SET_LENIENT;
    if (!ktrace_translate_lines(&options, typed, size, lenient ? "warning" : "error") && !lenient) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    options.messages = &said_already;
    options.settings.capacity = options.settings.size + 1;
    options.settings.size = 0;
    if ((options.settings.data = ktrace_heap.allocate(options.settings.capacity)) == NULL) {
        return KTRACE_ERR_NO_MEMORY;
    }
    ktrace_translate_lines(&options, typed, size, "");
    const int32_t status =
        ktrace_set(options.settings.data, options.settings.size, flags, messages);
    if (status == KTRACE_OK && !(flags & KTRACE_SET_CHECK)) {
        ktrace_copy(&ktrace_glue.switches, &switches, sizeof(switches));
    }
    ktrace_free(options.settings.data, options.settings.capacity);
    return status;
}

static int32_t sys_set(const struct ktrace_request *request, uint32_t flags,
                       struct ktrace_text *messages)
{
    const size_t size = (size_t)request->input_size;

    if (request->input_size > KTRACE_MAX_SETTINGS_SIZE) {
        ktrace_print(messages, "error: the settings are longer than %u bytes\n",
                     KTRACE_MAX_SETTINGS_SIZE);
        return KTRACE_ERR_INVALID_ARGS;
    }
    char *typed = ktrace_heap.allocate(size + 1);
    const int32_t status = typed == NULL ? KTRACE_ERR_NO_MEMORY
                           : ktrace_glue.kernel->copy_in(typed, (uintptr_t)request->input, size)
                               ? sys_set_text(typed, size, flags, messages)
                               : KTRACE_ERR_INVALID_ARGS;
    ktrace_free(typed, size + 1);
    return status;
}

static int32_t sys_exchange(struct ktrace_session *session, uint32_t action, uint32_t options,
                            uintptr_t address)
{
    const struct ktrace_kernel *kernel = ktrace_glue.kernel;
    struct ktrace_request request;
    struct ktrace_text text;

    /* All is checked first, so that a bad pointer changes nothing. */
    if (!kernel->copy_in(&request, address, sizeof(request)) ||
        !kernel->copy_out(address, &request, sizeof(request)) ||
        !sys_writable(request.output, request.output_capacity)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (action == KTRACE_ACTION_SELECT) {
        return sys_select(session, options, &request);
    }
    text.size = 0;
    text.capacity =
        (size_t)(request.output_capacity < KTRACE_MAX_ANSWER_SIZE ? request.output_capacity
                                                                  : KTRACE_MAX_ANSWER_SIZE);
    if (ktrace_heap.allocate == NULL ||
        (text.data = ktrace_heap.allocate(text.capacity + 1)) == NULL) {
        return KTRACE_ERR_NO_MEMORY;
    }
    int32_t status = action == KTRACE_ACTION_SET ? sys_set(&request, options, &text)
                                                 : ktrace_query(options, &text);
    request.output_size = ktrace_text_fits(&text) ? text.size : text.capacity - (text.capacity > 0);
    if (!kernel->copy_out((uintptr_t)request.output, text.data, (size_t)request.output_size) ||
        !kernel->copy_out(address, &request, sizeof(request))) {
        status = KTRACE_ERR_INVALID_ARGS;
    }
    ktrace_free(text.data, text.capacity + 1);
    return status;
}

int32_t ktrace_sys_control(struct ktrace_session *session, uint32_t action, uint32_t options,
                           uintptr_t request)
{
    if (action == KTRACE_ACTION_START || action == KTRACE_ACTION_START_CIRCULAR) {
        return ktrace_start(options != 0 ? options : KTRACE_GRP_ALL,
                            action == KTRACE_ACTION_START ? KTRACE_ONESHOT : KTRACE_CIRCULAR);
    }
    if (action >= KTRACE_ACTION_SET && action <= KTRACE_ACTION_SELECT) {
        return sys_exchange(session, action, options, request);
    }
    if (action == KTRACE_ACTION_STOP) {
        ktrace_stop();
    } else if (action == KTRACE_ACTION_REWIND) {
        ktrace_rewind();
    } else if (action == KTRACE_ACTION_FREEZE) {
        ktrace_freeze();
        ktrace_synchronize();
    } else if (action != KTRACE_ACTION_BOOT_DONE) {
        return KTRACE_ERR_INVALID_ARGS;
    } else if (ktrace_glue.switches.dump_after_boot) {
        ktrace_dump(false);
    }
    return KTRACE_OK;
}

/* Copies the next bytes to `data`, or skips them if it is 0. Returns how many, or a status. */
static int64_t sys_read_on(struct ktrace_session *session, uintptr_t data, uint64_t size)
{
    struct ktrace_session_memory *memory = session->memory;
    const size_t most = sizeof(memory->bounce);
    uint64_t done = 0;

    for (size_t got = most; done < size && got == most; done += got) {
        got = ktrace_read(&memory->reader, memory->bounce,
                          size - done < most ? (size_t)(size - done) : most);
        session->position += got;
        if (data != 0 &&
            !ktrace_glue.kernel->copy_out(data + (uintptr_t)done, memory->bounce, got)) {
            return KTRACE_ERR_INVALID_ARGS;
        }
    }
    return (int64_t)done;
}

int64_t ktrace_sys_read(struct ktrace_session *session, uintptr_t data, uint64_t offset,
                        uint64_t size)
{
    const bool measuring = data == 0 && size == 0;

    if (!sys_writable(data, size) || (data == 0 && size != 0) ||
        (session->flags & KTRACE_READ_CONSUME &&
         (measuring || (offset != 0 && offset != session->position)))) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (offset == 0 || offset < session->position || measuring || session->memory == NULL) {
        const int32_t status = sys_begin_pass(session, session->instance, session->flags);
        if (status != KTRACE_OK) {
            return status;
        }
    }
    if (measuring) {
        return sys_read_on(session, 0, UINT64_MAX);
    }
    sys_read_on(session, 0, offset - session->position);
    return sys_read_on(session, data, size);
}

#endif
