//! On Linux: tools in the files that `OMP_TOOL_LIBRARIES` lists, and the log of the search for one.

use core::ffi::{CStr, c_void};
use core::fmt::{self, Write};
use core::ptr;

use bomp::__private::warn;
use bomp::backend::Backend;

use crate::setting;

pub(super) const LIBRARIES: &CStr = c"OMP_TOOL_LIBRARIES";
pub(super) const VERBOSE: &CStr = c"OMP_TOOL_VERBOSE_INIT";

type Path = heapless::Vec<u8, { libc::PATH_MAX as usize }>;

fn with_zero(text: &[u8]) -> Option<Path> {
    let mut path = Path::from_slice(text).ok()?;
    path.push(0).ok().map(|()| path)
}

/// Where the search is described. It is one of the C library's streams, so it keeps its place in their output.
pub(super) struct Log {
    stream: *mut libc::FILE,
    is_own: bool,
}

impl Log {
    pub(super) fn open(backend: &'static dyn Backend) -> Self {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
            static stderr: *mut libc::FILE;
        }
        // SAFETY: the C library owns the two streams, and both strings end with a zero.
        let open = |name: &[u8]| unsafe {
            let known = [("disabled", ptr::null_mut()), ("stdout", stdout), ("stderr", stderr)];
            if let Some(&(_, stream)) =
                known.iter().find(|known| name.eq_ignore_ascii_case(known.0.as_bytes()))
            {
                return Self { stream, is_own: false };
            }
            let stream = with_zero(name)
                .map_or(ptr::null_mut(), |path| libc::fopen(path.as_ptr().cast(), c"we".as_ptr()));
            if stream.is_null() {
                warn(
                    backend,
                    format_args!("OMP_TOOL_VERBOSE_INIT: cannot write to {}", name.escape_ascii()),
                );
            }
            Self { stream, is_own: !stream.is_null() }
        };
        setting::with(backend, VERBOSE, open)
            .unwrap_or(Self { stream: ptr::null_mut(), is_own: false })
    }

    pub(super) fn say(&mut self, line: fmt::Arguments<'_>) {
        if !self.stream.is_null() {
            let _ = writeln!(self, "bomp: {line}");
        }
    }
}

impl Write for Log {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: `say` has checked that there is a stream, and the text has that length.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), self.stream) };
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.is_own {
            // SAFETY: `open` opened it.
            unsafe { libc::fclose(self.stream) };
        }
    }
}

/// Gives `start` the `ompt_start_tool` of each library in turn, until that returns a tool.
pub(super) fn search<T>(
    backend: &'static dyn Backend,
    log: &mut Log,
    start: impl Fn(*mut c_void) -> Option<T>,
) -> Option<T> {
    // SAFETY: the names end with a zero, and the user has asked for each library's code to be run.
    let load = |name: &[u8]| unsafe {
        let library = libc::dlopen(with_zero(name)?.as_ptr().cast(), libc::RTLD_LAZY);
        let function = if library.is_null() {
            library
        } else {
            libc::dlsym(library, c"ompt_start_tool".as_ptr())
        };
        if function.is_null() {
            let cause = libc::dlerror().as_ref().map_or(c"", |text| CStr::from_ptr(text));
            warn(backend, format_args!("OMP_TOOL_LIBRARIES: {}", cause.to_bytes().escape_ascii()));
        }
        (!function.is_null()).then_some(function)
    };
    setting::with(backend, LIBRARIES, |list| {
        let mut names = list
            .split(|&byte| byte == b':')
            .map(<[u8]>::trim_ascii)
            .filter(|name| !name.is_empty());
        names.find_map(|name| {
            let function = load(name);
            let tool = function.and_then(&start);
            let outcome = if tool.is_some() {
                "accepts"
            } else if function.is_some() {
                "declines"
            } else {
                "is no tool"
            };
            log.say(format_args!("{} {outcome}", name.escape_ascii()));
            tool
        })
    })?
}
