//! Network addresses, as numbers. No name is looked up.

use core::fmt::{self, Write};
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use super::error::ValueError;
use super::traits::Value;

macro_rules! addresses {
    ($($type:ty, $syntax:literal;)*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, ValueError> {
                text.trim_ascii().parse().map_err(|_| ValueError::Syntax)
            }

            fn print(&self, out: &mut dyn Write) -> fmt::Result {
                write!(out, "{self}")
            }

            fn syntax(out: &mut dyn Write) -> fmt::Result {
                out.write_str($syntax)
            }
        }
    )*};
}

addresses! {
    IpAddr, "IPv4 or IPv6 address";
    Ipv4Addr, "IPv4 address";
    Ipv6Addr, "IPv6 address";
    SocketAddr, "<IPv4 address>:<port> or [<IPv6 address>]:<port>";
    SocketAddrV4, "<IPv4 address>:<port>";
    SocketAddrV6, "[<IPv6 address>]:<port>";
}
