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
    #[cfg(all(feature = "linux", target_os = "linux"))]
    // SAFETY: it has no preconditions.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return None;
    }
    let (mut user, mut result) = (Some(user), None);
    backend.setting(name, &mut |value| {
        let value = value.trim_ascii();
        result = user.take().filter(|_| !value.is_empty()).map(|user| user(value));
    });
    result
}
