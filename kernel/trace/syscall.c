/* ktrace_control, ktrace_read and ktrace_write. */
#include "trace.h"

#include "kernel/boot.h"
#include "kernel/page.h"
#include "kernel/string.h"
#include "kernel/syscall.h"
#include "kernel/vm.h"

/* How long after a consuming read the busy CPUs watch for rings that fill. */
#define WATCH_MILLISECONDS 2000

/* Each handle has a reader of its own. */
struct tracer {
    struct object object;
    struct ktrace_reader *reader; /* made on first use */
    uint64_t position;
    uint32_t flags;
    char instance[KTRACE_INSTANCE_NAME_SIZE];
};

struct mutex trace_mutex = {.name = "ktrace"};

/* Under the scheduler's lock. */
static struct queue backlog_waiters;
static bool backlog;

/* Under trace_mutex. */
static uint8_t bounce[16384];

static void tracer_destroy(struct object *object)
{
    struct tracer *tracer = (struct tracer *)object;

    kfree(tracer->reader, sizeof(*tracer->reader));
    kfree(tracer, sizeof(*tracer));
}

static struct object *tracer_create(void)
{
    return object_create(&tracer_type, sizeof(struct tracer));
}

const struct object_type tracer_type = {.destroy = tracer_destroy, .clone = tracer_create};

enum status trace_check_right(uint64_t handle)
{
    struct object *tracer = NULL;
    const enum status status = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (status == OK) {
        object_release(tracer);
    }
    return status;
}

static bool wake_for_backlog(void)
{
    if (!ktrace_backlog()) {
        return false;
    }
    backlog = true;
    sched_wake_all(&backlog_waiters);
    return true;
}

static enum status wait_for_backlog(void)
{
    const uintptr_t saved = sched_lock();

    while (!backlog && sched_wait(&backlog_waiters, KTRACE_ASLEEP, NEVER)) {
    }
    const enum status status = backlog ? OK : ERR_CANCELED;
    backlog = false;
    sched_unlock(saved);
    return status;
}

static int32_t begin_pass(struct tracer *tracer, const char *instance, uint32_t flags)
{
    struct ktrace_root *root =
        flags & KTRACE_READ_PREVIOUS ? trace_previous_root() : ktrace_live_root();

    if (root == NULL) {
        return ERR_NOT_FOUND;
    }
    if (tracer->reader == NULL && (tracer->reader = kmalloc(sizeof(*tracer->reader))) == NULL) {
        return ERR_NO_MEMORY;
    }
    tracer->position = 0;
    return ktrace_read_begin(tracer->reader, root, instance, flags);
}

static int32_t select_for_reads(struct tracer *tracer, uint32_t flags,
                                const struct ktrace_request *request)
{
    char instance[KTRACE_INSTANCE_NAME_SIZE] = "";

    if ((flags & ~(uint32_t)KTRACE_READ_ALL_FLAGS) != 0 ||
        (flags & KTRACE_READ_PREVIOUS && flags & KTRACE_READ_CONSUME) ||
        !copy_string_from_user(instance, sizeof(instance), request->input, request->input_size)) {
        return ERR_INVALID_ARGS;
    }
    const int32_t status = begin_pass(tracer, instance, flags);
    if (status == OK) {
        tracer->flags = flags;
        memcpy(tracer->instance, instance, sizeof(instance));
    }
    return status;
}

/* Boot options' names work here too, so the text is translated first. */
static int32_t apply_settings(const struct ktrace_request *request, uint32_t flags,
                              struct ktrace_text *messages)
{
    if (request->input_size > MAX_SETTINGS_SIZE) {
        ktrace_print(messages, "error: the settings are longer than %u bytes\n", MAX_SETTINGS_SIZE);
        return ERR_INVALID_ARGS;
    }
    const size_t pages = pages_for(2 * MAX_SETTINGS_SIZE);
    char *typed = page_alloc(pages);
    int32_t status = typed != NULL ? ERR_INVALID_ARGS : ERR_NO_MEMORY;

    if (typed != NULL && copy_from_user(typed, request->input, request->input_size)) {
        struct ktrace_switches switches = boot_options.switches;
        struct ktrace_options options = {{typed + MAX_SETTINGS_SIZE, 0, MAX_SETTINGS_SIZE},
                                         .switches = &switches};
        ktrace_translate_lines(&options, typed, request->input_size);
        /* A result that did not fit is past the library's limit too, and it says so. */
        status = ktrace_set(options.settings.data, options.settings.size, flags, messages);
        if (status == KTRACE_OK && !(flags & KTRACE_SET_CHECK)) {
            boot_options.switches = switches;
        }
    }
    if (typed != NULL) {
        page_free(typed, pages);
    }
    return status;
}

static int32_t exchange_text(struct tracer *tracer, uint64_t action, uint32_t options,
                             uintptr_t user_request)
{
    struct ktrace_request request;

    /* All is checked first, so that a bad pointer changes nothing. */
    if (!user_range_writable(user_request, sizeof(request)) ||
        !copy_from_user(&request, user_request, sizeof(request)) ||
        !user_range_writable(request.output, request.output_capacity)) {
        return ERR_INVALID_ARGS;
    }
    if (action == KTRACE_ACTION_SELECT) {
        return select_for_reads(tracer, options, &request);
    }
    struct ktrace_text text = {page_alloc(pages_for(MAX_ANSWER_SIZE)), 0, MAX_ANSWER_SIZE};
    if (text.data == NULL) {
        return ERR_NO_MEMORY;
    }
    text.capacity =
        request.output_capacity < text.capacity ? request.output_capacity : text.capacity;
    int32_t status = action == KTRACE_ACTION_SET ? apply_settings(&request, options, &text)
                                                 : ktrace_query(options, &text);
    request.output_size = ktrace_text_fits(&text) ? text.size : text.capacity - (text.capacity > 0);
    if (!copy_to_user(request.output, text.data, request.output_size) ||
        !copy_to_user(user_request, &request, sizeof(request))) {
        status = ERR_INVALID_ARGS;
    }
    page_free(text.data, pages_for(MAX_ANSWER_SIZE));
    return status;
}

static int32_t control(struct tracer *tracer, uint64_t action, uint32_t options, uintptr_t pointer)
{
    switch (action) {
    case KTRACE_ACTION_START:
    case KTRACE_ACTION_START_CIRCULAR:
        return ktrace_start(options != 0 ? options : KTRACE_GRP_ALL,
                            action == KTRACE_ACTION_START ? KTRACE_ONESHOT : KTRACE_CIRCULAR);
    case KTRACE_ACTION_STOP:
        ktrace_stop();
        return OK;
    case KTRACE_ACTION_REWIND:
        ktrace_rewind();
        return OK;
    case KTRACE_ACTION_SET:
    case KTRACE_ACTION_QUERY:
    case KTRACE_ACTION_SELECT:
        return exchange_text(tracer, action, options, pointer);
    case KTRACE_ACTION_FREEZE:
        ktrace_freeze();
        trace_synchronize();
        return OK;
    case KTRACE_ACTION_BOOT_DONE:
        if (boot_options.switches.dump_after_boot) {
            trace_dump();
        }
        return OK;
    default:
        return ERR_INVALID_ARGS;
    }
}

SYSCALL(ktrace_control, handle, action, options, pointer)
{
    struct object *tracer = NULL;
    int32_t status = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (status != OK) {
        return status;
    }
    if (options > UINT32_MAX) {
        status = ERR_INVALID_ARGS;
    } else if (action == KTRACE_ACTION_WAIT) {
        status = wait_for_backlog();
    } else {
        mutex_lock(&trace_mutex);
        status = control((struct tracer *)tracer, action, (uint32_t)options, pointer);
        mutex_unlock(&trace_mutex);
    }
    object_release(tracer);
    return status;
}

/* Copies the next bytes to `data`, or skips them if it is 0. Returns how much, or an enum status.
 */
static int64_t read_on(struct tracer *tracer, uintptr_t data, uint64_t size)
{
    uint64_t done = 0;

    for (size_t got = sizeof(bounce); done < size && got == sizeof(bounce); done += got) {
        got = ktrace_read(tracer->reader, bounce,
                          size - done < sizeof(bounce) ? size - done : sizeof(bounce));
        tracer->position += got;
        if (data != 0 && !copy_to_user(data + done, bounce, got)) {
            return ERR_INVALID_ARGS;
        }
    }
    return (int64_t)done;
}

static int64_t read_at(struct tracer *tracer, uintptr_t data, uint64_t offset, uint64_t size)
{
    const bool consuming = tracer->flags & KTRACE_READ_CONSUME;
    const bool measuring = data == 0 && size == 0;

    if (consuming && (measuring || (offset != 0 && offset != tracer->position))) {
        return ERR_INVALID_ARGS;
    }
    if (offset == 0 || offset < tracer->position || measuring || tracer->reader == NULL) {
        const int32_t status = begin_pass(tracer, tracer->instance, tracer->flags);
        if (status != OK) {
            return status;
        }
    }
    if (measuring) {
        return read_on(tracer, 0, UINT64_MAX);
    }
    if (consuming) {
        sched_keep_ticking(deadline_after(WATCH_MILLISECONDS), wake_for_backlog);
    }
    read_on(tracer, 0, offset - tracer->position);
    return read_on(tracer, data, size);
}

SYSCALL(ktrace_read, handle, data, offset, size, actual)
{
    struct object *tracer = NULL;
    int64_t result = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (result != OK) {
        return result;
    }
    result = ERR_INVALID_ARGS;
    if (user_range_writable(data, size) && user_range_writable(actual, sizeof(result))) {
        mutex_lock(&trace_mutex);
        result = read_at((struct tracer *)tracer, data, offset, size);
        mutex_unlock(&trace_mutex);
    }
    object_release(tracer);
    if (result < 0) {
        return result;
    }
    return copy_to_user(actual, &result, sizeof(result)) ? OK : ERR_INVALID_ARGS;
}

SYSCALL(ktrace_write, kind, user_name, size, value)
{
    char name[MAX_EVENT_NAME + 1];

    if (!copy_string_from_user(name, sizeof(name), user_name, size)) {
        return ERR_INVALID_ARGS;
    }
    switch (kind) {
    case KTRACE_USER_BEGIN:
        KTRACE(begin, name, (int64_t)value);
        return OK;
    case KTRACE_USER_END:
        KTRACE(end, name, (int64_t)value);
        return OK;
    case KTRACE_USER_MARK:
        KTRACE(mark, name, (int64_t)value);
        return OK;
    case KTRACE_USER_COUNTER:
        KTRACE(counter, name, (int64_t)value);
        return OK;
    default:
        return ERR_INVALID_ARGS;
    }
}
