//! Loads the enclave that its argument names, and makes single calls and a batch.

use std::error::Error;
use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::ptr::null_mut;

use scores::{calls, types::summary, Status};

mod scores {
    include!(concat!(env!("OUT_DIR"), "/scores_u.rs"));
    define!(show => crate::show);
}

// The SDK's own functions. A larger program would take them from a crate.
unsafe extern "C" {
    fn sgx_create_enclave(
        path: *const c_char,
        debug: c_int,
        token: *mut c_void,
        token_updated: *mut c_int,
        eid: *mut u64,
        attributes: *mut c_void,
    ) -> Status;
    safe fn sgx_destroy_enclave(eid: u64) -> Status;
}

fn show(title: Option<&CStr>, summary: Option<&summary>) {
    if let (Some(title), Some(summary { count, total })) = (title, summary) {
        println!(
            "{}: {count} scores, {total} in all",
            title.to_string_lossy()
        );
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = CString::new(std::env::args().nth(1).ok_or("usage: host ENCLAVE")?)?;
    let mut eid = 0;
    unsafe {
        sgx_create_enclave(
            path.as_ptr(),
            1,
            null_mut(),
            null_mut(),
            &mut eid,
            null_mut(),
        )
    }
    .into_result()?;

    scores::add(eid, &[10, 20, 30])?;
    scores::add(eid, &[40])?;
    scores::report(eid, c"Today")?;

    let mut questions = [
        calls::is_above_average::new(5)?,
        calls::is_above_average::new(50)?,
    ];
    scores::is_above_average_batch(eid, &mut questions)?;
    println!("Above average: {:?}", questions.map(|call| call.result()));

    Ok(sgx_destroy_enclave(eid).into_result()?)
}
