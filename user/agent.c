/* Serves the link (docs/link.md) by syscalls. Its argument is how many of the boot's programs
 * failed. */
#include "ktrace/include/link.h"
#include "lib/user.h"

#define CHANNELS 64U
#define MAX_JOBS 16U
#define KEPT_JOBS 64U /* the results of this many are remembered */
#define JOB_RUNNING (-1)

struct reader {
    int64_t handle;
    uint64_t position;
    bool reading;
};

struct job {
    int32_t number;
    int64_t status;
    struct user_thread waiter;
    int64_t process;
};

static struct reader readers[CHANNELS];
static struct job jobs[KEPT_JOBS];
static int32_t last_job;
static uint64_t failed_programs;

static void send(const uint8_t *header, const void *payload, size_t size)
{
    SYSCALL(link_write, HANDLE_TRACER, header, payload, size);
}

static int64_t notify(enum ktrace_notice notice)
{
    const struct ktrace_frame frame = {
        .version = KTRACE_LINK_VERSION, .type = KTRACE_FRAME_NOTICE, .argument = notice};
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    ktrace_frame_encode(&frame, header);
    return SYSCALL(link_write, HANDLE_TRACER, header, NULL, 0);
}

static void watch_rings(uint64_t unused)
{
    (void)unused;
    while (SYSCALL(ktrace_control, HANDLE_TRACER, KTRACE_ACTION_WAIT) == OK) {
        notify(KTRACE_NOTICE_ACTIVITY);
    }
}

static void watch_job(uint64_t index)
{
    __atomic_store_n(&jobs[index].status, finish(jobs[index].process), __ATOMIC_RELEASE);
    notify(KTRACE_NOTICE_ACTIVITY);
}

static bool job_running(const struct job *job)
{
    return __atomic_load_n(&job->status, __ATOMIC_ACQUIRE) == JOB_RUNNING;
}

/* Joins the waiters of jobs that ended. Returns the oldest free place, or NULL if too many run. */
static struct job *free_job(void)
{
    struct job *oldest = NULL;
    uint32_t running = 0;

    for (struct job *job = jobs; job < jobs + KEPT_JOBS; job++) {
        if (job_running(job)) {
            running++;
            continue;
        }
        if (job->waiter.run != NULL) {
            thread_join(&job->waiter);
            job->waiter.run = NULL;
        }
        oldest = oldest == NULL || job->number < oldest->number ? job : oldest;
    }
    return running < MAX_JOBS ? oldest : NULL;
}

static int32_t start_job(struct ktrace_text *reply, const struct ktrace_frame *request)
{
    const char *line = (const char *)request->payload;
    const bool checking = request->argument & KTRACE_RUN_CHECK;
    struct job *job = free_job();

    if (job == NULL) {
        ktrace_print(reply, "%u programs are running already", MAX_JOBS);
        return ERR_BAD_STATE;
    }
    const int64_t process = spawn_line(line, request->length, checking ? SPAWN_CHECK : 0);
    if (process < 0) {
        ktrace_print(reply, "'%.*s': %s", (int)request->length, line,
                     process == ERR_NOT_FOUND ? "there is no such program"
                                              : "it cannot be started");
        return (int32_t)process;
    }
    if (checking) {
        return OK;
    }
    *job =
        (struct job){++last_job, JOB_RUNNING, {watch_job, (uint64_t)(job - jobs), 0, 0}, process};
    if (thread_start(&job->waiter, "agent/job", ANY_CPU) != OK) {
        job->waiter.run = NULL;
        watch_job(job->waiter.argument);
    }
    return job->number;
}

static int32_t report_job(struct ktrace_text *reply, int32_t number)
{
    for (const struct job *job = jobs; number > 0 && job < jobs + KEPT_JOBS; job++) {
        if (job->number == number && job_running(job)) {
            return 1;
        }
        if (job->number == number) {
            ktrace_print(reply, "%d", (int)job->status);
            return OK;
        }
    }
    ktrace_print(reply, "there is no job %d", (int)number);
    return ERR_NOT_FOUND;
}

static int32_t control(int64_t handle, enum ktrace_action action, struct ktrace_text *reply,
                       const struct ktrace_frame *frame)
{
    struct ktrace_request request = {(uintptr_t)frame->payload, frame->length,
                                     (uintptr_t)reply->data, reply->capacity, 0};
    const int64_t status =
        SYSCALL(ktrace_control, handle, action, (uint32_t)frame->argument, &request);

    reply->size = request.output_size;
    return (int32_t)status;
}

static int32_t begin_read(struct reader *reader, struct ktrace_text *reply,
                          const struct ktrace_frame *request)
{
    if (reader->handle <= 0) {
        reader->handle = SYSCALL(handle_duplicate, HANDLE_TRACER, RIGHT_TRACE);
    }
    const int32_t status = control(reader->handle, KTRACE_ACTION_SELECT, reply, request);
    reader->position = 0;
    reader->reading = status == OK;
    if (status == ERR_NOT_FOUND && request->argument & KTRACE_READ_PREVIOUS &&
        request->length == 0) {
        ktrace_print(reply, "there is no trace of a previous boot");
    } else if (status != OK && request->length > 0) {
        ktrace_print(reply, "no instance '%.*s' with a buffer", (int)request->length,
                     (const char *)request->payload);
    }
    return status;
}

static int32_t read_on(struct reader *reader, struct ktrace_text *reply, uint32_t wanted)
{
    if (!reader->reading || wanted == 0) {
        ktrace_print(reply, "a read must be begun, and ask for some bytes");
        return ERR_BAD_STATE;
    }
    const int64_t status =
        SYSCALL(ktrace_read, reader->handle, reply->data, reader->position,
                wanted < reply->capacity ? wanted : reply->capacity, &reply->size);
    reader->position += reply->size;
    return (int32_t)status;
}

static int32_t answer(struct ktrace_link *link, const struct ktrace_frame *request)
{
    struct ktrace_text *reply = &link->reply;

    if (request->channel >= CHANNELS) {
        ktrace_print(reply, "there is no channel %u", request->channel);
        return ERR_INVALID_ARGS;
    }
    switch (request->type) {
    case KTRACE_FRAME_HELLO:
        ktrace_print(
            reply, "channels %u\nnotices 1\nboot_id %u\nfailed %u\nholds 1\nchecks_programs 1\n",
            CHANNELS, (unsigned)SYSCALL(system_info, SYSTEM_BOOT_ID), (unsigned)failed_programs);
        return OK;
    case KTRACE_FRAME_SET:
        return control(HANDLE_TRACER, KTRACE_ACTION_SET, reply, request);
    case KTRACE_FRAME_QUERY:
        return control(HANDLE_TRACER, KTRACE_ACTION_QUERY, reply, request);
    case KTRACE_FRAME_READ_BEGIN:
        return begin_read(&readers[request->channel], reply, request);
    case KTRACE_FRAME_READ:
        return read_on(&readers[request->channel], reply, (uint32_t)request->argument);
    case KTRACE_FRAME_RUN:
        return start_job(reply, request);
    case KTRACE_FRAME_JOB:
        return report_job(reply, request->argument);
    case KTRACE_FRAME_POWEROFF:
        *(bool *)link->context = true;
        return OK;
    default:
        ktrace_print(reply, "this target does not take that request");
        return ERR_NOT_SUPPORTED;
    }
}

int32_t program_main(size_t count, const char *const *words)
{
    static uint8_t request[MAX_SETTINGS_SIZE];
    static char reply[MAX_ANSWER_SIZE];
    static uint8_t received[16384];
    static struct user_thread watcher = {.run = watch_rings};
    bool powering_off = false;
    struct ktrace_link link = {
        .parser = {.buffer = request, .capacity = sizeof(request)},
        .reply = {reply, 0, sizeof(reply)},
        .answer = answer,
        .context = &powering_off,
        .send = send,
    };

    failed_programs = count_argument(count, words, "agent FAILED");
    if (notify(KTRACE_NOTICE_READY) == ERR_NOT_SUPPORTED) {
        print("there is no link to a host");
        return 0;
    }
    require(thread_start(&watcher, "agent/watch", ANY_CPU), "starting a thread");
    while (!powering_off) {
        const int64_t size = SYSCALL(link_read, HANDLE_TRACER, received, sizeof(received));
        ktrace_link_serve(&link, received, (size_t)require(size, "link_read"));
    }
    return (int32_t)SYSCALL(system_stop, HANDLE_TRACER, STOP_POWER_OFF);
}
