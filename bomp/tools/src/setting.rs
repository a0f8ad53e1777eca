//! The tools' settings.

use core::ffi::CStr;

use bomp::backend::Backend;

/// Gives `user` a setting without the spaces around it, unless it is absent or empty.
///
/// A program that runs with more rights than its user has none, as they name code to load and files to write.
pub(crate) fn with<R>(
    backend: &dyn Backend,
    name: &CStr,
    user: impl FnOnce(&[u8]) -> R,
) -> Option<R> {
    let (mut user, mut result) = (Some(user), None);
    find(backend, name, &mut |value| result = user.take().map(|user| user(value)));
    result
}

#[inline(never)]
fn find(backend: &dyn Backend, name: &CStr, found: &mut dyn FnMut(&[u8])) {
    #[cfg(all(feature = "linux", target_os = "linux"))]
    // SAFETY: it has no preconditions.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return;
    }
    backend.setting(name, &mut |value| {
        if let value @ [_, ..] = value.trim_ascii() {
            found(value);
        }
    });
}
