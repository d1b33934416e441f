/* What KTRACE_DISABLED leaves: arguments are type-checked, but never evaluated. */
#ifndef KTRACE_DISABLED_H
#define KTRACE_DISABLED_H

#include "../config.h"

#if KTRACE_DISABLED

#undef KTRACE_COMPILED_GROUPS
#undef KTRACE_MEMORY_SIZE
#undef KTRACE_DEFINE_EVENTS
#define KTRACE_COMPILED_GROUPS 0U
#define KTRACE_MEMORY_SIZE(cpus, ring_bytes, metadata_size) 8U
#define KTRACE_DEFINE_EVENTS(LIST) \
    const struct ktrace_event_list ktrace_events = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}

#define ktrace_tracers_in_use 0U
#define ktrace_link_answer KTRACE_NULL

#define KTRACE_INSTEAD(result, call) __extension__({ 0 ? (call) : (result); })
#define ktrace_init(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_init(__VA_ARGS__))
#define ktrace_init_rings(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_init_rings(__VA_ARGS__))
#define ktrace_describe_events(...) KTRACE_INSTEAD((void)0, ktrace_describe_events(__VA_ARGS__))
#define ktrace_set_clock_rate(...) KTRACE_INSTEAD((void)0, ktrace_set_clock_rate(__VA_ARGS__))
#define ktrace_describe(...) KTRACE_INSTEAD((void)0, ktrace_describe(__VA_ARGS__))
#define ktrace_end_of_boot(...) KTRACE_INSTEAD((void)0, ktrace_end_of_boot(__VA_ARGS__))
#define ktrace_now(...) KTRACE_INSTEAD(0U, ktrace_now(__VA_ARGS__))
#define ktrace_make_name(...) KTRACE_INSTEAD((void)0, ktrace_make_name(__VA_ARGS__))
#define ktrace_set_thread(...) KTRACE_INSTEAD((void)0, ktrace_set_thread(__VA_ARGS__))
#define ktrace_switch(...) KTRACE_INSTEAD((void)0, ktrace_switch(__VA_ARGS__))
#define ktrace_thread_changed(...) KTRACE_INSTEAD((void)0, ktrace_thread_changed(__VA_ARGS__))
#define ktrace_allow_unaligned(...) KTRACE_INSTEAD((void)0, ktrace_allow_unaligned(__VA_ARGS__))
#define ktrace_recover(...) KTRACE_INSTEAD(KTRACE_ERR_NOT_FOUND, ktrace_recover(__VA_ARGS__))
#define ktrace_start(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_start(__VA_ARGS__))
#define ktrace_stop(...) KTRACE_INSTEAD((void)0, ktrace_stop(__VA_ARGS__))
#define ktrace_rewind(...) KTRACE_INSTEAD((void)0, ktrace_rewind(__VA_ARGS__))
#define ktrace_freeze(...) KTRACE_INSTEAD((void)0, ktrace_freeze(__VA_ARGS__))
#define ktrace_panic(...) KTRACE_INSTEAD((void)0, ktrace_panic(__VA_ARGS__))
#define ktrace_sample(...) KTRACE_INSTEAD(KTRACE_NEVER, ktrace_sample(__VA_ARGS__))
#define ktrace_is_sampling(...) KTRACE_INSTEAD(0, ktrace_is_sampling(__VA_ARGS__))
#define ktrace_set_profile_rate(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_set_profile_rate(__VA_ARGS__))
#define ktrace_live_root(...) KTRACE_INSTEAD(KTRACE_NULL, ktrace_live_root(__VA_ARGS__))
#define ktrace_dump_to_console(...) KTRACE_INSTEAD((void)0, ktrace_dump_to_console(__VA_ARGS__))
#define ktrace_set(...) KTRACE_INSTEAD(KTRACE_ERR_NOT_SUPPORTED, ktrace_set(__VA_ARGS__))
#define ktrace_set_at_boot(...) KTRACE_INSTEAD((void)0, ktrace_set_at_boot(__VA_ARGS__))
#define ktrace_query(...) KTRACE_INSTEAD(KTRACE_ERR_NOT_SUPPORTED, ktrace_query(__VA_ARGS__))
#define ktrace_backlog(...) KTRACE_INSTEAD(0, ktrace_backlog(__VA_ARGS__))
#define ktrace_use_heap(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_use_heap(__VA_ARGS__))
#define ktrace_use_array_as_heap(...) \
    KTRACE_INSTEAD(KTRACE_OK, ktrace_use_array_as_heap(__VA_ARGS__))
#define ktrace_use_symbols(...) KTRACE_INSTEAD((void)0, ktrace_use_symbols(__VA_ARGS__))
#define ktrace_symbol_at(...) KTRACE_INSTEAD(KTRACE_NULL, ktrace_symbol_at(__VA_ARGS__))
#define ktrace_use_inspector(...) KTRACE_INSTEAD((void)0, ktrace_use_inspector(__VA_ARGS__))
#define ktrace_use_latency_tracers(...) \
    KTRACE_INSTEAD((void)0, ktrace_use_latency_tracers(__VA_ARGS__))
#define ktrace_interrupts_masked(...) KTRACE_INSTEAD((void)0, ktrace_interrupts_masked(__VA_ARGS__))
#define ktrace_interrupts_unmasking(...) \
    KTRACE_INSTEAD((void)0, ktrace_interrupts_unmasking(__VA_ARGS__))
#define ktrace_thread_woken(...) KTRACE_INSTEAD((void)0, ktrace_thread_woken(__VA_ARGS__))
#define ktrace_thread_running(...) KTRACE_INSTEAD((void)0, ktrace_thread_running(__VA_ARGS__))
#define ktrace_read_begin(...) \
    KTRACE_INSTEAD(KTRACE_ERR_NOT_SUPPORTED, ktrace_read_begin(__VA_ARGS__))
#define ktrace_read(...) KTRACE_INSTEAD(0U, ktrace_read(__VA_ARGS__))
#define ktrace_use_patcher(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_use_patcher(__VA_ARGS__))
#define ktrace_call_stack_init(...) KTRACE_INSTEAD((void)0, ktrace_call_stack_init(__VA_ARGS__))
#define ktrace_set_call_stack(...) KTRACE_INSTEAD((void)0, ktrace_set_call_stack(__VA_ARGS__))
#define ktrace_unhook_backtrace(...) KTRACE_INSTEAD((void)0, ktrace_unhook_backtrace(__VA_ARGS__))
#define ktrace_stream_pull(...) KTRACE_INSTEAD(0U, ktrace_stream_pull(__VA_ARGS__))
#define ktrace_print(...) KTRACE_INSTEAD((void)0, ktrace_print(__VA_ARGS__))
#define ktrace_vprint(...) KTRACE_INSTEAD((void)0, ktrace_vprint(__VA_ARGS__))
#define ktrace_checksum(...) KTRACE_INSTEAD(0U, ktrace_checksum(__VA_ARGS__))
#define ktrace_frame_encode(...) KTRACE_INSTEAD((void)0, ktrace_frame_encode(__VA_ARGS__))
#define ktrace_frame_parse(...) KTRACE_INSTEAD(0, ktrace_frame_parse(__VA_ARGS__))
#define ktrace_link_serve(...) KTRACE_INSTEAD((void)0, ktrace_link_serve(__VA_ARGS__))

#endif
#endif
