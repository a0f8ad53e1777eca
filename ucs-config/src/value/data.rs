//! What the plain data types have in common.

/// Gives plain data types their usual traits.
macro_rules! data {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        $item
    )*};
}

pub(super) use data;
