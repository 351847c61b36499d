//! Has freed memory go back to the system, which glibc does not do by itself.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod allocator {
    use std::ffi::c_int;

    const M_TRIM_THRESHOLD: c_int = -1;
    const M_MMAP_THRESHOLD: c_int = -3;
    const THRESHOLD_BYTES: c_int = 1 << 20;

    // SAFETY: these are glibc's signatures, and each takes any numbers on any thread.
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        safe fn malloc_trim(pad: usize) -> c_int;
    }

    /// Without fixed thresholds, it keeps more the larger the blocks that it has seen.
    pub fn keep_little_freed_memory() {
        mallopt(M_TRIM_THRESHOLD, THRESHOLD_BYTES);
        mallopt(M_MMAP_THRESHOLD, THRESHOLD_BYTES);
    }

    /// For after many small blocks, whose pages lie between those in use. It blocks.
    pub fn return_freed_memory() {
        malloc_trim(0);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod allocator {
    pub fn keep_little_freed_memory() {}

    pub fn return_freed_memory() {}
}

pub use self::allocator::{keep_little_freed_memory, return_freed_memory};
