ENTRY(on_reset)

MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 32K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(8); } > flash
    .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(8); data_end = .; } > ram AT > flash
    .bss : { *(.bss*) . = ALIGN(8); bss_end = .; } > ram
    /DISCARD/ : { *(.ARM.exidx*) }
    data_image = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
