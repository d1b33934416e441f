/* Preprocessed with the architecture's addresses.h. */
#include "addresses.h"

ENTRY(physical_entry)

PHDRS {
    text PT_LOAD FLAGS(5);
    rodata PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
    symbols PT_LOAD FLAGS(4);
    note PT_NOTE FLAGS(4);
}

SECTIONS {
    . = KERNEL_OFFSET + KERNEL_PHYSICAL;
    kernel_start = .;
    .text : AT(KERNEL_PHYSICAL) {
        KEEP(*(.text.entry))
        *.untraced.o(.text .text.*)
        *.tracer.o(.text .text.*)
        tracer_text_end = .;
        *(.text .text.*)
        . = ALIGN(4096);
    } :text
    text_end = .;

    .note : AT(ADDR(.note) - KERNEL_OFFSET) { KEEP(*(.note.Xen)) } :rodata :note
    .rodata : AT(ADDR(.rodata) - KERNEL_OFFSET) { *(EXCLUDE_FILE(*symbols.o) .rodata EXCLUDE_FILE(*symbols.o) .rodata.* .got .got.plt) } :rodata
    . = ALIGN(4096);
    rodata_end = .;

    /* The zeroed data is in the file too, so that no boot spends time on it before its first event. */
    .data : AT(ADDR(.data) - KERNEL_OFFSET) { *(.data .data.* .bss .bss.* COMMON) } :data
    .sites ALIGN(8) : AT(ADDR(.sites) - KERNEL_OFFSET) {
        __start___patchable_function_entries = .;
        KEEP(*(__patchable_function_entries))
        __stop___patchable_function_entries = .;
    } :data

    /* Last, so that adding the symbols moves none of them. */
    .symbols ALIGN(8) : AT(ADDR(.symbols) - KERNEL_OFFSET) { KEEP(*(.rodata.ktrace_symbols)) } :symbols
    kernel_end = .;

    /DISCARD/ : { *(.comment .eh_frame .note.*) }
}

physical_entry = kernel_entry - KERNEL_OFFSET;
ASSERT(kernel_end - kernel_start <= ALIAS_PAGE * 4096, "the kernel has outgrown its space")
