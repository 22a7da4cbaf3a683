//! An enclave that keeps the sum of the scores that it is given.
#![no_std]

use core::ffi::CStr;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

mod scores {
    include!(concat!(env!("OUT_DIR"), "/scores_t.rs"));
    define!(add => crate::add, is_above_average => crate::is_above_average, report => crate::report);
}

static COUNT: AtomicU64 = AtomicU64::new(0);
static TOTAL: AtomicU64 = AtomicU64::new(0);

/// Gives the number of scores so far.
fn add(scores: &[u32]) -> u64 {
    TOTAL.fetch_add(scores.iter().copied().map(u64::from).sum(), Relaxed);
    COUNT.fetch_add(scores.len() as u64, Relaxed) + scores.len() as u64
}

fn is_above_average(score: u32) -> bool {
    u64::from(score) * COUNT.load(Relaxed) > TOTAL.load(Relaxed)
}

fn report(title: Option<&CStr>) {
    let summary = scores::types::summary {
        count: COUNT.load(Relaxed),
        total: TOTAL.load(Relaxed),
    };
    scores::show(title.unwrap_or(c"untitled"), &summary).unwrap();
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
