/* What the calls of kernel.h share. */
#ifndef KTRACE_GLUE_H
#define KTRACE_GLUE_H

#include "../core/state.h"
#include "options.h"

struct ktrace_glue {
    const struct ktrace_kernel *kernel;
    struct ktrace_switches switches;
    bool applied; /* the boot's options */
    bool booted;
};

extern struct ktrace_glue ktrace_glue;

/* console.c. Each prints one line, and a warning of the boot goes in the trace too. */
void ktrace_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says each line, and empties the text. */
void ktrace_say_messages(struct ktrace_text *messages);

/* boot.c. For a kernel that translates options from more sources than a command line. */
void ktrace_apply_boot_settings(uint32_t cpus, const char *settings, size_t size,
                                struct ktrace_text *messages);

/* backtrace.c. From the caller of the library on. 0 on a kernel that cannot. */
size_t ktrace_backtrace(uintptr_t *addresses, size_t capacity);
/* For samples: kernel frames, then those of the program. Only with a pack that can walk frames. */
size_t ktrace_interrupted_callers(uintptr_t frame, uintptr_t *addresses, size_t capacity);

#endif
