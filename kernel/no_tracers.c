/* Until the library has its function and latency tracers. */
#include "events.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
uint32_t ktrace_tracers_in_use;
void ktrace_use_latency_tracers(void)
{
}
void ktrace_interrupts_masked(uintptr_t w)
{
}
void ktrace_interrupts_unmasking(uintptr_t w)
{
}
void ktrace_thread_woken(struct ktrace_wakeup *w)
{
}
void ktrace_thread_running(struct ktrace_wakeup *w)
{
}
int32_t ktrace_use_patcher(const struct ktrace_patcher *p)
{
    return 0;
}
void ktrace_call_stack_init(struct ktrace_call_stack *s, struct ktrace_call *c, size_t n)
{
}
void ktrace_set_call_stack(struct ktrace_call_stack *s)
{
}
void ktrace_unhook_backtrace(uintptr_t *a, size_t c)
{
}
void ktrace_on_function(uintptr_t f, uintptr_t *r, const uintptr_t *g)
{
}
void ktrace_on_graph(uintptr_t f, uintptr_t *r, const uintptr_t *g)
{
}
void ktrace_on_entry(uintptr_t f, uintptr_t *r, const uintptr_t *g)
{
}
uintptr_t ktrace_on_return(uintptr_t r)
{
    return 0;
}
