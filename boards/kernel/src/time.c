/* The time of day. picolibc has none for a PC, and its microseconds overflow on 32-bit targets. */
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <sys/lock.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

uint64_t board_micros(void);

#ifdef __x86_64__
enum { SECOND = 0, MINUTE = 2, HOUR = 4, DAY = 7, MONTH = 8, YEAR = 9, STATUS = 10, MODE = 11 };
enum { UPDATING = 0x80, BINARY = 4, HOURS_24 = 2, AFTERNOON = 0x80 };

static uint8_t cmos(uint8_t index) {
    __asm__ volatile("outb %0, $0x70; inb $0x71, %0" : "+a"(index));
    return index;
}

static int number(uint8_t value) { return cmos(MODE) & BINARY ? value : value - value / 16 * 6; }

/* The MC146818's date, taken to be UTC in this century. */
static time_t read_date(void) {
    while (cmos(STATUS) & UPDATING) {
    }
    uint8_t hour = cmos(HOUR);
    struct tm date = {.tm_sec = number(cmos(SECOND)),
                      .tm_min = number(cmos(MINUTE)),
                      .tm_hour = cmos(MODE) & HOURS_24
                                     ? number(hour)
                                     : number(hour & ~AFTERNOON) % 12 + (hour & AFTERNOON ? 12 : 0),
                      .tm_mday = number(cmos(DAY)),
                      .tm_mon = number(cmos(MONTH)) - 1,
                      .tm_year = number(cmos(YEAR)) + 100};
    return timegm(&date);
}
#else
#include <semihost.h>

static time_t read_date(void) { return sys_semihost_time(); }
#endif

__attribute__((weak)) int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    static time_t boot;
    (void)zone;
    __LIBC_LOCK();
    /* Two reads agree unless a second ends during one. */
    for (time_t date; !boot;)
        if (date = read_date(), date == read_date())
            boot = date - board_micros() / 1000000;
    __LIBC_UNLOCK();
    uint64_t micros = board_micros();
    *now = (struct timeval){boot + micros / 1000000, micros % 1000000};
    return 0;
}

__attribute__((weak)) clock_t times(struct tms *used) {
    *used = (struct tms){.tms_utime = board_micros() / (1000000 / CLOCKS_PER_SEC)};
    return used->tms_utime;
}
