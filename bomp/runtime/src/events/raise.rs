//! The events that a thread raises through its view.

use super::event::Event;
use super::kinds::{Endpoint, Work};
use super::switch::tell;
use super::views::ThreadView;

impl ThreadView {
    /// Gives the tool an event.
    #[inline(always)]
    pub fn raise(&self, event: &Event<'_>) {
        tell(Some(self), event);
    }

    #[cold]
    pub(crate) fn begin(&self, is_initial: bool) {
        self.prepare(is_initial);
        self.raise(&Event::Thread(Endpoint::Begin));
    }

    /// Raises the two events of something around it.
    #[inline(always)]
    pub(crate) fn during<R>(
        &self,
        event: impl Fn(Endpoint) -> Event<'static>,
        run: impl FnOnce() -> R,
    ) -> R {
        self.raise(&event(Endpoint::Begin));
        let result = run();
        self.raise(&event(Endpoint::End));
        result
    }

    /// Begins the running task's part in a worksharing construct.
    #[inline(never)]
    pub fn begin_work(&self, work: Work, count: u64) {
        self.end_work();
        let address = self.caller().address;
        self.task.get().inspect(|task| task.work.set(Some((work, count, address))));
        self.raise(&Event::Work(Endpoint::Begin, work, count, address));
    }

    /// Ends that, if there is one.
    #[inline(never)]
    pub fn end_work(&self) {
        if let Some((work, count, address)) = self.task.get().and_then(|task| task.work.take()) {
            self.raise(&Event::Work(Endpoint::End, work, count, address));
        }
    }
}
