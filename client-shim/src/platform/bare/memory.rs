//! What compiled code expects of a C library: an allocator, and the routines on bytes.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

const PAGE: usize = 4096;
const ARENA_BYTES: usize = 256 * PAGE;
/// A block of this size or more is a mapping of its own.
const LARGE: usize = 16 * PAGE;

#[repr(align(4096))]
struct Arena(#[allow(dead_code)] [u8; ARENA_BYTES]);

/// Only the pages that are touched cost anything.
static mut ARENA: Arena = Arena([0; ARENA_BYTES]);

#[global_allocator]
static ALLOCATOR: Bump = Bump { used: AtomicUsize::new(0) };

/// Hands out the arena in order, and takes back only mappings: the process is about to end.
struct Bump {
    used: AtomicUsize,
}

// SAFETY: no byte of the arena is given twice, since the shim has one thread. The arena and each
// mapping begin on a page, and no larger alignment is granted.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (start, size) =
            (self.used.load(Relaxed).next_multiple_of(layout.align()), layout.size());
        if layout.align() > PAGE {
            return ptr::null_mut();
        }
        if size < LARGE && start + size <= ARENA_BYTES {
            self.used.store(start + size, Relaxed);
            return (&raw mut ARENA).cast::<u8>().wrapping_add(start);
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let mapped = unsafe { mmap_anonymous(ptr::null_mut(), size, access, MapFlags::PRIVATE) };
        mapped.map_or(ptr::null_mut(), |block| block.cast())
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= LARGE {
            // SAFETY: a block of this size is a whole mapping, and its owner is done with it.
            let _ = unsafe { munmap(block.cast(), layout.size()) };
        }
    }
}

// In assembly, since the compiler would turn each of these loops into a call to itself. The last
// two names are for unwinding, which the precompiled `alloc` mentions and nothing begins.
core::arch::global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp, strlen, rust_eh_personality, _Unwind_Resume",
    "memmove:
        mov rax, rdi
        sub rax, rsi
        cmp rax, rdx
        jae memcpy
    2:  mov cl, [rsi + rdx - 1]
        mov [rdi + rdx - 1], cl
        dec rdx
        jnz 2b
    memcpy:
        mov rax, rdi
        mov rcx, rdx
        rep movsb
        ret",
    "memset:
        mov r8, rdi
        mov eax, esi
        mov rcx, rdx
        rep stosb
        mov rax, r8
        ret",
    "memcmp:
    bcmp:
        xor eax, eax
        xor ecx, ecx
    2:  cmp rcx, rdx
        je 3f
        movzx eax, byte ptr [rdi + rcx]
        movzx r8d, byte ptr [rsi + rcx]
        inc rcx
        sub eax, r8d
        jz 2b
    3:  ret",
    "strlen:
        mov rax, -1
    2:  inc rax
        cmp byte ptr [rdi + rax], 0
        jne 2b
        ret",
    "rust_eh_personality:
    _Unwind_Resume:
        ud2",
);
