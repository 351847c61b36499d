//! What the daemon asks of one system's C library.

/// Has freed memory go back to the system. By itself, glibc keeps more the larger the blocks that
/// it has seen, so one large payload would stay in the daemon for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn keep_little_freed_memory() {
    use std::ffi::c_int;

    const M_TRIM_THRESHOLD: c_int = -1;
    const M_MMAP_THRESHOLD: c_int = -3;
    const BYTES: c_int = 1 << 20;

    // SAFETY: this is glibc's signature, and it takes any two numbers.
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    mallopt(M_TRIM_THRESHOLD, BYTES);
    mallopt(M_MMAP_THRESHOLD, BYTES);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_little_freed_memory() {}
