//! Showing a thread's affinity. Programs that were built for LLVM's runtime have it among their own output.

use core::ffi::c_char;

use bomp::__private::{routines, runtime};
use bomp::backend::linux::Linux;
use bomp_omp::__private::{c_string, here};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn flockfile(file: *mut libc::FILE);
    fn funlockfile(file: *mut libc::FILE);
}

fn display(format: &[u8]) {
    // SAFETY: the stream is the C library's, and each slice has its length.
    Linux::undisturbed(|| unsafe {
        let mut write =
            |bytes: &[u8]| _ = libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout);
        flockfile(stdout);
        routines::capture_affinity(here(), format, &mut write);
        write(b"\n");
        funlockfile(stdout);
    });
}

/// Making one has `OMP_DISPLAY_AFFINITY` do the same. That comes before the first region of this ABI.
pub(crate) struct OnStandardOutput;

impl Default for OnStandardOutput {
    fn default() -> Self {
        runtime().display_affinity_by(|| display(&[]));
        Self
    }
}

entries! {
    fn ompc_display_affinity(format: *const c_char) { display(c_string(format)) }
}
