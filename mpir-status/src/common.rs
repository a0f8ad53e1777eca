//! The methods that the layouts share.

/// For a layout with an `envelope` field, a `DIALECT`, and an `EMPTY` value.
macro_rules! envelope_methods {
    ($status:ident, ignore = $ignore:literal) => {
        impl $status {
            /// `MPI_STATUS_IGNORE`, which is also `MPI_STATUSES_IGNORE`.
            pub const IGNORE: *mut Self = core::ptr::without_provenance_mut($ignore);

            /// The length of Fortran's array: `MPI_STATUS_SIZE`.
            pub const FORTRAN_SIZE: usize = size_of::<Self>() / size_of::<i32>();

            /// A status argument from C, unless it is [`IGNORE`](Self::IGNORE) or null.
            ///
            /// An output status may be uninitialised, so write to it through the pointer. Only
            /// the caller can know that it is sound to make a reference of it.
            pub fn unless_ignored(pointer: *mut Self) -> Option<core::ptr::NonNull<Self>> {
                core::ptr::NonNull::new(pointer).filter(|_| pointer != Self::IGNORE)
            }

            /// The same for an array.
            pub fn array_unless_ignored(
                pointer: *mut Self,
                length: usize,
            ) -> Option<core::ptr::NonNull<[Self]>> {
                Self::unless_ignored(pointer)
                    .map(|first| core::ptr::NonNull::slice_from_raw_parts(first, length))
            }

            /// The source, unless the field holds garbage.
            pub const fn source(&self) -> Option<crate::Source> {
                DIALECT.source(self.envelope.source)
            }

            /// The tag, unless the field holds garbage.
            pub const fn tag(&self) -> Option<crate::Tag> {
                DIALECT.tag(self.envelope.tag)
            }

            /// The class of the error code, if it has one that MPI defines.
            pub const fn error(&self) -> Option<crate::ErrorClass> {
                DIALECT.class(self.envelope.error)
            }

            /// Sets the source.
            ///
            /// # Errors
            ///
            /// If the rank does not fit an `int`.
            pub const fn set_source(&mut self, source: crate::Source) -> Result<(), crate::Error> {
                self.envelope.source = attempt!(DIALECT.raw_source(source));
                Ok(())
            }

            /// Sets the tag.
            ///
            /// # Errors
            ///
            /// If it does not fit an `int`.
            pub const fn set_tag(&mut self, tag: crate::Tag) -> Result<(), crate::Error> {
                self.envelope.tag = attempt!(DIALECT.raw_tag(tag));
                Ok(())
            }

            /// Sets the error code to that of a class.
            ///
            /// # Errors
            ///
            /// If the library has no such class.
            pub const fn set_error(
                &mut self,
                class: crate::ErrorClass,
            ) -> Result<(), crate::Error> {
                self.envelope.error = attempt!(DIALECT.code(class));
                Ok(())
            }

            /// The field `MPI_SOURCE`.
            pub const fn raw_source(&self) -> i32 {
                self.envelope.source
            }

            /// The field `MPI_TAG`.
            pub const fn raw_tag(&self) -> i32 {
                self.envelope.tag
            }

            /// The field `MPI_ERROR`.
            pub const fn raw_error(&self) -> i32 {
                self.envelope.error
            }

            /// Sets `MPI_ERROR` to one of the library's own codes.
            pub const fn set_raw_error(&mut self, code: i32) {
                self.envelope.error = code;
            }

            /// Writes every field but the error to a caller's status, as `MPI_Recv` and every other
            /// call that completes one request must.
            ///
            /// # Safety
            ///
            /// `target` is aligned and may be written. It may be uninitialised.
            pub const unsafe fn write_except_error(self, target: core::ptr::NonNull<Self>) {
                const ERROR: usize = core::mem::offset_of!($status, envelope.error);
                const REST: usize = ERROR + size_of::<i32>();
                let (from, to) = ((&raw const self).cast::<u8>(), target.as_ptr().cast::<u8>());
                // SAFETY: both ranges lie within a status, and `self` is a copy of this call's own.
                unsafe {
                    to.copy_from_nonoverlapping(from, ERROR);
                    to.add(REST).copy_from_nonoverlapping(from.add(REST), size_of::<Self>() - REST);
                }
            }

            /// Makes it the status of a null request. The error field is left alone.
            pub const fn set_empty(&mut self) {
                let error = self.envelope.error;
                *self = Self::EMPTY;
                self.envelope.error = error;
            }

            /// Makes it the status of a receive from `MPI_PROC_NULL`. The error field is left alone.
            pub const fn set_proc_null(&mut self) {
                self.set_empty();
                self.envelope.source = DIALECT.proc_null;
            }

            /// Fortran's array, which has the same bytes.
            pub const fn to_fortran(self) -> [i32; Self::FORTRAN_SIZE] {
                // SAFETY: the layout is integers only, with no padding.
                unsafe { core::mem::transmute(self) }
            }

            /// The status that Fortran's array holds. Any words make one.
            pub const fn from_fortran(words: [i32; Self::FORTRAN_SIZE]) -> Self {
                // SAFETY: the layout is integers only.
                unsafe { core::mem::transmute(words) }
            }
        }

        /// The same as `EMPTY`.
        impl Default for $status {
            fn default() -> Self {
                Self::EMPTY
            }
        }

        const EMPTY_ENVELOPE: Envelope =
            Envelope { source: DIALECT.any_source, tag: DIALECT.any_tag, error: 0 };
    };
}

/// For a layout with `count` and `set_count`.
macro_rules! element_methods {
    ($status:ident) => {
        impl $status {
            /// As `MPI_Get_count`: how many elements of `size` bytes there are, unless there is a
            /// remainder or they are more than an `int` holds.
            pub const fn elements(&self, size: u64) -> Option<i32> {
                match self.elements_large(size) {
                    Some(elements) if elements <= i32::MAX as i64 => Some(elements as i32),
                    _ => None,
                }
            }

            /// As `MPI_Get_count_c`. Of a type with no size there are none, unless bytes came.
            pub const fn elements_large(&self, size: u64) -> Option<i64> {
                match (self.count(), self.count().checked_div(size)) {
                    (0, _) => Some(0),
                    (count, Some(whole)) if whole * size == count && whole <= i64::MAX as u64 => {
                        Some(whole as i64)
                    }
                    _ => None,
                }
            }

            /// Sets the count to so many elements of `size` bytes.
            ///
            /// # Errors
            ///
            /// If their bytes are too many. The status is then unchanged.
            pub const fn set_elements(
                &mut self,
                elements: u64,
                size: u64,
            ) -> Result<(), crate::Error> {
                match elements.checked_mul(size) {
                    Some(count) => self.set_count(count),
                    None => Err(crate::Error::CountTooLarge),
                }
            }
        }
    };
}
