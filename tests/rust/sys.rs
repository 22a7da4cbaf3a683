//! What bindgen would make of forms.h.

pub const TOP: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy)]
#[allow(non_camel_case_types)]
pub struct pair_t {
    pub first: i32,
    pub second: i32,
}
