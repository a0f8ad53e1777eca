//! Statuses to and from the `mpi` crate, on MPICH or Open MPI: `cargo run`, with or without `mpiexec`.
//!
//! That crate's own status has no setters, and counts only as far as an `int`.

use std::error::Error;
use std::mem::transmute_copy;

use mpi::ffi::{self, MPI_Status};
use mpi::traits::{AsRaw, Communicator, Destination, Equivalence};
use mpir_status::{AbiStatus, Library, OpenMpiStatus, Source, Status, Tag};

/// The size tells which library the `mpi` crate was built for.
const IS_MPICH: bool = size_of::<MPI_Status>() == size_of::<Status>();
const _: () = assert!(IS_MPICH || size_of::<MPI_Status>() == size_of::<OpenMpiStatus>());

fn from_library(raw: MPI_Status) -> Result<Status, mpir_status::Error> {
    // SAFETY: the type that is read has the size of `raw`, and both are integers with no padding.
    unsafe {
        if IS_MPICH {
            Ok(transmute_copy(&raw))
        } else {
            transmute_copy::<_, OpenMpiStatus>(&raw).to_mpich()
        }
    }
}

fn to_library(status: Status) -> Result<MPI_Status, mpir_status::Error> {
    // SAFETY: the type that is copied has the size of the result, and both are integers only.
    Ok(unsafe {
        if IS_MPICH {
            transmute_copy(&status)
        } else {
            transmute_copy(&OpenMpiStatus::from_mpich(status)?)
        }
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI is initialised already")?;
    let world = universe.world();
    let (rank, int) = (world.rank(), i32::equivalent_datatype());

    // The library fills a status. It leaves the error field as it was.
    let (mut data, mut raw) = ([0_i32; 10], to_library(Status::default())?);
    raw.MPI_ERROR = -12345;
    mpi::request::scope(|scope| {
        let send = world.this_process().immediate_send_with_tag(scope, &[1, 2, 3], 7);
        let (buffer, comm) = (data.as_mut_ptr().cast(), world.as_raw());
        // SAFETY: the buffer has room for ten integers.
        unsafe { ffi::MPI_Recv(buffer, 10, int.as_raw(), rank, 7, comm, &mut raw) };
        send.wait();
    });
    let status = from_library(raw)?;
    println!("received {} bytes: {:?}, {:?}", status.count(), status.source(), status.tag());
    let standard = AbiStatus::from_mpich(status, Library::Mpich)?;
    println!("in the standard ABI: {:?}", standard.to_fortran());

    // The library reads one that was made here, as for a message that came some other way.
    let mut made = Status::default();
    made.set_source(Source::Rank(5))?;
    made.set_tag(Tag::Value(9))?;
    made.set_count(5 << 30)?;
    let theirs = mpi::point_to_point::Status::from_raw(to_library(made)?);
    println!("made {theirs:?}, of {} integers", theirs.count(int));
    Ok(())
}
