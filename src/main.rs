//! The `sessum` program.

/// Sessions are allocated on one thread and freed on another, in large pieces, which the system's
/// allocator hands back to the kernel and faults in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sessum::run()
}
