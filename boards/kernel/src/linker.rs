//! The linker script's symbols.

/// The address of a symbol of the linker script.
macro_rules! symbol {
    ($name:ident) => {{
        unsafe extern "C" {
            static $name: u8;
        }
        (&raw const $name).expose_provenance()
    }};
}
pub(crate) use symbol;
