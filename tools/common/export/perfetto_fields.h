/* The field numbers of Perfetto's messages, and the types of a track event. */
#ifndef TOOLS_EXPORT_PERFETTO_FIELDS_H
#define TOOLS_EXPORT_PERFETTO_FIELDS_H

enum {
    TRACE_PACKET = 1
};
enum {
    PACKET_FTRACE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_SYSTEM = 45,
    PACKET_TRACK = 60
};
enum {
    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ANNOTATION = 3,
    INTERNED_ID = 1,
    INTERNED_NAME = 2
};
enum {
    SYSTEM_UTSNAME = 1,
    SYSTEM_CPUS = 8,
    UTSNAME_SYSTEM = 1,
    UTSNAME_MACHINE = 4
};
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum {
    THREAD_PID = 1,
    THREAD_TID = 2
};
enum {
    TREE_PROCESS = 1,
    TREE_THREAD = 2,
    TREE_ID = 1,
    TREE_NAME = 2,
    TREE_CMDLINE = 3,
    TREE_TGID = 3
};
enum {
    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_COUNTER = 30,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48
};
enum {
    ANNOTATION_NAME_ID = 1,
    ANNOTATION_UNSIGNED = 3,
    ANNOTATION_SIGNED = 4,
    ANNOTATION_STRING = 6,
    ANNOTATION_POINTER = 7,
    ANNOTATION_NAME = 10
};
enum {
    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2
};
enum {
    FTRACE_TIME = 1,
    FTRACE_TID = 2,
    FTRACE_SWITCH = 4,
    FTRACE_IDLE = 13,
    FTRACE_WAKEUP = 17,
    FTRACE_WAKING = 20
};
enum {
    SWITCH_PREVIOUS_NAME = 1,
    SWITCH_PREVIOUS = 2,
    SWITCH_PREVIOUS_PRIORITY = 3,
    SWITCH_STATE = 4,
    SWITCH_NEXT_NAME = 5,
    SWITCH_NEXT = 6,
    SWITCH_NEXT_PRIORITY = 7
};
enum {
    WAKE_NAME = 1,
    WAKE_TID = 2,
    WAKE_SUCCESS = 4,
    WAKE_CPU = 5
};
enum {
    IDLE_STATE = 1,
    IDLE_CPU = 2
};

enum event_type {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3,
    COUNTER = 4
};

#endif
