//! The auditor that `keel run` names in `LD_AUDIT`: see rtld-audit(7). glibc's loader asks it about every
//! file that it looks for, and it answers with Keel's library for any OpenMP runtime.
//!
//! The loader holds its lock during each call, so the statics are used by one thread at a time.

#![no_std]

use core::ffi::{CStr, c_char, c_long, c_uint};
use core::fmt::{self, Write};
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr};

use keel_objects::{
    Escaped, LIBRARY_VARIABLE, MARK_VARIABLE, Object, REFUSED, VERBOSE_VARIABLE, is_runtime_name,
};

/// The name is the one that was asked for, and not yet a place in which the loader looks.
const LA_SER_ORIG: c_uint = 1;

/// A copy of a variable of the environment, which the program may overwrite.
struct Setting(AtomicPtr<c_char>);

impl Setting {
    fn read(&self, name: &CStr) {
        // SAFETY: `getenv` gives null or a string, and no code of the program has run.
        unsafe {
            let value = libc::getenv(name.as_ptr());
            self.0.store(if value.is_null() { value } else { libc::strdup(value) }, Relaxed);
        }
    }

    fn get(&self) -> Option<&'static CStr> {
        // SAFETY: `read` stored null, or a string that is never freed.
        ptr::NonNull::new(self.0.load(Relaxed))
            .map(|value| unsafe { CStr::from_ptr(value.as_ptr()) })
    }
}

static LIBRARY: Setting = Setting(AtomicPtr::new(ptr::null_mut()));
static VERBOSE: Setting = Setting(AtomicPtr::new(ptr::null_mut()));
static MARK: Setting = Setting(AtomicPtr::new(ptr::null_mut()));
/// The path of a loaded file that has a runtime inside it.
static BUILT_IN: Setting = Setting(AtomicPtr::new(ptr::null_mut()));
static HAS_KEEL: AtomicBool = AtomicBool::new(false);

/// Shows a line, as much of it as fits, in one write.
fn say(text: fmt::Arguments<'_>) {
    let mut line = heapless::String::<2048>::new();
    let _ = writeln!(line, "keel: {text}");
    // SAFETY: the line has that length.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

fn refuse(text: fmt::Arguments<'_>) -> ! {
    say(text);
    // SAFETY: it has no preconditions. The program's exit handlers must not run inside the loader.
    unsafe { libc::_exit(REFUSED.into()) }
}

fn shown(path: &CStr) -> Escaped<'_> {
    Escaped(path.to_bytes())
}

/// Asks something of a program or a library, if the path leads to one.
fn inspect<R>(path: &CStr, ask: impl FnOnce(&Object<'_>) -> R) -> Option<R> {
    // SAFETY: the mapping has `length` bytes, and is removed only after they have been used.
    unsafe {
        let descriptor = Some(libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC))
            .filter(|&open| open >= 0)?;
        let length = libc::lseek(descriptor, 0, libc::SEEK_END).max(0) as usize;
        let start =
            libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, descriptor, 0);
        libc::close(descriptor);
        let bytes = (start != libc::MAP_FAILED)
            .then(|| core::slice::from_raw_parts(start.cast(), length))?;
        let answer = Object::parse(bytes).map(|object| ask(&object));
        libc::munmap(start, length);
        answer
    }
}

/// Agrees on the first version of the interface, or with no library to give, declines.
#[unsafe(no_mangle)]
extern "C" fn la_version(_: c_uint) -> c_uint {
    LIBRARY.read(LIBRARY_VARIABLE);
    VERBOSE.read(VERBOSE_VARIABLE);
    MARK.read(MARK_VARIABLE);
    LIBRARY.get().is_some().into()
}

/// Gives the path that the loader is to try in place of `name`.
///
/// # Safety
///
/// The name ends with a zero.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _: *mut usize,
    stage: c_uint,
) -> *const c_char {
    // SAFETY: the condition is the same.
    let (path, Some(library)) = (unsafe { CStr::from_ptr(name) }, LIBRARY.get()) else {
        return name;
    };
    let is_bare = stage == LA_SER_ORIG && !path.to_bytes().contains(&b'/');
    // A library's symbol versions name the file that they are in. The loader records a name that is replaced
    // at once only for a file that it has not loaded yet, and otherwise only one that is replaced in its
    // search. But it is the first that gives Keel its true path in the list of loaded files.
    let is_runtime = if is_bare {
        is_runtime_name(path.to_bytes()) && !HAS_KEEL.load(Relaxed)
    } else {
        is_runtime_name(path.to_bytes())
            || inspect(path, |object| object.is_runtime()) == Some(true)
    };
    if is_runtime { library.as_ptr() } else { name }
}

/// The start of `struct link_map`.
#[repr(C)]
struct Loaded {
    _base: usize,
    path: *const c_char,
}

/// Ends the process if a file that has just been mapped cannot run on Keel. None of its code has run.
///
/// # Safety
///
/// The record is the loader's.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(loaded: &Loaded, _: c_long, _: *mut usize) -> c_uint {
    // SAFETY: the loader's names end with a zero.
    let (name, Some(library)) = (unsafe { CStr::from_ptr(loaded.path) }, LIBRARY.get()) else {
        return 0;
    };
    let (path, name) = if name.is_empty() { (c"/proc/self/exe", program()) } else { (name, name) };
    if is_runtime_name(path.to_bytes())
        || inspect(path, |object| examine(object, name, library)) == Some(true)
    {
        announce(library);
    }
    if let Some(other) = BUILT_IN.get().filter(|_| HAS_KEEL.load(Relaxed)) {
        refuse(format_args!(
            "{} has an OpenMP runtime built in, so {} would run on two",
            shown(other),
            shown(program())
        ));
    }
    // No bindings are to be audited.
    0
}

fn program() -> &'static CStr {
    // SAFETY: the kernel gives the address of a string that stays, or zero.
    unsafe {
        (libc::getauxval(libc::AT_EXECFN) as *const c_char)
            .as_ref()
            .map_or(c"the program", |path| CStr::from_ptr(path))
    }
}

/// Checks a file's imports. Returns whether it is a runtime, in place of which Keel has been loaded.
fn examine(object: &Object<'_>, name: &CStr, library: &CStr) -> bool {
    if object.exports_runtime() {
        if object.is_runtime() {
            return true;
        }
        say(format_args!(
            "{} has an OpenMP runtime built in, which Keel cannot replace",
            shown(name)
        ));
        // SAFETY: the name ends with a zero.
        BUILT_IN.0.store(unsafe { libc::strdup(name.as_ptr()) }, Relaxed);
    }
    let mut imports = object.imports().filter(|import| import.is_certain()).peekable();
    if imports.peek().is_some() {
        match inspect(library, |keel| imports.find(|&import| !keel.provides(import))) {
            Some(Some(missing)) => {
                refuse(format_args!("{} needs {missing}, which Keel does not have", shown(name)))
            }
            Some(None) => {}
            None => refuse(format_args!("cannot read {}", shown(library))),
        }
    }
    false
}

fn announce(library: &CStr) {
    if HAS_KEEL.swap(true, Relaxed) {
        return;
    }
    if VERBOSE.get().is_some() {
        // SAFETY: it has no preconditions.
        let process = unsafe { libc::getpid() };
        say(format_args!("process {process} ({}) runs on {}", shown(program()), shown(library)));
    }
    if let Some(path) = MARK.get() {
        // SAFETY: the path ends with a zero, and to close a failed descriptor does nothing.
        unsafe {
            libc::close(libc::open(
                path.as_ptr(),
                libc::O_WRONLY | libc::O_CREAT | libc::O_CLOEXEC,
                0o600,
            ))
        };
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    refuse(format_args!("internal error: {info}"))
}
