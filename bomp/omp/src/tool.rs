//! The routines by which a program talks to its tool.

use core::ffi::{c_int, c_void};

use bomp::__private::routines;

use crate::device::check_device;
use crate::entry::here;

/// `omp_pause_stop_tool`.
const STOP_TOOL: c_int = 3;

cfg_if::cfg_if! {
    if #[cfg(feature = "tools")] {
        use bomp_tools::__private::{control, finalize};
    } else {
        fn control(_: c_int, _: c_int, _: *mut c_void) -> c_int {
            const NO_TOOL: c_int = -2;
            NO_TOOL
        }

        fn finalize() {}
    }
}

located_entries! {
    fn omp_control_tool(command: c_int, modifier: c_int, argument: *mut c_void) -> c_int {
        here();
        control(command, modifier, argument)
    }
}

entries! {
    fn omp_pause_resource_all(kind: c_int) -> c_int {
        let is_paused = routines::pause(here());
        if is_paused && kind == STOP_TOOL {
            finalize();
        }
        if is_paused { 0 } else { -1 }
    }

    fn omp_pause_resource(kind: c_int, device: c_int) -> c_int {
        if kind != STOP_TOOL && check_device(device) { omp_pause_resource_all(kind) } else { -1 }
    }
}
