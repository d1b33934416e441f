/* The search for an image in any input: RAM in each of its forms, a console log or a stream. */
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "common/image/input.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int input = memfd_create("input", MFD_CLOEXEC);
    struct notes notes = {0};

    spool_append(input, data, size);
    const int image = image_of_input(input, "input", &notes);
    if (image >= 0) {
        close(image);
    }
    notes_clear(&notes);
    close(input);
    return 0;
}
