/* The first 2 MiB of memory are not mapped. The loader takes the file as a copy of memory. */
MEMORY { CODE : ORIGIN = 0x200000, LENGTH = 1022M }
REGION_ALIAS("DATA", CODE)
__word = 8;
INCLUDE common.ld
/* How far a thread's local data is below the thread pointer. */
__tls_rounded = ALIGN(__tls_end - __tls_start, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));
