MEMORY {
    CODE : ORIGIN = 0, LENGTH = 4M
    DATA : ORIGIN = 0x21000000, LENGTH = 16M
}
__memory_end = ORIGIN(DATA) + LENGTH(DATA);
__fault_stack = 0x20004000;
__boot_stack = 0x20010000;
__word = 4;
INCLUDE common.ld
INCLUDE defmt.x
__exidx_start = 0; /* Nothing unwinds. */
__exidx_end = 0;
