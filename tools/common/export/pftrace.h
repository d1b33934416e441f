/* What the files of the Perfetto export share. */
#ifndef TOOLS_EXPORT_PFTRACE_H
#define TOOLS_EXPORT_PFTRACE_H

#include "common/analysis/call_tree.h"
#include "perfetto_fields.h"
#include "protobuf.h"
#include "tracks.h"

#define SEQUENCE 1U

struct pftrace {
    struct timeline timeline; /* a thread's `marks` say whether anything was written of it */
    struct buffer *out;
    struct buffer scratch;
    struct interned *interned; /* by schema */
    uint64_t interned_count;
    struct tracks tracks;
    TEXT_MAP(struct counter_track) counters;
    struct switcher switcher;
    struct call_tree samples;
    size_t frames_written;
};

static inline size_t open_packet(struct buffer *out)
{
    const size_t packet = proto_open(out, TRACE_PACKET);

    proto_number(out, PACKET_SEQUENCE, SEQUENCE);
    return packet;
}

static inline void put_interned(struct buffer *out, uint32_t table, uint64_t id, const char *name)
{
    const size_t entry = proto_open(out, table);

    proto_number(out, INTERNED_ID, id);
    proto_text(out, INTERNED_NAME, name);
    proto_close(out, entry);
}

/* In pftrace_kernel.c. The first three take the writer as their context. */
void pftrace_run(void *context, const struct run *run);
void pftrace_switch(void *context, const struct handover *handover);
void pftrace_set_aside(void *context, struct thread *thread, uint64_t time, bool blocked);
void pftrace_wake(struct pftrace *writer, const struct point *point);
void pftrace_sample(struct pftrace *writer, const struct point *point);
void pftrace_flag_loss(struct buffer *out, uint32_t cpu);

#endif
