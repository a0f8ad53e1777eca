//! Where one thread is bound, and whether the program has pinned it since.

use bomp_backend::Backend;

use bomp_backend::__private::sync::Cell;

/// Only its thread changes it.
#[derive(Default)]
pub(crate) struct Binding {
    place: Cell<Option<u32>>,
    /// The thread's [`affinity_hash`] when the runtime started it or last bound it; else zero.
    given: Cell<u32>,
}

/// A number, not zero, that stands for the processors which the calling thread may use.
fn affinity_hash(backend: &dyn Backend) -> u32 {
    let mut hash = 1_u32;
    backend.affinity(&mut |id| hash = (hash.rotate_left(5) ^ id).wrapping_mul(0x9e37_79b9));
    hash.max(1)
}

impl Binding {
    pub(crate) fn place(&self) -> Option<u32> {
        self.place.get()
    }

    /// Begins afresh, on a worker that has just started.
    pub(crate) fn start(&self, backend: &dyn Backend) {
        self.place.set(None);
        self.given.set(affinity_hash(backend));
    }

    /// Whether the thread's affinity is the runtime's doing, and not the program's.
    pub(crate) fn is_as_given(&self, backend: &dyn Backend) -> bool {
        self.given.get() == affinity_hash(backend)
    }

    /// Moves the thread. One that is at that place already keeps any pinning of the program's.
    pub(crate) fn bind(&self, backend: &dyn Backend, place: u32, processors: &[u32]) {
        if self.place.get() != Some(place) {
            self.place.set(Some(place));
            if backend.set_numa(processors) {
                self.given.set(affinity_hash(backend));
            }
        }
    }

    /// Binds one of the program's own threads to the first place that has a processor which it may
    /// use. If the program has pinned it within that place, or outside all of them, it stays.
    pub(crate) fn bind_first<'a>(
        &self,
        backend: &dyn Backend,
        places: impl Iterator<Item = &'a [u32]> + Clone,
    ) {
        let (mut first, mut is_known) = (None, false);
        backend.affinity(&mut |id| {
            is_known = true;
            let mut earlier = places.clone().take(first.unwrap_or(usize::MAX));
            first = earlier.position(|place| place.contains(&id)).or(first);
        });
        let place = first.unwrap_or(0);
        let processors = places.clone().nth(place).unwrap_or_default();
        let mut is_wider = false;
        backend.affinity(&mut |id| is_wider = is_wider || !processors.contains(&id));
        if !is_known || first.is_some() && is_wider {
            self.bind(backend, place as u32, processors);
        }
        self.place.set(Some(place as u32));
    }

    /// Gives the thread all these processors back, unless the program has pinned it.
    pub(crate) fn unbind(&self, backend: &dyn Backend, processors: &[u32]) {
        if self.place.take().is_some() && self.is_as_given(backend) {
            backend.set_numa(processors);
        }
        self.given.set(0);
    }
}
