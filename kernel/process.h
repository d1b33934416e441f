/* Processes: an address space, handles and threads. */
#ifndef KERNEL_PROCESS_H
#define KERNEL_PROCESS_H

#include "handle.h"
#include "sched.h"
#include "task.h"
#include "vm.h"

struct process {
    struct address_space *space;
    struct handle_table handles;
    struct task *task;
    const struct program *program;
    char *arguments; /* until the first thread has put them on its stack */
    size_t arguments_size;

    /* Under the scheduler's lock. */
    struct thread *threads;
    uint32_t thread_count;
    bool dying;
};

/* The ELF files inside the kernel. The list ends with a NULL name. */
struct program {
    const char *name;
    const uint8_t *file;
    uint64_t size;
};

extern const struct program programs[];
const struct program *find_program(const char *name);

/* elf.c. Returns the entry point, or an enum status. */
int64_t elf_load(struct address_space *space, const struct program *program);

/* `arguments` are the program's name and its arguments, each ended by a zero byte. */
enum status process_prepare_init(const char *arguments, size_t size, struct object *tracer);
_Noreturn void process_enter(void);

/* These two return a handle to wait on, or an enum status. */
int64_t process_spawn(const char *arguments, size_t size, uint64_t tracer, uint64_t peer,
                      enum priority priority);
int64_t process_add_thread(uintptr_t entry, uintptr_t stack, uintptr_t argument, const char *name,
                           uint32_t cpu);

_Noreturn void process_exit(uint8_t status);
_Noreturn void process_crash(const char *what, uint64_t code, uintptr_t pc);
_Noreturn void process_exit_thread(void);

#endif
