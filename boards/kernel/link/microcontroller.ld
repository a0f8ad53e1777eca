__memory_end = ORIGIN(DATA) + LENGTH(DATA);
__word = 4;
INCLUDE common.ld
INCLUDE defmt.x
__exidx_start = 0; /* Nothing unwinds. */
__exidx_end = 0;
