//! Has the installed MPICH fill a status, and hands it on in Open MPI's layout, as a shim would.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use mpir_status::{OpenMpiStatus, Status};

// The handles of MPICH's ABI.
const WORLD: c_int = 0x4400_0000;
const INT: c_int = 0x4c00_0405;

type Init = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
/// The buffer, its length and type, and a rank and tag to send to and to receive from.
type Exchange = unsafe extern "C" fn(
    *mut c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    *mut Status,
) -> c_int;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut data, mut status) = ([1, 2, 3], Status::default());
    // SAFETY: the signatures are MPI's, and the process sends three integers to itself.
    unsafe {
        let mpich = std::mem::ManuallyDrop::new(libloading::Library::new("libmpich.so.12")?);
        mpich.get::<Init>(b"MPI_Init")?(null_mut(), null_mut());
        mpich.get::<Exchange>(b"MPI_Sendrecv_replace")?(
            data.as_mut_ptr(),
            3,
            INT,
            0,
            7,
            0,
            7,
            WORLD,
            &mut status,
        );
        mpich.get::<unsafe extern "C" fn() -> c_int>(b"MPI_Finalize")?();
    }
    println!(
        "MPICH:    {:?}, {:?}, {:?} integers",
        status.source(),
        status.tag(),
        status.elements(4)
    );
    println!("Open MPI: {:?}", OpenMpiStatus::from_mpich(status)?.to_fortran());
    Ok(())
}
