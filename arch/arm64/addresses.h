/* For C, assembly and the linker script. */
#ifndef ARCH_ADDRESSES_H
#define ARCH_ADDRESSES_H

#define RAM_START 0x40000000
#define KERNEL_PHYSICAL 0x40200000
#define KERNEL_OFFSET 0xffff800000000000 /* the kernel lies within the direct map */
#define ALIAS_PAGE 511 /* of the kernel's page table: where text is written through */

/* Bits of a translation table entry. */
#define ARM_TABLE 0x3
#define ARM_PAGE 0x707         /* normal memory, shared, accessed */
#define ARM_MEMORY_BLOCK 0x705 /* the same for a block */
#define ARM_DEVICE_BLOCK 0x401
#define ARM_USER 0x840 /* and not global */
#define ARM_READ_ONLY 0x80
#define ARM_KERNEL_NO_EXECUTE 0x20000000000000
#define ARM_USER_NO_EXECUTE 0x40000000000000
#define ARM_NO_EXECUTE 0x60000000000000

#endif
