//! `teams`, and the one clause of `target` that reaches the host's runtime.

use bomp::__private::teams;
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, count};
use crate::microtask::Call;
use crate::record::Record;

variadic_entries! {
    // The arguments are those of `__kmpc_fork_call`.
    fn __kmpc_fork_teams(arguments: usize) {
        let outer = here();
        let record = Record::of(outer);
        let (pushed, words) = (record.pushed.take(), count(arguments.get(1) as i32) as usize);
        let call = Call::store(&record.call, arguments.get(2), words, |index| arguments.get(3 + index));
        teams::run(outer, pushed.teams, pushed.thread_limit, call.code(), &|member| call.run(member));
    }
}

entries! {
    fn __kmpc_push_num_teams(_: Location, _: Gtid, teams: i32, thread_limit: i32) {
        Record::of(here()).push(|pushed| (pushed.teams, pushed.thread_limit) = (count(teams), count(thread_limit)));
    }

    fn __kmpc_push_num_teams_51(location: Location, thread: Gtid, least: i32, most: i32, thread_limit: i32) {
        __kmpc_push_num_teams(location, thread, if least > 0 { least } else { most }, thread_limit);
    }

    fn __kmpc_set_thread_limit(_: Location, _: Gtid, limit: i32) { teams::limit_threads(here(), count(limit)) }
}
