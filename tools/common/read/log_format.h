/* Formats what KTRACE_LOG() stored, as printf would have on the target. */
#ifndef TOOLS_READ_LOG_FORMAT_H
#define TOOLS_READ_LOG_FORMAT_H

#include <stdbool.h>

#include "common/base/buffer.h"

/* Each argument in 4 or 8 bytes, and then the text of each %s. */
struct log_arguments {
    const uint8_t *at;
    const uint8_t *end;
    bool big_endian;
    uint32_t word_size;
};

/* From a conversion that is not understood or has no argument, the format is shown as it is. */
void put_log_message(struct buffer *out, const char *format, struct log_arguments arguments);

#endif
