/* The start of the image. Older firmware, such as OpenSBI 1.1, can send a hart that is being started
 * to the boot address, and ArceOS would then boot a second time. So only the first to arrive goes on
 * to `_start`. The others go where ArceOS starts its secondary cores, with a stack from here. */

/* As in axconfig.toml. */
#define PHYS_VIRT_OFFSET 0xffffffc000000000
#define STACK_LOG 18
#define MOST_HARTS 8

#define SV39 (8 << 60)
#define GIGAPAGE(address) (((address) >> 2) | 0xef)

    .section .text.boot, "ax"
    .globl image_entry
image_entry:
    lla t0, has_arrived
    li t1, 1
    amoswap.w t0, t1, (t0)
    bnez t0, 1f
    tail _start
1:  lla t0, page_table
    srli t0, t0, 12
    li t1, SV39
    or t0, t0, t1
    csrw satp, t0
    sfence.vma
    li t1, PHYS_VIRT_OFFSET
    addi t0, a0, 1
    slli t0, t0, STACK_LOG
    lla sp, stacks
    add sp, sp, t0
    add sp, sp, t1
    lla t0, __axplat_secondary_main
    add t0, t0, t1
    jr t0

    .data
    .balign 4096
/* The devices and the memory, at their own addresses and at the kernel's. */
page_table:
    .rept 2
    .quad GIGAPAGE(0), 0, GIGAPAGE(0x80000000)
    .zero 8 * 253
    .endr
has_arrived:
    .word 0

    .section .bss.stack, "aw", @nobits
    .balign 16
stacks:
    .zero MOST_HARTS << STACK_LOG
