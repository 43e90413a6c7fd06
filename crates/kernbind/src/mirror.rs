//! Public twins of the inner crates' enums.
//!
//! A twin may gain variants without breaking its users, and shows none of the original's methods.
//! The original stays exhaustive, so the compiler still finds every `match` that a new variant needs.

/// Declares a public enum with the variants of another, and the crate's conversions between them.
macro_rules! mirror {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident as $inner:ty {
            $($(#[$about:meta])* $variant:ident $(($($field:ident: $type:ty),*))?,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* $variant $(($($type),*))?,)*
        }

        impl $name {
            pub(crate) fn inner(self) -> $inner {
                type Inner = $inner;
                match self {
                    $(Self::$variant $(($($field),*))? => Inner::$variant $(($($field),*))?,)*
                }
            }

            #[allow(dead_code, reason = "it also proves that no variant is missing")]
            pub(crate) fn of(inner: $inner) -> Self {
                type Inner = $inner;
                match inner {
                    $(Inner::$variant $(($($field),*))? => Self::$variant $(($($field),*))?,)*
                }
            }
        }
    };
}

pub(crate) use mirror;
