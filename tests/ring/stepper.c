#include "stepper.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "rig.h"

#ifdef __x86_64__

#define TRAP_FLAG 0x100

static void (*volatile pending)(void);
static volatile size_t steps;
static volatile bool is_copy;

static void on_trap(int signal, siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    int status = 0;

    (void)signal;
    if (info->si_code != TRAP_TRACE) { /* the breakpoint that starts the stepping */
        *flags |= TRAP_FLAG;
        return;
    }
    if (pending == NULL) {
        *flags &= ~TRAP_FLAG;
        return;
    }
    const pid_t copy = fork();
    if (copy == 0) {
        is_copy = true;
        *flags &= ~TRAP_FLAG;
        alarm(20);
        pending();
        return;
    }
    CHECK(waitpid(copy, &status, 0) == copy && status == 0);
    steps++;
}

size_t at_every_step(void (*action)(void), void (*interruption)(void), void (*verdict)(void))
{
    const struct sigaction handler = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};

    sigaction(SIGTRAP, &handler, NULL);
    steps = 0;
    pending = interruption;
    __asm__ volatile("int3" ::: "memory");
    action();
    pending = NULL;
    if (is_copy) {
        verdict();
        _Exit(0);
    }
    CHECK(steps > 10);
    return steps;
}

#else

size_t at_every_step(void (*action)(void), void (*interruption)(void), void (*verdict)(void))
{
    (void)action, (void)interruption, (void)verdict;
    abort();
}

#endif
