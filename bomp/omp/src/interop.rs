//! `interop`. The host has no foreign runtime, so every object is `omp_interop_none`.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr;

const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;

/// From `omp_ipr_fr_id`, which is -1, downward.
const PROPERTIES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];

/// From `omp_irc_no_value`, which is 1, downward.
const RESULTS: [&CStr; 8] = [
    c"the property has no value",
    c"success",
    c"the object is omp_interop_none",
    c"there is no such property",
    c"the property is an integer",
    c"the property is a pointer",
    c"the property is a string",
    c"another error",
];

fn nth(texts: &[&'static CStr], first: c_int, number: c_int) -> *const c_char {
    texts.get(first.wrapping_sub(number) as usize).map_or(ptr::null(), |text| text.as_ptr())
}

fn refuse(property: c_int, result: Option<&mut c_int>) {
    if let Some(result) = result {
        *result = if nth(&PROPERTIES, -1, property).is_null() { OUT_OF_RANGE } else { EMPTY };
    }
}

entries! {
    fn omp_get_num_interop_properties(_: usize) -> c_int { 0 }

    fn omp_get_interop_int(_: usize, property: c_int, result: Option<&mut c_int>) -> isize {
        refuse(property, result);
        0
    }

    fn omp_get_interop_ptr(_: usize, property: c_int, result: Option<&mut c_int>) -> *mut c_void {
        refuse(property, result);
        ptr::null_mut()
    }

    fn omp_get_interop_str(object: usize, property: c_int, result: Option<&mut c_int>) -> *const c_char {
        omp_get_interop_ptr(object, property, result).cast()
    }

    fn omp_get_interop_name(_: usize, property: c_int) -> *const c_char { nth(&PROPERTIES, -1, property) }
    fn omp_get_interop_type_desc(_: usize, _: c_int) -> *const c_char { ptr::null() }
    fn omp_get_interop_rc_desc(_: usize, result: c_int) -> *const c_char { nth(&RESULTS, 1, result) }
}
