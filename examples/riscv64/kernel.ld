ENTRY(start)

SECTIONS {
    . = 0x80200000;
    .text : { *(.text.start) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data ALIGN(4096) : { *(.data .data.* .sdata .sdata.*) }
    .bss ALIGN(8) : {
        bss_start = .;
        *(.bss .bss.* .sbss .sbss.*)
        bss_end = .;
    }
}
