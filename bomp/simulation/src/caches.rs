//! Which caches have each line, and what it costs to get one.

use rustc_hash::FxHashMap;

/// Nanoseconds for a line to move within a socket.
pub const NEAR: u64 = 50;
/// The same between sockets.
const FAR: u64 = 3 * NEAR;
const LINE: usize = 64;

/// Transfers so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// All of them.
    pub transfers: u64,
    /// Those between sockets.
    pub far: u64,
}

#[derive(Default)]
struct Line {
    holders: Vec<usize>,
    /// A line makes one transfer at a time, so many readers of one line wait for each other.
    busy_until: u64,
}

#[derive(Default)]
pub(crate) struct Caches {
    lines: FxHashMap<usize, Line>,
    pub(crate) socket_size: usize,
    pub(crate) traffic: Traffic,
}

impl Caches {
    /// Makes an access at a time, and returns the time at which it ends.
    pub(crate) fn access(
        &mut self,
        thread: usize,
        address: usize,
        is_write: bool,
        time: u64,
    ) -> u64 {
        let line = self.lines.entry(address / LINE).or_default();
        if line.holders.is_empty() {
            line.holders.push(thread);
        }
        if line.holders.contains(&thread) && (!is_write || line.holders.len() == 1) {
            return time;
        }
        let size = self.socket_size.max(1);
        let mut is_near = line.holders.iter().map(|holder| holder / size == thread / size);
        // A reader needs any one copy, and a writer must end them all.
        let is_near = if is_write { is_near.all(|near| near) } else { is_near.any(|near| near) };
        if is_write {
            line.holders.clear();
        }
        line.holders.push(thread);
        self.traffic.transfers += 1;
        self.traffic.far += u64::from(!is_near);
        line.busy_until = line.busy_until.max(time) + if is_near { NEAR } else { FAR };
        line.busy_until
    }
}
