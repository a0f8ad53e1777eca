//! OMPT, the specification's interface for tools: finding a tool, initialising it and finalising it.

mod callbacks;
mod events;
mod graph;
mod inquiry;
#[cfg(all(feature = "linux", target_os = "linux"))]
mod libraries;
mod task;

use core::ffi::{CStr, c_char, c_int, c_uint, c_void};
use core::ptr::{self, NonNull};

use bomp::__private::events::{Event, Needs, ThreadView, need};
use bomp::__private::observe::end_threads;
use bomp::__private::{attached_thread, runtime, warn};
use bomp::backend::__private::Once;
use bomp::backend::__private::sync::Relaxed;
use bomp::backend::Backend;
use inquiry::IS_ACTIVE;

use crate::setting;

/// The version of OpenMP whose OMPT this is.
const VERSION: c_uint = 202_111;
const NAME: &CStr =
    match CStr::from_bytes_with_nul(concat!("Keel ", env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(name) => name,
        Err(_) => c"Keel",
    };

type Lookup = unsafe extern "C" fn(*const c_char) -> *const ();
type Start = extern "C" fn(c_uint, *const c_char) -> Option<NonNull<Tool>>;

/// `ompt_start_tool_result_t`.
#[repr(C)]
struct Tool {
    initialize: Option<extern "C" fn(Lookup, c_int, *mut u64) -> c_int>,
    finalize: Option<extern "C" fn(*mut u64)>,
    data: core::cell::Cell<u64>,
}

// SAFETY: the runtime only passes the address of its data on.
unsafe impl Sync for Tool {}

weak! {
    fn linked_tool() -> Start = "ompt_start_tool";
}

/// The tool that has been initialised, once the search is over. It stays after it is finalised.
static TOOL: Once<Option<&'static Tool>> = Once::new();

/// `OMP_TOOL`, or an error if that is neither of its two words.
fn is_enabled(backend: &dyn Backend) -> Result<bool, ()> {
    let read = |value: &[u8]| {
        [b"disabled".as_slice(), b"enabled"]
            .iter()
            .position(|word| value.eq_ignore_ascii_case(word))
    };
    setting::with(backend, c"OMP_TOOL", read)
        .map_or(Ok(true), |index| index.map(|index| index == 1).ok_or(()))
}

/// Whether there may be a tool.
pub fn is_wanted(backend: &dyn Backend) -> bool {
    #[cfg(all(feature = "linux", target_os = "linux"))]
    let is_named = [libraries::LIBRARIES, libraries::VERBOSE]
        .iter()
        .any(|name| setting::with(backend, name, |_| ()).is_some());
    #[cfg(not(all(feature = "linux", target_os = "linux")))]
    let is_named = false;
    (is_named || linked_tool().is_some()) && is_enabled(backend) != Ok(false)
}

/// Finds and initialises the tool, unless that has been done. Other threads wait for it.
#[cold]
pub(crate) fn start() {
    let backend = runtime().state().backend();
    TOOL.get_or_init(backend, || {
        let is_enabled = is_enabled(backend).unwrap_or_else(|()| {
            warn(backend, format_args!("OMP_TOOL: expected enabled or disabled"));
            true
        });
        let tool = is_enabled.then(|| find(backend))??;
        // The host is the only device.
        if tool.initialize.is_none_or(|initialize| initialize(lookup, 0, tool.data.as_ptr()) == 0) {
            callbacks::clear();
            return None;
        }
        need(Needs::EAGER_TASKS);
        IS_ACTIVE.store(true, Relaxed);
        #[cfg(all(feature = "linux", target_os = "linux"))]
        {
            extern "C" fn exiting() {
                finalize();
            }
            // SAFETY: the library is never unloaded. This runs before the tool's own objects are destroyed.
            unsafe { libc::atexit(exiting) };
        }
        Some(tool)
    });
}

fn find(backend: &'static dyn Backend) -> Option<&'static Tool> {
    // SAFETY: the specification has a tool keep its result for good.
    let ask = |start: Start| start(VERSION, NAME.as_ptr()).map(|tool| unsafe { tool.as_ref() });
    let tool = linked_tool().and_then(ask);
    #[cfg(all(feature = "linux", target_os = "linux"))]
    let tool = {
        let mut log = libraries::Log::open(backend);
        let outcome = if tool.is_some() {
            "accepts"
        } else if linked_tool().is_some() {
            "declines"
        } else {
            "is absent"
        };
        log.say(format_args!("the program's own ompt_start_tool {outcome}"));
        // SAFETY: a function of that name has that type.
        let ask = |function| ask(unsafe { core::mem::transmute::<*mut c_void, Start>(function) });
        let tool = tool.or_else(|| libraries::search(backend, &mut log, ask));
        tool.is_none().then(|| log.say(format_args!("there is no tool")));
        tool
    };
    let _ = backend;
    tool
}

/// Ends the workers so that the tool sees them end, and then finalises it.
pub fn finalize() {
    let Some(Some(tool)) = TOOL.get().filter(|_| IS_ACTIVE.load(Relaxed)) else { return };
    attached_thread().map(end_threads);
    finalize_now(tool);
}

fn finalize_now(tool: &Tool) {
    callbacks::clear();
    if IS_ACTIVE.swap(false, Relaxed) {
        tool.finalize.inspect(|finalize| finalize(tool.data.as_ptr()));
    }
}

/// `omp_control_tool`, on a thread that has used the runtime.
pub fn control(command: c_int, modifier: c_int, argument: *mut c_void) -> c_int {
    let running = attached_thread()
        .filter(|_| IS_ACTIVE.load(Relaxed))
        .and_then(|thread| thread.view().task.get());
    let Some(running) = running else { return -2 };
    let Some(callback) = callbacks::control_tool() else { return -1 };
    task::enter(running);
    let answer = callback(command as u64, modifier as u64, argument, running.caller.get().address);
    task::leave(running);
    answer
}

/// Returns whether there is a tool, or has been one.
#[inline]
pub(crate) fn handle(thread: Option<&ThreadView>, event: &Event<'_>) -> bool {
    let Some(Some(tool)) = TOOL.get() else {
        // SAFETY: no other thread uses the runtime as it is shut down.
        return matches!(event, Event::Shutdown).then(|| unsafe { TOOL.clear() }).is_some();
    };
    if let Event::Shutdown = event {
        finalize_now(tool);
        // SAFETY: as above, and the reference is to the tool's own record.
        unsafe { TOOL.clear() };
    } else {
        events::handle(thread, event);
    }
    true
}

unsafe extern "C" fn lookup(name: *const c_char) -> *const () {
    extern "C" fn finalize_tool() {
        finalize();
    }
    // SAFETY: a tool passes a string.
    let name =
        unsafe { CStr::from_ptr(name) }.to_bytes().strip_prefix(b"ompt_").unwrap_or_default();
    macro_rules! find {
        ($($function:ident)*) => {
            [$((stringify!($function), $function as *const ())),*]
        };
    }
    use inquiry::{zero as get_num_devices, zero as get_target_info, *};
    let functions = find!(
        enumerate_mutex_impls enumerate_states finalize_tool get_callback get_num_devices get_num_places
        get_num_procs get_parallel_info get_partition_place_nums get_place_num get_place_proc_ids get_proc_id
        get_state get_target_info get_task_info get_task_memory get_thread_data get_unique_id set_callback
    );
    functions
        .iter()
        .find(|function| function.0.as_bytes() == name)
        .map_or(ptr::null(), |function| function.1)
}
