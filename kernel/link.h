/* The byte stream to the host: port 1 of a virtio serial device, set up on first use. */
#ifndef KERNEL_LINK_H
#define KERNEL_LINK_H

#include "abi.h"

/* For the architectures: whether the virtio-mmio transport at this physical address is one. */
bool link_probe(uint64_t address);
void link_interrupt(void);

/* These take user addresses. Reading waits for at least one byte, and returns how many. */
int64_t link_read(uintptr_t data, size_t capacity);
enum status link_write(uintptr_t header, uintptr_t payload, size_t size);

#endif
