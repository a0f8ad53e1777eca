/* One image, with its data after its code. Each board gives its two regions. */
ENTRY(_start)
EXTERN(_start)

SECTIONS {
    .text : { KEEP(*(.text.start)) *(.text .text.*) } > CODE
    .rodata : { *(.rodata .rodata.* .srodata .srodata.* .data.rel.ro* .got .got.*) } > CODE
    .init_array : ALIGN(8) {
        __bothinit_array_start = .;
        __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;
        __init_array_start = .; KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array)) __init_array_end = .;
        __bothinit_array_end = .;
        __fini_array_start = .; KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array)) __fini_array_end = .;
    } > CODE

    /* The pattern of each thread's local data. It is never empty, and is as aligned as a copy. */
    .tdata : ALIGN(4096) { __tls_start = .; KEEP(*(.tdata .tdata.*)) __tdata_end = .; } > CODE
    .tbss : { *(.tbss .tbss.* .tcommon) __tls_end = .; } > CODE

    .data : ALIGN(4096) { __data_start = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(64); } > DATA AT > CODE
    __data_image = LOADADDR(.data);
    .bss (NOLOAD) : { __bss_start = .; *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(64); __image_end = .; } > DATA
    __image_size = __image_end - ORIGIN(CODE);
    /DISCARD/ : { *(.eh_frame .eh_frame_hdr .ARM.exidx* .ARM.extab* .note*) }
}

/* On Arm, how far that data is from the thread pointer: past two words, and aligned. */
__tls_offset = MAX(2 * __word, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));
