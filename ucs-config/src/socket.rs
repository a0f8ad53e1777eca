//! Socket addresses in the layout of the target's `struct sockaddr`.

use core::fmt::{self, Write};
use core::net::{SocketAddr, SocketAddrV4, SocketAddrV6};

use crate::value::{Value, ValueError};

const AF_INET: u16 = 2;

cfg_if::cfg_if! {
    if #[cfg(target_vendor = "apple")] {
        const FORM: (u16, bool) = (30, true);
    } else if #[cfg(any(target_os = "freebsd", target_os = "dragonfly"))] {
        const FORM: (u16, bool) = (28, true);
    } else if #[cfg(any(target_os = "netbsd", target_os = "openbsd", target_os = "aix"))] {
        const FORM: (u16, bool) = (24, true);
    } else if #[cfg(windows)] {
        const FORM: (u16, bool) = (23, false);
    } else {
        const FORM: (u16, bool) = (10, false);
    }
}

const AF_INET6: u16 = FORM.0;
/// Whether the address starts with a length byte and a one-byte family, as on the BSDs.
const HAS_LENGTH: bool = FORM.1;
const V4_LENGTH: usize = 16;
const V6_LENGTH: usize = 28;

/// A borrowed `struct sockaddr` and its length. Targets with no system have Linux's layout.
///
/// ```
/// use ucs_config::{SockAddr, SockAddrStorage};
///
/// let address: core::net::SocketAddr = "192.0.2.1:13337".parse()?;
/// let storage = SockAddrStorage::from(address);
/// let bytes = storage.as_sock_addr().as_bytes();
/// assert_eq!(bytes[2..8], [0x34, 0x19, 192, 0, 2, 1]);
/// assert_eq!(SockAddr::new(bytes).to_socket_addr(), Some(address));
/// # Ok::<(), core::net::AddrParseError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct SockAddr<'a>(&'a [u8]);

impl<'a> SockAddr<'a> {
    /// Borrows an address of any family.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The address. The slice's length is its `socklen_t`.
    pub const fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// Its `sa_family`, unless it is too short to have one.
    pub fn family(self) -> Option<u16> {
        let start = self.field(0)?;
        Some(if HAS_LENGTH { start[1].into() } else { u16::from_ne_bytes(start) })
    }

    /// The address, if it is a whole IPv4 or IPv6 one.
    pub fn to_socket_addr(self) -> Option<SocketAddr> {
        let port = u16::from_be_bytes(self.field(2)?);
        match self.family()? {
            AF_INET if self.0.len() >= V4_LENGTH => {
                Some(SocketAddrV4::new(self.field::<4>(4)?.into(), port).into())
            }
            AF_INET6 => {
                let word = |at| self.field(at).map(u32::from_ne_bytes);
                let ip = self.field::<16>(8)?.into();
                Some(SocketAddrV6::new(ip, port, word(4)?, word(24)?).into())
            }
            _ => None,
        }
    }

    fn field<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }
}

/// An IPv4 or IPv6 `struct sockaddr`, aligned so that C can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C, align(4))]
pub struct SockAddrStorage {
    bytes: [u8; V6_LENGTH],
    is_v6: bool,
}

impl SockAddrStorage {
    /// Borrows it.
    pub fn as_sock_addr(&self) -> SockAddr<'_> {
        SockAddr(&self.bytes[..if self.is_v6 { V6_LENGTH } else { V4_LENGTH }])
    }
}

impl From<SocketAddr> for SockAddrStorage {
    fn from(address: SocketAddr) -> Self {
        let mut bytes = [0; V6_LENGTH];
        let mut put = |at: usize, field: &[u8]| bytes[at..at + field.len()].copy_from_slice(field);
        let (family, length) = match address {
            SocketAddr::V4(address) => {
                put(4, &address.ip().octets());
                (AF_INET, V4_LENGTH)
            }
            SocketAddr::V6(address) => {
                put(4, &address.flowinfo().to_ne_bytes());
                put(8, &address.ip().octets());
                put(24, &address.scope_id().to_ne_bytes());
                (AF_INET6, V6_LENGTH)
            }
        };
        put(0, &if HAS_LENGTH { [length as u8, family as u8] } else { family.to_ne_bytes() });
        put(2, &address.port().to_be_bytes());
        Self { bytes, is_v6: address.is_ipv6() }
    }
}

/// Written as a [`SocketAddr`] is.
impl Value for SockAddrStorage {
    fn parse(text: &str) -> Result<Self, ValueError> {
        SocketAddr::parse(text).map(Self::from)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.as_sock_addr().to_socket_addr().print(out)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        SocketAddr::syntax(out)
    }
}
