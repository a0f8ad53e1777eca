//! Parsing values beside UCX's own parsers, and how loading grows with a file's length.

mod interleave;

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CString, c_char, c_int, c_void};
use std::hint::black_box;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use interleave::compare;
use libloading::Library;
use ucs_config::*;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static COUNTING: Counting = Counting;

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: `GlobalAlloc::alloc` is never given a layout of no size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `alloc` above took this block from `System`, with this layout.
        unsafe { System.dealloc(memory, layout) };
    }
}

type Parser = unsafe extern "C" fn(*const c_char, *mut c_void, *const c_void) -> c_int;

fn race<T: Value>(ucs: &Library, kind: &str, inputs: &[&str]) {
    // SAFETY: all of UCX's parsers have this signature.
    let parser =
        *unsafe { ucs.get::<Parser>(format!("ucs_config_sscanf_{kind}").as_bytes()) }.unwrap();
    let strings: Vec<CString> = inputs.iter().map(|&input| CString::new(input).unwrap()).collect();
    let mut ours = |count| {
        let before = ALLOCATIONS.load(Relaxed);
        for input in inputs.iter().cycle().take(count as usize) {
            assert!(black_box(&T::parse(black_box(input))).is_ok());
        }
        assert_eq!(ALLOCATIONS.load(Relaxed), before);
    };
    let mut theirs = |count| {
        for input in strings.iter().cycle().take(count as usize) {
            let mut value = [0_u64; 4];
            // SAFETY: there is room for a value of any of these types, and none needs the argument.
            let accepted =
                unsafe { parser(input.as_ptr(), value.as_mut_ptr().cast(), std::ptr::null()) };
            assert_eq!(accepted, 1);
        }
    };
    compare(kind, &mut [("ucs-config", &mut ours), ("libucs", &mut theirs)]);
}

table! {
    struct Settings("") {
        threshold: Limit<Bytes> = Field::new("RNDV_THRESH", "auto"),
        transports: AllowList<8> = Field::new("TLS", "all"),
        level: LogLevel = Field::new("LOG_LEVEL", "warn"),
    }
}

fn loading(lines: usize) -> impl FnMut(u64) {
    let text =
        "# A note\nUCX_RNDV_THRESH=64k\nUCX_TLS=rc,sm\n\nUCX_LOG_LEVEL=info\n".repeat(lines / 5);
    move |count| {
        for _ in 0..count {
            let mut config = Config::<Settings>::new("UCX_").unwrap();
            config.load(source::file("ucx.conf", &text, Default::default())).unwrap();
            black_box(&config);
        }
    }
}

fn main() {
    // SAFETY: loading UCX only sets up its own state.
    let ucs = unsafe { Library::new("libucs.so.0") }.expect("UCX must be installed");
    race::<bool>(&ucs, "bool", &["y", "no", "1", "n", "yes"]);
    race::<TernaryAuto>(&ucs, "ternary_auto", &["try", "auto", "yes", "n"]);
    race::<i32>(&ucs, "int", &["0", "-42", "0x1f", "2147483647"]);
    race::<u32>(&ucs, "uint", &["1", "4096", "inf", "1000000"]);
    race::<f64>(&ucs, "double", &["1.5", "0.250", "1e3", "12000.75"]);
    race::<OrAuto<Hex>>(&ucs, "hex", &["0xff", "auto", "0x1ee7a330"]);
    race::<Limit<Bytes>>(&ucs, "memunits", &["8k", "256M", "1023", "inf", "auto", "2gb"]);
    race::<OrAuto<Bandwidth>>(&ucs, "bw", &["100Gbps", "12179MBs", "2200.00MBps"]);
    race::<Duration>(&ucs, "time", &["1s", "10us", "20000.00us", "1.5ms"]);
    race::<RangeInclusive<u32>>(&ucs, "range_spec", &["5", "1-10", "1024-65535"]);
    race::<Signal>(&ucs, "signo", &["SIGHUP", "SEGV", "15"]);
    compare(
        "loading a file",
        &mut [("1,000 lines", &mut loading(1000)), ("10,000 lines", &mut loading(10_000))],
    );
    // Its destructor would run after the threads that it has started are gone.
    std::mem::forget(ucs);
}
