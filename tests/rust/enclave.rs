#![no_std]

use core::ffi::CStr;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use forms::{calls, types, Status};

mod sys;
mod forms {
    include!(env!("BINDINGS"));
    define!(
        dot => |a, b| a.iter().zip(b).map(|(a, b)| i64::from(a * b)).sum(),
        copy => crate::copy,
        swap => crate::swap,
        cached => |key| key + crate::ASKED.fetch_add(1, crate::Relaxed),
        forget => |key| unsafe { ffi::cached_invalidate(key) },
        grid => |cells, _, _| cells.len() as i32,
        blocks => |data, _, _| data.iter().map(|&byte| i32::from(byte)).sum(),
        headers => crate::headers,
        follow => crate::follow,
        ask => || crate::ask().err().unwrap_or(Status::SUCCESS),
    );
}

static ASKED: AtomicI32 = AtomicI32::new(0);

fn copy(text: Option<&CStr>, into: &mut [u8]) -> usize {
    let text = text.unwrap_or(c"none").to_bytes();
    let length = text.len().min(into.len());
    into[..length].copy_from_slice(&text[..length]);
    length
}

fn swap(pair: Option<&mut [i32; 2]>, out: Option<&mut types::padded>, flag: bool) -> bool {
    pair.unwrap().swap(0, 1);
    let out = out.unwrap();
    (out.r#type, out.rest[2]) = (flag.into(), 7);
    !flag
}

fn headers(pair: sys::pair_t, named: Option<&types::named>, top: &[i32]) -> types::level {
    assert_eq!((pair.second, named.unwrap().pair.first), (2, 1));
    assert_eq!(top, [4, 5, 6]);
    types::HIGHER
}

unsafe fn follow(address: *const i32, deep: *mut types::deep) -> i32 {
    unsafe { *address + *(*deep).items.add(1) }
}

fn ask() -> Result<(), Status> {
    let mut words = [1, 2];
    forms::misaligned(&[10], &mut words)?;
    assert_eq!(words, [11, 12]);
    forms::misaligned(&[10], &mut [])?;
    let mut texts = [calls::length::new(c"a")?, calls::length::new(c"abc")?];
    forms::length_batch(&mut texts).map_err(|error| error.status)?;
    assert_eq!(texts.map(|call| call.result()), [1, 3]);
    Ok(())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
