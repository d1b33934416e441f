ENTRY(program_start)

PHDRS {
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = 0x400000;
    .text : { *(.text .text.* .rodata .rodata.* .got .got.plt) } :text
    . = ALIGN(4096);
    .data : { *(.data .data.*) LONG(0) } :data
    .bss : { *(.bss .bss.* COMMON) } :data
    /DISCARD/ : { *(.comment .eh_frame .note.*) }
}
