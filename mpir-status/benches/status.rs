//! The accessors beside the same bit operations in C at `-O2`.

mod interleave;

use std::hint::black_box;

use mpir_status::Status;

const LENGTH: usize = 1000;

#[inline(never)]
fn write_all(all: &mut [Status], seed: u32) {
    for (index, status) in all.iter_mut().enumerate() {
        status.set_count(u64::from(seed ^ index as u32) << 20).expect("it has 52 bits");
        status.set_cancelled(index & 1 == 1);
    }
}

#[inline(never)]
fn read_all(all: &[Status]) -> u64 {
    all.iter().map(|status| status.count() + u64::from(status.is_cancelled())).sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join("status.so");
    let flags = ["-O2", "-shared", "-fPIC", "benches/status.c", "-o"];
    assert!(std::process::Command::new("cc").args(flags).arg(&path).status()?.success());
    let (mut ours, mut theirs) = (vec![Status::default(); LENGTH], vec![Status::default(); LENGTH]);
    // SAFETY: the library is the C above, and is given arrays with their lengths.
    unsafe {
        let library = libloading::Library::new(path)?;
        let write = library.get::<unsafe extern "C" fn(*mut Status, usize, u32)>(b"write_all")?;
        let read = library.get::<unsafe extern "C" fn(*const Status, usize) -> u64>(b"read_all")?;
        interleave::compare(
            "Setting the count and the flag of 1000 statuses",
            &mut [
                ("mpir-status", &mut |n| {
                    (0..n).for_each(|_| write_all(black_box(&mut ours), black_box(!7)))
                }),
                ("C", &mut |n| (0..n).for_each(|_| write(theirs.as_mut_ptr(), LENGTH, !7))),
            ],
        );
        assert!(ours == theirs && read_all(&ours) == read(theirs.as_ptr(), LENGTH));
        interleave::compare(
            "Reading them",
            &mut [
                ("mpir-status", &mut |n| {
                    (0..n).for_each(|_| _ = black_box(read_all(black_box(&ours))))
                }),
                ("C", &mut |n| (0..n).for_each(|_| _ = black_box(read(theirs.as_ptr(), LENGTH)))),
            ],
        );
    }
    Ok(())
}
