//! What every plain record of this crate has in common.

macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        $item
    )*};
}

pub(crate) use records;
