/*
 * Walks the chain of frame pointers. It reads nothing outside the running stack, but by the
 * kernel's safe `read`.
 */
#include "glue.h"

#if KTRACE_SETTINGS && defined(KTRACE_ARCH_FRAME_OFFSET)

/* The most frames that the library's static functions put between two that are named ktrace_*. */
#define BACKTRACE_UNNAMED 6U

struct backtrace_walk {
    uintptr_t frame;
    uintptr_t floor;
    uintptr_t top;
};

static void backtrace_begin(struct backtrace_walk *walk, uintptr_t frame)
{
    const struct ktrace_kernel *kernel = ktrace_glue.kernel;

    walk->frame = frame;
    walk->floor = (uintptr_t)__builtin_frame_address(0) - 2 * sizeof(uintptr_t);
    walk->top =
        kernel != NULL && kernel->stack_top != NULL ? kernel->stack_top((uintptr_t)walk) : 0;
}

/* The next return address, or 0 at the end. */
static uintptr_t backtrace_step(struct backtrace_walk *walk)
{
    const uintptr_t at = walk->frame + (uintptr_t)KTRACE_ARCH_FRAME_OFFSET * sizeof(uintptr_t);
    const uintptr_t *saved = (const uintptr_t *)at;

    if (at < walk->floor || at >= walk->top || walk->top - at < 2 * sizeof(uintptr_t) ||
        at % sizeof(uintptr_t) != 0) {
        return 0;
    }
    walk->floor = (uintptr_t)(saved + 2);
    walk->frame = saved[0];
    return KTRACE_ARCH_RETURN_ADDRESS(saved[1]);
}

/* A 64-bit kernel in the upper half of the address space has its programs in the lower. */
static bool backtrace_has_upper_half(void)
{
    return sizeof(uintptr_t) == 8 && (intptr_t)backtrace_step < 0;
}

size_t ktrace_walk_frames(uintptr_t frame, uintptr_t *addresses, size_t capacity)
{
    struct backtrace_walk walk;
    size_t count = 0;

    backtrace_begin(&walk, frame);
    while (count < capacity && (addresses[count] = backtrace_step(&walk)) != 0) {
        count++;
    }
    /* The frame of the kernel's entry returns to a program, which has no symbols here. */
    count -= count > 0 && backtrace_has_upper_half() && (intptr_t)addresses[count - 1] >= 0;
    if (KTRACE_FUNCTIONS) {
        ktrace_unhook_backtrace(addresses, count);
    }
    return count;
}

/* Goes on in the program, where the chain leaves the kernel's stack. */
static size_t backtrace_user(uintptr_t frame, uintptr_t *addresses, size_t capacity)
{
    bool (*const read)(void *, uintptr_t, size_t) = ktrace_glue.kernel->read;
    uintptr_t saved[2];
    size_t count = 0;

    for (uintptr_t floor = 1; read != NULL && count < capacity && frame >= floor;
         frame = saved[0]) {
        const uintptr_t at = frame + (uintptr_t)KTRACE_ARCH_FRAME_OFFSET * sizeof(uintptr_t);

        /* A program sets its own frame pointer, and must not lead this into the kernel. */
        if ((backtrace_has_upper_half() && (intptr_t)at < 0) || at % sizeof(uintptr_t) != 0 ||
            !read(saved, at, sizeof(saved)) || saved[1] == 0) {
            break;
        }
        addresses[count++] = KTRACE_ARCH_RETURN_ADDRESS(saved[1]);
        floor = frame + 1;
    }
    return count;
}

__attribute__((noinline)) size_t ktrace_interrupted_callers(uintptr_t frame, uintptr_t *addresses,
                                                            size_t capacity)
{
    const struct ktrace_kernel *kernel = ktrace_glue.kernel;
    struct backtrace_walk walk;
    size_t own = 0;

    /* The graph tracer may have hooked the handler's returns too, and unhooking goes in order. */
    backtrace_begin(&walk, (uintptr_t)__builtin_frame_address(0));
    while (KTRACE_FUNCTIONS && own < capacity && walk.frame != frame &&
           (addresses[own] = backtrace_step(&walk)) != 0) {
        own++;
    }
    /* The handler may run on a stack of its own. */
    if (walk.frame != frame || !KTRACE_FUNCTIONS) {
        const uintptr_t at = frame + (uintptr_t)KTRACE_ARCH_FRAME_OFFSET * sizeof(uintptr_t);

        walk.frame = frame;
        walk.floor = at;
        walk.top = kernel->stack_top != NULL ? kernel->stack_top(at) : 0;
    }
    size_t count = own;
    while (count < capacity && (addresses[count] = backtrace_step(&walk)) != 0) {
        /* A leaf that GCC built for RISC-V has the next frame in place of a return address. */
        if (count == own && addresses[count] > walk.floor && addresses[count] <= walk.top) {
            walk.frame = addresses[count];
        } else {
            count++;
        }
    }
    if (KTRACE_FUNCTIONS) {
        ktrace_unhook_backtrace(addresses, count);
    }
    count -= own;
    for (size_t i = 0; i < count; i++) {
        KTRACE_STORE(addresses[i], addresses[own + i]);
    }
    return count + (count + own < capacity
                        ? backtrace_user(walk.frame, addresses + count, capacity - count)
                        : 0);
}

/* A hooked return address is the first of its trampoline, and belongs to the kernel's frames. */
static bool backtrace_in_library(uintptr_t address)
{
    const struct ktrace_symbol *symbol = ktrace_symbol_at(address);
    struct ktrace_span name;

    ktrace_span_of(&name, symbol != NULL && symbol->address != address ? symbol->name : "");
    return ktrace_take(&name, "ktrace_");
}

__attribute__((noinline)) size_t ktrace_backtrace(uintptr_t *addresses, size_t capacity)
{
    uintptr_t first = (uintptr_t)__builtin_frame_address(0);
    struct backtrace_walk walk;
    uintptr_t address = 0;

    backtrace_begin(&walk, first);
    for (uint32_t left = BACKTRACE_UNNAMED; left-- > 0 && (address = backtrace_step(&walk)) != 0;) {
        if (backtrace_in_library(address)) {
            first = walk.frame;
            left = BACKTRACE_UNNAMED;
        }
    }
    const size_t count = ktrace_walk_frames(first, addresses, capacity);
    KTRACE_COMPILER_FENCE(); /* a tail call would give up the frame that `first` may point at */
    return count;
}

#elif KTRACE_SETTINGS

/* NOLINTNEXTLINE(readability-non-const-parameter): as on the other targets */
size_t ktrace_backtrace(uintptr_t *addresses, size_t capacity)
{
    (void)addresses;
    (void)capacity;
    return 0;
}

#endif
