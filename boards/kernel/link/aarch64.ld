/* The first 2 MiB of memory are for the firmware or the device tree. */
MEMORY { CODE : ORIGIN = 0x40200000, LENGTH = 1022M }
REGION_ALIAS("DATA", CODE)
__word = 8;
INCLUDE common.ld
